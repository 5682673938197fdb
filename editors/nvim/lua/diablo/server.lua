-- Finds, starts and asks the language server.
local M = {}

--- The repository that a file belongs to, if the server has anything to say about the file.
---@param path string
---@return string?
function M.root_of(path)
  return path:match('^(.*)/%.worktrees/[^/.][^/]*/')
    or path:match('^(.*)/%.diablo/[^/]+/conversation%.md$')
    or path:match('^(.-)/%.scratch/')
    or path:match('^(.*)/diablo%.config%.json$')
end

--- The server of a repository, by default the current one. It is started if need be.
---@param root string?
---@return vim.lsp.Client?
function M.client(root)
  local attached = vim.lsp.get_clients({ name = 'diablo', bufnr = 0 })[1]
  if attached then
    return attached
  end
  root = root or vim.fs.root(vim.fn.getcwd(), '.git') or vim.fn.getcwd()
  local config = vim.tbl_extend('force', vim.lsp.config.diablo, { root_dir = root })
  local client = vim.lsp.get_client_by_id(vim.lsp.start(config, { attach = false }) or -1)
  local is_ready = client and vim.wait(5000, function()
    return client.initialized == true
  end, 5)
  return is_ready and client or nil
end

--- JSON's null as nil, which Neovim 0.12 no longer does by itself.
---@param value any
---@return any
local function without_nulls(value)
  if type(value) == 'table' then
    return vim.tbl_map(without_nulls, value)
  elseif value ~= vim.NIL then
    return value
  end
end

---@param client vim.lsp.Client?
---@param method any
---@param params table
---@param on_answer fun(answer: any)
function M.request(client, method, params, on_answer)
  if client then
    client:request(method, params, function(failure, answer)
      if failure then
        return require('diablo.messages').show(failure.message, vim.log.levels.WARN)
      end
      on_answer(without_nulls(answer))
    end)
  end
end

--- Calls back with the issue of the current buffer, or with nil.
---@param on_view fun(view: diablo.View?)
function M.current_issue(on_view)
  ---@type diablo.Key?
  local key = vim.b.diablo_issue
  M.request(M.client(key and key.root), 'diablo/issue', key or { uri = vim.uri_from_bufnr(0) }, on_view)
end

return M
