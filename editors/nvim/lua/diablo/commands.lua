-- :Diablo and its subcommands.
local messages = require('diablo.messages')
local offer = require('diablo.offer')
local server = require('diablo.server')

local M = {}

local TIERS = { 'direct', 'quick', 'standard', 'strict' }

--- Subcommands that stand for whichever of these actions the issue offers now.
local OFFERED = {
  approve = { 'approvePlan', 'approveStage', 'approvePrd' },
  decline = { 'declineStage', 'rejectPrd' },
  send = { 'comment', 'send', 'sendAnswer', 'say', 'answer' },
  cancel = { 'cancel' },
  changes = { 'requestChanges' },
  clean = { 'clean' },
  discard = { 'discardDraft', 'discardIntake' },
  answer = { 'answer' },
  update = { 'update' },
  resolve = { 'resolve' },
  merge = { 'merge' },
  resume = { 'resume' },
  verify = { 'verify' },
  abandon = { 'discardWork' },
  since = { 'showChangesSinceReview' },
  try = { 'try' },
}

--- Subcommands that the server judges for itself.
local ALWAYS = {
  plan = 'plan',
  conversation = 'showConversation',
  draft = 'showPlan',
  transcript = 'showTranscript',
  progress = 'showProgress',
  report = 'showReport',
}

---@param verb string
---@param key { root: string, issue: string? }
---@param extra table<string, string|integer|boolean?>?
local function execute(verb, key, extra)
  local client = server.client(key.root)
  if verb == 'plan' then
    require('diablo.messages').show(
      'Once the Architect has answered, :Diablo draft opens the plan.',
      vim.log.levels.INFO
    )
  end
  -- Saved, the comments leave the plan as they are sent, and the revision meets no unsaved edits.
  for _, buffer in ipairs(verb == 'send' and vim.api.nvim_list_bufs() or {}) do
    if vim.endswith(vim.api.nvim_buf_get_name(buffer), ('/.plans/%s-plan.md'):format(key.issue)) then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd('silent! update')
      end)
    end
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
---@param note string?
local function in_repository(verb, issue, note)
  local client = server.client()
  if client then
    execute(verb, { root = client.root_dir, issue = issue }, { note = note })
  end
end

--- The way on from the last refusal comes first.
---@param view { headline: string, actions: lsp.Command[] }
local function choose_action(view)
  local offered = offer.take()
  ---@type { title: string }[]
  local choices = vim.list_extend({}, offered and offered.buttons or {})
  local buttons = #choices
  for _, action in ipairs(view.actions) do
    local is_a_button = vim.iter(choices):take(buttons):any(function(button)
      return button.title == action.title
    end)
    if not is_a_button then
      table.insert(choices, action)
    end
  end
  vim.ui.select(choices, {
    prompt = view.headline,
    format_item = function(action)
      return action.title
    end,
  }, function(choice, index)
    local is_a_button = index ~= nil and index <= buttons
    if offered then
      offered.answer(is_a_button and choice or nil)
    end
    if not is_a_button then
      take(choice --[[@as lsp.Command?]])
    end
  end)
end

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
  if tier == 'direct' then
    return execute('runDirectly', view)
  elseif tier and not vim.list_contains(TIERS, tier) then
    return messages.show(
      ('There is no tier `%s`. Use direct, quick, standard or strict.'):format(tier),
      vim.log.levels.WARN
    )
  end
  execute('run', view, { tier = tier })
end)

