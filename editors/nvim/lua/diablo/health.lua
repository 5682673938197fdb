local M = {}

function M.check()
  vim.health.start('Diablo')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('The plugin needs Neovim 0.11 or later.')
  end
  local program = vim.lsp.config.diablo.cmd[1]
  if vim.fn.executable(program) == 0 then
    return vim.health.error(('`%s` was not found.'):format(program), {
      "In Diablo's source folder, run `cargo install --locked --path .`",
      'Or give its path: see :help diablo-config',
    })
  end
  vim.health.ok(vim.trim(vim.system({ program, '--version' }):wait().stdout))
  vim.health.start('diablo doctor')
  local doctor = vim.system({ program, 'doctor' }):wait()
  local reports = { ['✓'] = vim.health.ok, ['!'] = vim.health.warn, ['✗'] = vim.health.error }
  for line in vim.gsplit(doctor.stdout .. doctor.stderr, '\n', { trimempty = true }) do
    local mark, words = line:match('^(%S+) (.*)')
    if reports[mark] then
      reports[mark](words)
    else
      vim.health.info(vim.trim(line))
    end
  end
end

return M
