-- Run by the Neovim test, once before the editor is closed in the middle of a run and once after.
local function wait(what, probe)
  assert(vim.wait(120000, probe, 20), 'gave up waiting for ' .. what)
end

local function text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n')
end

--- Waits until some window shows the words, and returns that window.
local function shown(words)
  local found
  wait(words, function()
    found = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
      return text(vim.api.nvim_win_get_buf(window)):find(words, 1, true)
    end)
    return found ~= nil
  end)
  return found
end

local function status(words)
  wait(words, function()
    return require('diablo').statusline():find(words, 1, true) ~= nil
  end)
end

local function signs(expected)
  wait(expected, function()
    local marks = vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('diablo'), 0, -1, { details = true })
    return expected
      == vim.iter(marks):fold('', function(all, mark)
        return all .. vim.trim(mark[4].sign_text or '')
      end)
  end)
end

--- Waits until some buffer has a diagnostic with the words, or until none has.
local function noted(words, expected)
  wait(words, function()
    return expected
      == vim.iter(vim.diagnostic.get()):any(function(diagnostic)
        return diagnostic.message:find(words, 1, true) ~= nil
      end)
  end)
end

--- `place` is where in the list it must be.
local function pick(label, open, place)
  local chosen = false
  vim.ui.select = function(items, options, choose)
    local index, found = vim.iter(ipairs(items)):find(function(at, item)
      return (place or at) == at and options.format_item(item):find(label, 1, true)
    end)
    choose(assert(found, label), index)
    chosen = true
  end
  open()
  wait(label, function()
    return chosen
  end)
end

local issue = vim.api.nvim_get_current_win()
local messages = {}
vim.notify = function(message)
  table.insert(messages, message)
end

local parts = {}

function parts.before()
  signs('○○')
  assert(vim.diagnostic.get(0)[1].code == 'ac-no-id', 'the missing id is not reported')
  vim.cmd('$')
  pick('Add id AC-003', vim.lsp.buf.code_action)
  signs('○○○')
  vim.cmd('write')

  vim.cmd('Diablo run strict')
  shown(':Diablo offers "Plan with the Architect"')
  pick('Plan with the Architect', vim.cmd.Diablo, 1)
  vim.api.nvim_set_current_win(shown('rates are fixed'))
  status('The draft plan waits')
  vim.api.nvim_buf_set_lines(0, -1, -1, false, { 'Use whole cents.' })
  vim.cmd('Diablo send')
  shown('Agreed')
  status('The draft plan waits')
  assert(not vim.bo.modified, 'the buffer is modified')
  vim.cmd('Diablo draft')
  vim.api.nvim_set_current_win(shown('works in whole cents.'))
  vim.api.nvim_buf_set_lines(0, -1, -1, false, { '>> Not sure.' })
  vim.cmd('Diablo approve')
  shown('that is not sent')
  pick("Drop the plan's comments", vim.cmd.Diablo)
  wait('the comment to go', function()
    return not text(0):find('Not sure', 1, true)
  end)

  vim.api.nvim_set_current_win(issue)
  vim.cmd('Diablo approve')
  status('Planned')
  assert(vim.deep_equal(vim.fn.getcompletion('Diablo run st', 'cmdline'), { 'standard', 'strict' }))
  pick('Run with tier strict', vim.cmd.Diablo)
  status('Worker')
end

function parts.after()
  status('Worker')
  vim.cmd('Diablo progress')
  shown('sleep 0.1')
  vim.cmd('Diablo say Mind the pennies')
  vim.cmd('Diablo transcript')
  local transcript = shown('# Transcript: convert')
  vim.api.nvim_set_current_win(issue)
  wait('the message', function()
    return text(vim.api.nvim_win_get_buf(transcript)):find('Mind the pennies', 1, true) ~= nil
  end)
  vim.fn.writefile({}, vim.env.RIG .. '/go')
  status('Stage 1 - Convert amounts waits')
  shown('Verifier: PASS')
  shown('VERDICT: PASS')
  assert(vim.api.nvim_win_get_cursor(transcript)[1] > 40, 'the transcript is not followed')
  vim.api.nvim_win_close(transcript, true)

  vim.cmd('Diablo diff')
  vim.api.nvim_set_current_win(shown('is 250'))
  assert(vim.wo.diff and vim.fn.tabpagenr() == 2, 'the diff is not in a tab')
  vim.cmd('normal ]f')
  shown('def convert')
  vim.cmd('Diablo comment Name the unit')
  noted('Comment: Name the unit', true)
  vim.cmd('Diablo reword Say cents')
  noted('Comment: Say cents', true)
  vim.cmd('Diablo uncomment')
  noted('Say cents', false)
  vim.cmd('normal A')
  vim.cmd('normal q')

  status('Final verification waits')
  vim.cmd('Diablo approve')
  status('Done: 2 measured, 1 judged')
  signs('●●◐')
  shown('[x] AC-003')
  vim.fn.search('AC-002')
  vim.lsp.buf.hover()
  shown('passed in the JUnit report')

  wait('the caveat', function()
    local marks = vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('diablo'), 0, -1, { details = true })
    return vim.inspect(marks):find('The rates are fixed', 1, true) ~= nil
  end)
  vim.cmd('Diablo survivors')
  shown('changed to return')
  vim.cmd('cclose')
  vim.api.nvim_set_current_win(issue)

  vim.cmd('Diablo try')
  shown('DIABLO_PORT=')
  vim.cmd('bwipeout!')
  vim.api.nvim_set_current_win(issue)
  vim.cmd('Diablo abandon')
  shown(':Diablo offers "Discard"')

  vim.fn.writefile({ 'def tip(cents):', '    return cents // 10' }, 'tips.py')
  vim.fn.writefile({ 'import tips', 'def test_tip():', '    tips.tip(250)' }, 'test_tips.py')
  vim.cmd('Diablo prove')
  noted('cents // 11', true)
  vim.fn.writefile({ '# Soon' }, 'tips.py', 'a')
  noted('cents // 11', false)

  vim.cmd('%s/half up/down/')
  signs('●△◐')
  vim.cmd('Diablo missing')
  shown('AC-002 stale')
  vim.api.nvim_set_current_win(issue)
  vim.cmd('undo')
  pick('gift-cards', function()
    vim.cmd('Diablo issues')
  end)
  status('An idea with no criteria')

  vim.cmd('help diablo-states')
  vim.cmd('checkhealth diablo')
  shown('Worker scripted')
  assert(#vim.tbl_filter(function(map)
    return (map.desc or map.rhs or ''):find('[Dd]iablo')
  end, vim.api.nvim_get_keymap('')) == 0, 'a global key is mapped')
end

local passed, failure = xpcall(parts[vim.g.part], debug.traceback)
io.write(passed and 'passed' or failure .. vim.inspect(messages))
vim.cmd(passed and 'qall!' or 'cquit')
