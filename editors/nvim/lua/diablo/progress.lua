-- The live progress window: the stages, what has happened, and the step in flight.
local server = require('diablo.server')

local M = {}

local namespace = vim.api.nvim_create_namespace('diablo.progress')
local MOST_EVENTS = 500
local TONES = {
  plain = { '·', 'DiabloDetail' },
  good = { '✓', 'DiabloMeasured' },
  bad = { '✗', 'DiabloMissing' },
  attention = { '!', 'DiabloStale' },
}

---@class diablo.Run
---@field events diablo.Event[]
---@field live diablo.Live?
---@field view diablo.View?
---@field buffer integer?

---@type table<string, diablo.Run>
local runs = {}

---@param key diablo.Key
---@return diablo.Run
local function run_of(key)
  local name = key.root .. '/' .. key.issue
  runs[name] = runs[name] or { events = {} }
  return runs[name]
end

---@param run diablo.Run
---@return boolean
local function is_shown(run)
  return run.buffer ~= nil and vim.api.nvim_buf_is_loaded(run.buffer)
end

---@param run diablo.Run
---@return { [1]: string, [2]: string, [3]: string }[] rows A mark, its highlight group and the text.
local function rows(run)
  local view, live = assert(run.view, 'the run has no view'), run.live
  local found = {}
  for number, stage in ipairs(view.stages) do
    local tone = stage.passed and TONES.good or TONES.plain
    table.insert(found, { tone[1], tone[2], ('Stage %d - %s'):format(number, stage.title) })
  end
  table.insert(found, { '', 'DiabloDetail', '' })
  for _, event in ipairs(run.events) do
    local tone = TONES[event.tone] or TONES.plain
    table.insert(found, { tone[1], tone[2], event.text })
  end
  local now = view.running and live and { live.label, live.cost, live.activity } or { view.headline, view.cost }
  local said = vim.iter(now):filter(function(part)
    return part ~= ''
  end)
  table.insert(found, { '▶', 'DiabloStatus', said:join(' · ') })
  return found
end

---@param run diablo.Run
local function draw(run)
  if not (is_shown(run) and run.view) then
    return
  end
  local buffer, shown = assert(run.buffer, 'the run has no buffer'), rows(run)
  local lines = vim.tbl_map(function(row)
    return vim.trim(row[1] .. ' ' .. row[3])
  end, shown)
  local following = vim.tbl_filter(function(window)
    return vim.api.nvim_win_get_cursor(window)[1] == vim.api.nvim_buf_line_count(buffer)
  end, vim.fn.win_findbuf(buffer))
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for number, row in ipairs(shown) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, number - 1, 0, { end_col = #row[1], hl_group = row[2] })
  end
  for _, window in ipairs(following) do
    vim.api.nvim_win_set_cursor(window, { #lines, 0 })
  end
end

---@param key diablo.Key
function M.refresh(key)
  local run = run_of(key)
  if is_shown(run) then
    server.request(server.client(key.root), 'diablo/issue', { root = key.root, issue = key.issue }, function(view)
      run.view = view
      draw(run)
    end)
  end
end

---@param event diablo.Event
function M.add(event)
  local run = run_of(event)
  table.insert(run.events, event)
  if #run.events > MOST_EVENTS then
    table.remove(run.events, 1)
  end
  draw(run)
end

---@param live diablo.Live
function M.beat(live)
  run_of(live).live = live
  draw(run_of(live))
end

---@param key diablo.Key
---@return diablo.Live?
function M.live(key)
  return run_of(key).live
end

--- Opens the window below, and leaves the cursor where it is.
---@param key diablo.Key
function M.open(key)
  local run = run_of(key)
  if not is_shown(run) then
    local buffer = vim.api.nvim_create_buf(false, true)
    run.buffer = buffer
    vim.api.nvim_buf_set_name(buffer, 'diablo://' .. key.issue .. '/progress')
    vim.b[buffer].diablo_issue = { root = key.root, issue = key.issue }
    vim.bo[buffer].bufhidden = 'wipe'
    vim.bo[buffer].filetype = 'diablo-progress'
    vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, desc = 'Close the progress window' })
  end
  if vim.fn.bufwinid(run.buffer) == -1 then
    local window =
      vim.api.nvim_open_win(run.buffer, false, { split = 'below', win = -1, height = 12, style = 'minimal' })
    vim.wo[window].winfixheight = true
  end
  M.refresh(key)
end

return M
