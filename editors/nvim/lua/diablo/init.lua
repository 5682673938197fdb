local M = {}

--- The current issue's state for a status line, with `%` escaped. Empty in other buffers.
---@return string
function M.statusline()
  local view = require('diablo.marks').views[vim.api.nvim_get_current_buf()]
  if not view then
    return ''
  end
  local live = view.running and require('diablo.progress').live(view) or view
  local cost = live.cost ~= '' and ' · ' .. live.cost or ''
  return ((view.headline .. cost):gsub('%%', '%%%%'))
end

return M
