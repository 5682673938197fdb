-- What the plugin does with each message from the server.
local marks = require('diablo.marks')
local progress = require('diablo.progress')

---@type table<string, lsp.Handler>
local M = {}

---@param context lsp.HandlerContext
---@return integer[]
local function buffers(context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  return vim.tbl_keys(client and client.attached_buffers or {})
end

---@param buffer integer
---@return boolean
local function is_conversation(buffer)
  return vim.endswith(vim.api.nvim_buf_get_name(buffer), '/conversation.md')
end

---@param params lsp.PublishDiagnosticsParams
M['textDocument/publishDiagnostics'] = function(failure, params, context)
  -- The marks say these, so only what needs attention stays a diagnostic.
  params.diagnostics = vim.tbl_filter(function(diagnostic)
    local is_hint = diagnostic.severity == vim.lsp.protocol.DiagnosticSeverity.Hint
    return vim.list_contains({ 'survivor', 'unreached', 'stale' }, diagnostic.code)
      or not (is_hint or diagnostic.code == 'run-status')
  end, params.diagnostics)
  vim.lsp.handlers[context.method](failure, params, context)
  marks.refresh(vim.lsp.get_client_by_id(context.client_id), vim.uri_to_bufnr(params.uri))
end

---@param params lsp.ShowMessageParams
M['window/showMessage'] = function(_, params)
  local is_trouble = params.type <= vim.lsp.protocol.MessageType.Warning
  require('diablo.messages').show(params.message, is_trouble and vim.log.levels.WARN or vim.log.levels.INFO)
end

---@param params lsp.ShowMessageRequestParams
M['window/showMessageRequest'] = function(_, params)
  local buttons = params.actions or {}
  local titles = vim.tbl_map(function(button)
    return '"' .. button.title .. '"'
  end, buttons)
  local way_on = #titles > 0 and ('\n:Diablo offers %s.'):format(table.concat(titles, ' or ')) or ''
  require('diablo.messages').show(params.message .. way_on, vim.log.levels.WARN)
  return #buttons > 0 and require('diablo.offer').await(buttons) or vim.NIL
end

--- Reloads the transcript while it is shown, and keeps a cursor that is at its end there.
---@param buffer integer
local function follow(buffer)
  if vim.b[buffer].diablo_follows then
    return
  end
  vim.b[buffer].diablo_follows = true
  vim.bo[buffer].autoread = true
  local function reload()
    if not vim.api.nvim_buf_is_loaded(buffer) then
      return
    end
    local at_end = vim.tbl_filter(function(window)
      return vim.api.nvim_win_get_cursor(window)[1] == vim.api.nvim_buf_line_count(buffer)
    end, vim.fn.win_findbuf(buffer))
    if not vim.bo[buffer].modified then
      vim.cmd('silent! checktime ' .. buffer)
    end
    for _, window in ipairs(at_end) do
      vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
    end
    vim.defer_fn(reload, 300)
  end
  reload()
end

---@param params lsp.ShowDocumentParams
M['window/showDocument'] = function(_, params)
  local buffer = vim.uri_to_bufnr(params.uri)
  local window, before = vim.fn.bufwinid(buffer), vim.api.nvim_get_current_win()
  if window ~= -1 then
    vim.api.nvim_set_current_win(window)
  else
    local is_empty = vim.api.nvim_buf_get_name(0) == '' and not vim.bo.modified
    vim.cmd((is_empty and 'buffer ' or 'rightbelow vertical sbuffer ') .. buffer)
    vim.bo[buffer].buflisted = true
    if vim.endswith(params.uri, '/report.txt') then
      vim.wo.wrap = false
    end
  end
  if vim.endswith(params.uri, '/transcript.md') then
    vim.api.nvim_win_set_cursor(0, { vim.api.nvim_buf_line_count(buffer), 0 })
    follow(buffer)
  elseif is_conversation(buffer) then
    vim.api.nvim_win_set_cursor(0, { vim.api.nvim_buf_line_count(buffer), 0 })
  elseif not vim.bo[buffer].modified then
    vim.cmd.checktime(tostring(buffer))
  end
  if params.takeFocus == false then
    vim.api.nvim_set_current_win(before)
  end
  return { success = true }
end

-- The conversation is the server's view, so its edits leave nothing for the user to save.
M['workspace/applyEdit'] = function(failure, params, context)
  local answer = vim.lsp.handlers[context.method](failure, params, context)
  for _, buffer in ipairs(vim.tbl_filter(is_conversation, buffers(context))) do
    vim.api.nvim_buf_call(buffer, function()
      vim.cmd('silent! noautocmd update!')
    end)
  end
  return answer
end

---@param params { root: string, issue: string? }
M['diablo/changed'] = function(_, params, context)
  for _, buffer in ipairs(buffers(context)) do
    -- For any other buffer, :checktime would ask a question.
    local is_followed = vim.b[buffer].diablo_follows
    if not is_followed and not vim.bo[buffer].modified and vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer)) then
      vim.bo[buffer].autoread = true
      vim.cmd('silent! checktime ' .. buffer)
    end
  end
  if params.issue then
    progress.refresh({ root = params.root, issue = params.issue })
    require('diablo.diff').annotate_all()
  end
end

M['diablo/event'] = function(_, event)
  progress.add(event)
end

M['diablo/live'] = function(_, live)
  progress.beat(live)
  vim.cmd('redrawstatus!')
end

return M
