-- Messages that never ask for a key: none appears during typing, and a long one floats.
local M = {}

---@param text string
---@param level integer?
function M.show(text, level)
  if vim.api.nvim_get_mode().mode:match('^[icRt]') then
    vim.api.nvim_create_autocmd('ModeChanged', {
      pattern = '*:n',
      once = true,
      callback = vim.schedule_wrap(function()
        M.show(text, level)
      end),
    })
  elseif text:find('\n') or vim.fn.strdisplaywidth(text) >= vim.v.echospace then
    local options = { border = 'rounded', title = ' Diablo ', focus = false, max_width = 80 }
    vim.lsp.util.open_floating_preview(vim.split(text, '\n'), 'plaintext', options)
  else
    vim.notify(text, math.min(level or vim.log.levels.INFO, vim.log.levels.WARN), { title = 'Diablo' })
  end
end

return M
