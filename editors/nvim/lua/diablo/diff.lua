-- An issue's changes in a tab: the base on the left, the branch on the right, one file at a time.
local messages = require('diablo.messages')
local server = require('diablo.server')

local M = {}

local NOTES = vim.api.nvim_create_namespace('diablo.diff')

---@param window integer
---@param key diablo.Key
---@param side string
---@param path string
---@param text string?
---@return integer buffer
local function fill(window, key, side, path, text)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split((text or ''):gsub('\r?\n$', ''), '\r?\n'))
  vim.api.nvim_buf_set_name(buffer, ('diablo://%d/%s/%s'):format(buffer, side, path))
  vim.b[buffer].diablo_issue = { root = key.root, issue = key.issue }
  vim.b[buffer].diablo_path = side == 'branch' and path or nil
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].modeline = false
  vim.bo[buffer].syntax = vim.filetype.match({ filename = path }) or ''
  vim.api.nvim_win_set_buf(window, buffer)
  vim.api.nvim_win_call(window, vim.cmd.diffthis)
  return buffer
end

--- Shows the proof's findings and the comments on the branch's side.
---@param buffer integer
local function annotate(buffer)
  ---@type diablo.Key, string
  local key, path = vim.b[buffer].diablo_issue, vim.b[buffer].diablo_path
  server.request(server.client(key.root), 'diablo/issue', key, function(view)
    ---@cast view diablo.View
    local found = {}
    ---@param place { path: string, line: integer }
    ---@param message string
    ---@param severity vim.diagnostic.Severity
    local function add(place, message, severity)
      if place.path == path then
        table.insert(found, { lnum = place.line - 1, col = 0, message = message, severity = severity })
      end
    end
    for _, mark in ipairs(view.marks) do
      add(mark, mark.text, vim.diagnostic.severity.WARN)
    end
    for state, comments in pairs({ Comment = view.comments, Resolved = view.resolvedComments }) do
      for _, comment in ipairs(comments) do
        local answer = comment.answer and ' The Worker: ' .. comment.answer or ''
        local words = ('%s%s: %s%s'):format(state, comment.outdated and ' (outdated)' or '', comment.text, answer)
        add(comment, words, vim.diagnostic.severity.INFO)
      end
    end
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.diagnostic.set(NOTES, buffer, found, { virtual_lines = true })
    end
  end)
end

function M.annotate_all()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.b[buffer].diablo_path then
      annotate(buffer)
    end
  end
end

---@param key diablo.Key
---@param diff diablo.Diff
---@param at_gate boolean
local function open_tab(key, diff, at_gate)
  vim.cmd('tab split')
  local left = vim.api.nvim_get_current_win()
  local right = vim.api.nvim_open_win(0, true, { split = 'right' })
  ---@param index integer
  local function show(index)
    local file = diff.files[index]
    vim.cmd('diffoff!')
    local sides = { fill(left, key, 'base', file.path, file.before), fill(right, key, 'branch', file.path, file.after) }
    annotate(sides[2])
    local base = file.renamedFrom and 'renamed from ' .. file.renamedFrom:gsub('%%', '%%%%') or 'base'
    vim.wo[left].winbar = base .. (at_gate and '  (A approves, D declines, C comments)' or '  (C comments)')
    vim.wo[right].winbar = ('%s  (%d of %d; ]f and [f change file)'):format(
      file.path:gsub('%%', '%%%%'),
      index,
      diff.total
    )
    for _, buffer in ipairs(sides) do
      for keys, step in pairs({ [']f'] = 1, ['[f'] = -1 }) do
        vim.keymap.set('n', keys, function()
          show((index + step - 1) % #diff.files + 1)
        end, { buffer = buffer, desc = 'Show another changed file' })
      end
      for keys, name in pairs({ A = at_gate and 'approve' or nil, D = at_gate and 'decline' or nil, C = 'comment' }) do
        vim.keymap.set('n', keys, ('<Cmd>Diablo %s<CR>'):format(name), { buffer = buffer, desc = name })
      end
      vim.keymap.set('n', 'q', '<Cmd>tabclose<CR>', { buffer = buffer, desc = 'Close the diff' })
    end
  end
  show(1)
end

---@param key diablo.DiffKey
function M.open(key)
  server.request(server.client(key.root), 'diablo/diff', key, function(diff)
    if diff.total == 0 then
      return messages.show('The branch has no changes yet.')
    end
    server.request(server.client(key.root), 'diablo/issue', key, function(view)
      open_tab(key, diff, view.waiting == 'stage')
    end)
  end)
end

return M
