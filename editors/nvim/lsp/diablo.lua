---@type vim.lsp.Config
return {
  cmd = { 'diablo', 'lsp' },
  -- A worktree's files are of any type, so their paths decide.
  init_options = { plugin = true },
  root_dir = function(buffer, start)
    local root = require('diablo.server').root_of(vim.api.nvim_buf_get_name(buffer))
    if root then
      start(root)
    end
  end,
  -- The handlers load on the first message, so that other markdown costs nothing.
  handlers = vim
    .iter({
      'textDocument/publishDiagnostics',
      'window/showDocument',
      'window/showMessage',
      'window/showMessageRequest',
      'workspace/applyEdit',
      'diablo/changed',
      'diablo/event',
      'diablo/live',
    })
    :fold({}, function(handlers, method)
      handlers[method] = function(...)
        return require('diablo.handlers')[method](...)
      end
      return handlers
    end),
  commands = {
    ['diablo.showDiff'] = function(command)
      require('diablo.diff').open(command.arguments[1] --[[@as diablo.DiffKey]])
    end,
    ['diablo.showChangesSinceReview'] = function(command)
      local key = command.arguments[1] --[[@as diablo.Key]]
      require('diablo.diff').open({ root = key.root, issue = key.issue, sinceReview = true })
    end,
    ['diablo.try'] = function(command)
      local key = command.arguments[1] --[[@as diablo.Key]]
      vim.cmd('botright new')
      local program = vim.lsp.config.diablo.cmd --[[@as string[] ]]
      vim.fn.jobstart({ program[1], 'try', key.issue }, { term = true, cwd = key.root })
    end,
    ['diablo.showProgress'] = function(command)
      require('diablo.progress').open(command.arguments[1] --[[@as diablo.Key]])
    end,
  },
}
