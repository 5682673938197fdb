//! `hook`, behind the real agents and with events alone.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

use diablo_rig::shop::*;

/// The scripted model knows a Worker by this heading.
const PROMPT: &str = "'# You are the Worker. Make postage free from 50.'";

fn sends_a_hollow_test_back(agent: &str, command: &str) {
    let mut s = if agent == "pi" {
        Sandbox::with_real_pi()
    } else {
        crate::agents::on(agent)
    };
    s.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    s.set(
        "CLAUDE",
        s.sh(&format!(
            "ls '{}'/claude-agent-sdk-*/claude",
            tools("npm/node_modules/@anthropic-ai").display()
        )),
    );
    furnish(&s, json!({}));
    for (name, text) in [("postage.py", FREE), ("hollow", HOLLOW), ("real", REAL)] {
        s.write(&format!("../{name}"), text);
    }
    s.model.plays(
        Work,
        [
            bash("cp ../postage.py . && cp ../hollow test_postage.py"),
            bash("cp ../real test_postage.py"),
        ],
    );
    s.exits(0, &format!("hook install {agent}"));
    s.sh("git add -A; git commit -qm Hook --allow-empty");

    s.sh(&format!("{command} {PROMPT}"));

    let calls = s.model.calls_of(Work);
    assert_eq!(calls.len(), 2);
    calls[1].text.has("not proven yet").has("postage.py:3");
    assert_eq!(s.read("test_postage.py"), REAL);
}

cases! { sends_a_hollow_test_back:
    to_claude_code("claude", "$CLAUDE --allowedTools=Bash -p");
    #[ignore] to_codex("codex", "codex exec --trust --sandbox workspace-write --dangerously-bypass-hook-trust");
    #[ignore] to_gemini_cli("gemini", "gemini --yolo -p");
    #[ignore] to_pi("pi", "pi --approve -p");
}

fn event(s: &Sandbox, name: &str, flags: &str) -> Value {
    let event = json!({"hook_event_name": name, "session_id": "one", "cwd": s.root, "prompt": "Free postage, never negative"});
    serde_json::from_str(&s.answers(0, &format!("hook {flags}"), &event.to_string())).unwrap()
}

fn begun(config: Value) -> Sandbox {
    let s = shop(config);
    assert_eq!(event(&s, "SessionStart", ""), json!({}));
    s
}

#[test]
fn it_lets_go_after_three_returns_and_is_silent_about_what_has_not_changed() {
    let s = begun(json!({}));
    assert_eq!(event(&s, "Stop", ""), json!({}));

    lay(&s, FREE, HOLLOW);
    s.sh("git add -A; git commit -qm 'By the agent'");
    for _ in 0..3 {
        assert_eq!(event(&s, "Stop", "")["decision"], "block");
    }

    let last = event(&s, "Stop", "");
    last.to_string()
        .has("systemMessage")
        .has("after 3 returns")
        .lacks("block");
    assert_eq!(event(&s, "Stop", ""), json!({}));
}

#[test]
fn a_changed_behaviour_goes_to_the_agent_once_and_then_to_the_person() {
    let s = begun(json!({}));
    s.sh("perl -pi -e 's/100/1000/; s/150/1500/' money.py test_money.py");

    event(&s, "Stop", "")["reason"]
        .to_string()
        .has("test_money.py:3")
        .has("test_cents");
    event(&s, "Stop", "")["systemMessage"]
        .to_string()
        .has("test_cents");
}

fn is_told_and_never_blocks(command: &str, flags: &str, words: &str) {
    let s = begun(json!({"verify": {"commands": [command]}}));
    lay(&s, FREE, REAL);
    event(&s, "Stop", flags)
        .to_string()
        .has("systemMessage")
        .has(words)
        .lacks("\"decision\"");
}

cases! { is_told_and_never_blocks:
    a_failure_that_the_base_has_too("exit 7", "", "exit 7");
    a_program_that_is_missing("unheard-of-runner", "", "unheard-of-runner");
    its_own_time_limit("sleep 500", "--time-limit 1", "1 seconds");
}

#[test]
fn the_judge_gets_the_persons_prompts() {
    let s = begun(json!({}));
    event(&s, "UserPromptSubmit", "--judge");
    lay(&s, FREE, REAL);

    event(&s, "Stop", "--judge")["systemMessage"]
        .to_string()
        .has("passed by a model");
    s.model.last_prompt(Final).has("never negative");
}

fn keeps_what_is_there(agent: &str, path: &str) {
    let s = Sandbox::new();
    let own = "\u{feff}{\r\n  // Mine\r\n  \"version\": 1,\r\n  \"hooks\": {\r\n    \"Other\": [{ \"command\": \"lint\" }]\r\n  }\r\n}\r\n";
    s.write(path, own);

    s.exits(0, &format!("hook install {agent}"));
    let installed = s.read(path);
    installed.has("// Mine").has("lint").has("diablo hook");
    s.exits(0, &format!("hook install {agent}"));
    assert_eq!(s.read(path), installed);

    s.exits(0, "hook remove");
    assert_eq!(s.read(path), own);
    s.write(path, "{\"hooks\": ");
    s.exits(2, &format!("hook install {agent}"))
        .has(path)
        .has("line 1");
}

cases! { keeps_what_is_there:
    in_claude_codes_settings("claude", ".claude/settings.local.json");
    in_cursors_settings("cursor", ".cursor/hooks.json");
}

#[test]
fn its_own_files_need_no_tests() {
    let s = shop(json!({}));
    s.exits(0, "hook install pi");
    s.exits(0, "hook install claude");
    lay(&s, FREE, REAL);
    s.exits(0, "prove --no-survivors");
}

#[test]
fn it_is_silent_inside_a_run() {
    let s = Sandbox::new();
    let stop = "echo '{\"hook_event_name\": \"Stop\"}' | diablo hook > $RIG/answer";
    s.model.plays(Work, [bash(format!("touch built; {stop}"))]);
    s.exits(0, "run greet --direct");
    assert_eq!(s.read("../answer").trim(), "{}");
}
