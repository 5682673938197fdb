if vim.g.loaded_diablo or vim.fn.has('nvim-0.11') == 0 then
  return
end
vim.g.loaded_diablo = true

vim.lsp.enable('diablo')

vim.api.nvim_create_user_command('Diablo', function(call)
  require('diablo.commands').run(call.fargs)
end, {
  nargs = '*',
  desc = 'Act on a Diablo issue',
  complete = function(lead, line)
    return require('diablo.commands').complete(lead, line)
  end,
})

for group, link in pairs({
  DiabloOpen = 'Comment',
  DiabloMeasured = 'DiagnosticOk',
  DiabloAttested = 'DiagnosticOk',
  DiabloAccepted = 'DiagnosticInfo',
  DiabloMissing = 'DiagnosticError',
  DiabloStale = 'DiagnosticWarn',
  DiabloStatus = 'DiagnosticInfo',
  DiabloDetail = 'Comment',
}) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end
