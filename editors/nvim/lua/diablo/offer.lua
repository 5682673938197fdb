-- The way on that a refusal offers. A prompt would take the next key that is typed, so it waits for :Diablo.
local M = {}

---@class diablo.Offer
---@field title string
---@field answer fun(taken: boolean)

---@type diablo.Offer?
local waiting

--- Hands over the offer that waits. The caller must answer it.
---@return diablo.Offer?
function M.take()
  local offer = waiting
  waiting = nil
  return offer
end

function M.decline()
  local offer = M.take()
  if offer then
    offer.answer(false)
  end
end

--- Suspends the server's request until the person has chosen.
---@param title string
---@return boolean taken
function M.await(title)
  M.decline()
  local request = coroutine.running()
  waiting = {
    title = title,
    answer = function(taken)
      coroutine.resume(request, taken)
    end,
  }
  return coroutine.yield()
end

return M
