-- The buttons of a question or a refusal. A prompt would take the next key that is typed, so it waits for :Diablo.
local M = {}

---@class diablo.Offer
---@field buttons { title: string }[]
---@field answer fun(chosen: { title: string }?)

---@type diablo.Offer?
local waiting

--- Hands over the offer that waits. The caller must answer it.
---@return diablo.Offer?
function M.take()
  local offer = waiting
  waiting = nil
  return offer
end

---@return boolean
function M.waits()
  return waiting ~= nil
end

function M.decline()
  local offer = M.take()
  if offer then
    offer.answer(nil)
  end
end

--- Suspends the server's request until the person has chosen.
---@param buttons { title: string }[]
---@return { title: string }? chosen
function M.await(buttons)
  M.decline()
  local request = coroutine.running()
  waiting = {
    buttons = buttons,
    answer = function(chosen)
      coroutine.resume(request, chosen)
    end,
  }
  return coroutine.yield()
end

return M
