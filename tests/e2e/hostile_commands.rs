//! Commands, hooks and agents that hang, flood, die or leave things running.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

const STEP_TIMEOUT_MS: u32 = 8000;

fn run(s: &Sandbox, commands: &[&str], code: i32) -> String {
    s.configure(
        json!({"verify": {"commands": commands}, "retry": {"limit": 0}, "limits": {"stepTimeoutMs": STEP_TIMEOUT_MS}}),
    );
    let output = s.answers(code, "run greet --tier quick", "typed by the user\n");
    s.leaves_no_process();
    output
}

fn as_command(script: &str, code: i32, words: &str) {
    // It behaves on the base, so that a hang is waited for once.
    run(
        &Sandbox::new(),
        &[&format!("test -f greet-1.txt || exit 0; {script}")],
        code,
    )
    .has(words)
    .lacks("\u{1b}");
}

cases! { as_command:
    a_command_that_hangs("trap '' TERM; sleep 500", 1, "limits.stepTimeoutMs");
    a_command_that_reads_input("! read line && ! (: </dev/tty)", 0, "Done");
    a_command_killed_by_a_signal("echo passed; kill -9 $$", 1, "signal 9");
    a_command_that_kills_its_group("kill 0", 1, "signal 15");
    a_command_that_leaves_a_server("sleep 500 &", 0, "Done");
    a_command_that_prints_no_text(r"printf '\377\033[2Jwords\000'; exit 1", 1, "words");
}

fn as_hook(script: &str, code: i32, words: &str) {
    let s = Sandbox::new();
    s.write_script(".git/hooks/pre-commit", script);
    run(&s, &[], code).has(words);
    assert!(s.exists(".worktrees/greet/greet-1.txt"), "the work is kept");
}

cases! { as_hook:
    a_hook_that_hangs("sleep 500", 1, "limits.stepTimeoutMs");
    a_hook_that_reads_input("! read line", 0, "Done");
    a_hook_killed_by_a_signal("kill -9 $$", 1, "hook");
    a_hook_that_leaves_a_server("sleep 500 &", 0, "Done");
    a_hook_that_prints_no_text(r"printf '\377words'; exit 1", 1, "words");
}

#[test]
fn a_filter_that_an_agent_sets_up_and_that_hangs() {
    let s = Sandbox::new();
    s.write(".gitattributes", "slow.txt filter=slow\n");
    let sets_up = "git config filter.slow.clean 'sleep 500; cat'; echo a > slow.txt";
    s.model.plays(Work, [bash(sets_up)]);
    run(&s, &[], 1).has("limits.stepTimeoutMs");
}

#[test]
fn an_agent_that_hangs() {
    let s = Sandbox::new();
    s.model.plays(Work, [bash("sleep 500")]);
    run(&s, &[], 1).has("limits.stepTimeoutMs");
}

#[cfg(target_os = "linux")]
#[test]
fn floods_of_300_megabytes_stay_out_of_memory_and_prompts() {
    let s = Sandbox::new();
    let flood = "head -c 300000000 /dev/zero | tr '\\0' x";
    // A command's parent is its keeper, whose parent is the conductor.
    let peak = "grep VmHWM /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/status > $RIG/peak";
    s.configure(json!({"verify": {"commands": [flood, peak]}}));
    s.write_script(".git/hooks/pre-commit", flood);
    s.exits(0, "run greet --tier quick");
    let kilobytes: u32 = s
        .read("../peak")
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    assert!(kilobytes < 100_000, "{kilobytes} kB");
    assert!(s.model.last_prompt(Verify).len() < 50_000);
}

#[test]
fn a_models_words_stay_text() {
    let s = Sandbox::new();
    s.model.plays(
        Plan,
        [writes_plan(&plan(&[
            "a --amend $(touch $RIG/ran) \u{1b}[31m red",
        ]))],
    );
    s.model.plays(
        Final,
        [say("\u{1b}]0;title\u{7}Not yet.\n- [ ] AC-001: \u{1b}[2J\n- [x] AC-002: `--output=$RIG/ran`\nVERDICT: FAIL")],
    );
    run(&s, &[], 1).has("Not yet.").lacks("\u{1b}");
    s.exits(0, "report greet").lacks("\u{1b}");
    s.sh("git log -1 --format=%s diablo/greet")
        .has("--amend $(touch $RIG/ran)")
        .lacks("\u{1b}");
    assert!(!s.exists("../ran"));
    for name in ["../../etc", "-- --force", "'a b'", "'$(touch x)'"] {
        s.exits(2, &format!("new {name}"))
            .has("cannot be an issue's name");
    }
}