subcommands.accept = on_issue(function(view, note)
  local here = vim.iter(view.criteria):find(function(criterion)
    return criterion.line == vim.fn.line('.') and server.is_file(0, criterion.file)
  end)
  local id = here and here.id or vim.api.nvim_get_current_line():match('AC%-%d+')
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

subcommands.survivors = on_issue(function(view)
  if #view.survivors == 0 then
    return messages.show('No wrong version is known to have survived.')
  end
  local items = vim.tbl_map(function(survivor)
    local text = survivor.replacement == '' and 'removed' or 'changed to ' .. survivor.replacement
    return { filename = view.paths.worktree .. '/' .. survivor.path, lnum = survivor.line, text = text }
  end, view.survivors)
  vim.fn.setqflist({}, ' ', { title = 'Diablo: no test noticed', items = items })
  vim.cmd.cwindow()
end)

--- Calls back with the words, which are asked for if none were typed.
---@param prompt string
---@param words string?
---@param work fun(words: string)
---@param default string?
local function with_words(prompt, words, work, default)
  if words then
    return work(words)
  end
  vim.ui.input({ prompt = prompt, default = default }, function(typed)
    if typed and typed ~= '' then
      work(typed)
    end
  end)
end

subcommands.diff = on_issue(function(view, stage)
  execute('showDiff', view, { stage = tonumber(stage or '') or view.waiting == 'stage' and view.stage or nil })
end)

subcommands.say = on_issue(function(view, words)
  with_words('Tell the agent: ', words, function(note)
    execute('say', view, { note = note })
  end)
end)

---@return string?
local function branch_path()
  return vim.b.diablo_path or vim.api.nvim_buf_get_name(0):match('.*/%.worktrees/[^/]+/(.*)')
end

subcommands.comment = on_issue(function(view, words)
  local path = branch_path()
  if not path then
    return messages.show("Put the cursor on a line of the branch: in the diff, or a worktree's file.")
  end
  local place = ('%s:%d'):format(path, vim.fn.line('.'))
  local line_text = vim.api.nvim_get_current_line()
  with_words(place .. ': ', words, function(note)
    execute('comment', view, { place = place, lineText = line_text, note = note })
  end)
end)

---@param work fun(view: diablo.View, comment: diablo.Comment, words: string?)
---@return fun(words: string?)
local function on_comment(work)
  return on_issue(function(view, words)
    local comment = vim.iter(view.comments):find(function(one)
      return not one.sent and one.path == branch_path() and one.line == vim.fn.line('.')
    end)
    if not comment then
      return messages.show('Put the cursor on a line with an open comment.', vim.log.levels.WARN)
    end
    work(view, comment, words)
  end)
end

subcommands.reword = on_comment(function(view, comment, words)
  with_words('Comment: ', words, function(note)
    execute('comment', view, { number = comment.id, note = note })
  end, comment.text)
end)

subcommands.uncomment = on_comment(function(view, comment)
  execute('dropComment', view, { number = comment.id })
end)

for name, verb in pairs({ allow = 'allowChange', drop = 'dropCase' }) do
  subcommands[name] = on_issue(function(view)
    local actions = vim.tbl_filter(function(action)
      return action.command == 'diablo.' .. verb
    end, view.actions)
    if #actions == 0 then
      return messages.show(('`%s` does not apply now. %s.'):format(name, view.headline), vim.log.levels.WARN)
    end
    choose_action({ headline = view.headline, actions = actions })
  end)
end

function subcommands.here(words)
  with_words('What should hold? ', words, function(note)
    local client = server.client()
    if client then
      execute('do', { root = client.root_dir }, { note = note, here = true })
    end
  end)
end

function subcommands.prove()
  in_repository('prove')
end

function subcommands.judge()
  in_repository('proveAndJudge')
end

subcommands['do'] = function(words)
  with_words('What should hold? ', words, function(note)
    in_repository('do', nil, note)
  end)
end

function subcommands.init()
  in_repository('init')
end

function subcommands.doctor()
  in_repository('doctor')
end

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
        return ('%s  %s'):format(issue.issue, issue.brief)
      end,
    }, function(issue)
      if issue and issue.path then
        vim.cmd.edit(vim.fn.fnameescape(issue.path))
      elseif issue then
        execute('showConversation', issue)
      end
    end)
  end)
end

---@param words string[]
function M.run(words)
  if #words == 0 then
    return server.current_issue(function(view)
      if view then
        choose_action(view)
      elseif offer.waits() then
        choose_action({ headline = 'Diablo', actions = {} })
      else
        subcommands.issues()
      end
    end)
  end
  local subcommand = subcommands[words[1]]
  if not subcommand then
    return messages.show(('There is no subcommand `%s`. See :help :Diablo.'):format(words[1]), vim.log.levels.WARN)
  end
  offer.decline()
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
