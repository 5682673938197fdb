-- Signs and virtual text for each criterion's state, and the run's state on the title.
local M = {}

local namespace = vim.api.nvim_create_namespace('diablo')

--- Each state has its own shape, so that colour is not needed.
local SIGNS = { open = '○', measured = '●', attested = '◐', accepted = '◆', missing = '✗', stale = '△' }

local BEFORE = { [true] = 'red, then green', [false] = 'passed before too' }

local REMARKS = { 'caveat', 'survivors', 'survivor', 'comment' }

--- The latest answer for each buffer.
---@type table<integer, diablo.View?>
M.views = {}

---@param buffer integer
---@param line integer From 1.
---@param mark vim.api.keyset.set_extmark
local function put(buffer, line, mark)
  if line <= vim.api.nvim_buf_line_count(buffer) then
    mark.hl_mode = 'combine'
    vim.api.nvim_buf_set_extmark(buffer, namespace, line - 1, 0, mark)
  end
end

--- By default Neovim shows no diagnostic's words, and these are meant to be read.
---@param buffer integer
local function draw_remarks(buffer)
  for _, found in ipairs(vim.diagnostic.get(buffer)) do
    if found.source == 'diablo' and vim.list_contains(REMARKS, found.code) then
      put(buffer, found.lnum + 1, { virt_lines = { { { '↳ ' .. found.message:gsub('%s+', ' '), 'DiabloDetail' } } } })
    end
  end
end

---@param buffer integer
---@param view diablo.View
local function draw(buffer, view)
  draw_remarks(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  if path:find('/%.worktrees/[^/]+/[^.]') and not path:find('/%.scratch/') then
    return
  end
  put(buffer, 1, { virt_text = { { ' ' .. view.brief, 'DiabloStatus' } } })
  for _, criterion in ipairs(view.criteria) do
    if require('diablo.server').is_file(buffer, criterion.file) then
      local group = 'Diablo' .. criterion.state:gsub('^.', string.upper)
      -- A check's command is on the next line already.
      local before = criterion.state == 'measured' and BEFORE[criterion.failedBefore]
      local evidence = ' ' .. (before or criterion.evidence or '')
      put(buffer, criterion.line, {
        sign_text = SIGNS[criterion.state],
        sign_hl_group = group,
        virt_text = {
          { ' ' .. criterion.state .. (criterion.pinned == false and ', caught no wrong version' or ''), group },
          { evidence, 'DiabloDetail' },
        },
      })
    end
  end
end

---@param client vim.lsp.Client?
---@param buffer integer
function M.refresh(client, buffer)
  require('diablo.server').request(client, 'diablo/issue', { uri = vim.uri_from_bufnr(buffer) }, function(view)
    M.views[buffer] = view
    if vim.api.nvim_buf_is_loaded(buffer) then
      vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
      if view then
        draw(buffer, view)
      end
      vim.cmd('redrawstatus!')
    end
  end)
end

return M
