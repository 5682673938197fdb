-- Finds, starts and asks the language server.
local M = {}

--- Whether markdown is a spec is for the server to say, which is asked only where it may be one.
---@param path string
---@return string?
function M.root_of_spec(path)
  if not vim.endswith(path, '.md') then
    return nil
  end
  local is_in_layout = path:find('/specs/') or path:find('/%.?backlog/')
  return vim.fs.root(path, { 'diablo.config.json', '.diablo' }) or is_in_layout and vim.fs.root(path, '.git') or nil
end

--- The repository that a file belongs to, if the server has anything to say about the file.
---@param path string
---@return string?
function M.root_of(path)
  return path:match('^(.*)/%.worktrees/[^/.][^/]*/')
    or path:match('^(.*)/%.diablo/[^/]+/[^/]+%.md$')
    or path:match('^(.-)/%.scratch/')
    or path:match('^(.*)/diablo%.config%.json$')
    or M.root_of_spec(path)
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

--- Whether the buffer holds the file at this path from the root.
---@param buffer integer
---@param file string
---@return boolean
function M.is_file(buffer, file)
  return vim.endswith(vim.api.nvim_buf_get_name(buffer), '/' .. file:gsub('^%./', ''))
end

--- Calls back with the issue of the current buffer, or with nil.
---@param on_view fun(view: diablo.View?)
function M.current_issue(on_view)
  ---@type diablo.Key?
  local key = vim.b.diablo_issue
  M.request(M.client(key and key.root), 'diablo/issue', key or { uri = vim.uri_from_bufnr(0) }, on_view)
end

return M
