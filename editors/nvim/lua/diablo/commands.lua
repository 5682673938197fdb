-- :Diablo and its subcommands.
local messages = require('diablo.messages')
local server = require('diablo.server')

local M = {}

local TIERS = { 'quick', 'standard', 'strict' }

--- Subcommands that stand for whichever of these actions the issue offers now.
local OFFERED = {
  approve = { 'approvePlan', 'approveStage', 'approvePrd' },
  decline = { 'declineStage', 'rejectPrd' },
  send = { 'send', 'sendAnswer' },
  cancel = { 'cancel' },
  changes = { 'requestChanges' },
  clean = { 'clean' },
  discard = { 'discardDraft' },
  merge = { 'merge' },
  resume = { 'resume' },
  verify = { 'verify' },
}

--- Subcommands that the server judges for itself.
local ALWAYS = {
  plan = 'plan',
  conversation = 'showConversation',
  draft = 'showPlan',
  diff = 'showDiff',
  progress = 'showProgress',
  report = 'showReport',
}

---@param verb string
---@param key { root: string, issue: string? }
---@param extra table<string, string?>?
local function execute(verb, key, extra)
  local client = server.client(key.root)
  if verb == 'plan' then
    require('diablo.messages').show(
      'Once the Architect has answered, :Diablo draft opens the plan.',
      vim.log.levels.INFO
    )
  end
  local argument = vim.tbl_extend('force', { root = key.root, issue = key.issue }, extra or {})
  if client then
    client:exec_cmd({ title = verb, command = 'diablo.' .. verb, arguments = { argument } })
  end
end

---@param action lsp.Command?
---@param note string?
local function take(action, note)
  if action then
    local argument = action.arguments[1] --[[@as table]]
    execute(action.command:sub(#'diablo.' + 1), argument, vim.tbl_extend('force', argument, { note = note }))
  end
end

---@param work fun(view: diablo.View, words: string?)
---@return fun(words: string?)
local function on_issue(work)
  return function(words)
    server.current_issue(function(view)
      if not view then
        return messages.show('This buffer belongs to no issue. Try :Diablo issues.', vim.log.levels.WARN)
      end
      work(view, words)
    end)
  end
end

---@param verb string
---@param issue string?
local function in_repository(verb, issue)
  local client = server.client()
  if client then
    execute(verb, { root = client.root_dir, issue = issue })
  end
end

local choose_action = on_issue(function(view)
  vim.ui.select(view.actions, {
    prompt = view.headline,
    format_item = function(action)
      return action.title
    end,
  }, function(action)
    take(action)
  end)
end)

---@type table<string, fun(words: string?)>
local subcommands = {}

for name, verb in pairs(ALWAYS) do
  subcommands[name] = on_issue(function(view, note)
    execute(verb, view, { note = note })
  end)
end

for name, verbs in pairs(OFFERED) do
  subcommands[name] = on_issue(function(view, note)
    local action = vim.iter(view.actions):find(function(offered)
      return vim.list_contains(verbs, offered.command:sub(#'diablo.' + 1))
    end)
    if not action then
      return messages.show(('`%s` does not apply now. %s.'):format(name, view.headline), vim.log.levels.WARN)
    end
    take(action, note)
  end)
end

subcommands.run = on_issue(function(view, tier)
  if tier and not vim.list_contains(TIERS, tier) then
    return messages.show(('There is no tier `%s`. Use quick, standard or strict.'):format(tier), vim.log.levels.WARN)
  end
  execute('run', view, { tier = tier })
end)

subcommands.accept = on_issue(function(view, note)
  local id = vim.api.nvim_get_current_line():match('AC%-%d+')
  if not id then
    return messages.show('Put the cursor on the criterion to accept.', vim.log.levels.WARN)
  end
  execute('accept', view, { criterion = id, note = note })
end)

subcommands.missing = on_issue(function(view)
  local items = vim.iter(view.criteria):map(function(criterion)
    if criterion.state == 'missing' or criterion.state == 'stale' then
      local text = ('%s %s: %s'):format(criterion.id, criterion.state, criterion.evidence)
      return { filename = view.root .. '/' .. criterion.file, lnum = criterion.line, text = text }
    end
  end)
  vim.fn.setqflist({}, ' ', { title = 'Diablo: ' .. view.issue, items = items:totable() })
  vim.cmd.cwindow()
  if #vim.fn.getqflist() == 0 then
    messages.show('No criterion is missing or stale.')
  end
end)

function subcommands.all()
  in_repository('runAll')
end

function subcommands.new(name)
  if not name then
    return messages.show('Name it: :Diablo new convert-currencies', vim.log.levels.WARN)
  end
  in_repository('newIssue', name)
end

function subcommands.intake(name)
  if name then
    return in_repository('startIntake', name)
  end
  on_issue(function(view)
    execute('startIntake', view)
  end)()
end

function subcommands.issues()
  server.request(server.client(), 'diablo/issues', vim.empty_dict(), function(answer)
    if #answer.issues == 0 then
      return messages.show('There are no issues in .scratch. :Diablo new <name> starts one.')
    end
    vim.ui.select(answer.issues --[[@as diablo.Summary[] ]], {
      prompt = 'Issues',
      format_item = function(issue)
        return ('%s  %d/%d  %s'):format(issue.issue, issue.proven, issue.total, issue.headline)
      end,
    }, function(issue)
      if issue and issue.path then
        vim.cmd.edit(vim.fn.fnameescape(issue.path))
      end
    end)
  end)
end

---@param words string[]
function M.run(words)
  if #words == 0 then
    local is_on_issue = vim.b.diablo_issue or server.root_of(vim.api.nvim_buf_get_name(0))
    return (is_on_issue and choose_action or subcommands.issues)()
  end
  local subcommand = subcommands[words[1]]
  if not subcommand then
    return messages.show(('There is no subcommand `%s`. See :help :Diablo.'):format(words[1]), vim.log.levels.WARN)
  end
  subcommand(words[2] and table.concat(words, ' ', 2))
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local subcommand = line:match('Diablo%s+(%S+)%s')
  local names = subcommand == nil and vim.tbl_keys(subcommands) or subcommand == 'run' and TIERS or {}
  local fitting = vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, names)
  table.sort(fitting)
  return fitting
end

return M
