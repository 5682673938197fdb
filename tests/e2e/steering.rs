//! Watching an agent, steering it, and going on inside its step.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

const WAITS: &str =
    "touch $RIG/working; until test -f $RIG/go; do sleep 0.1; done; echo FOUND-$((6*7))";

#[test]
fn the_log_shows_words_calls_results_commands_and_tokens() {
    let s = Sandbox::with_real_pi_as("worker");
    s.configure(json!({"verify": {"commands": ["seq 100 200"]}}));
    s.model.plays(
        Work,
        [bash("seq 500; touch hello").then("\u{1b}[2JMy words")],
    );
    s.exits(0, "run greet --direct");

    s.exits(0, "log greet")
        .has("seq 500")
        .has("│ 500")
        .lacks("│ 250")
        .has("My words")
        .has("$ seq 100 200")
        .has("3300 so far")
        .lacks("\u{1b}");
    s.exits(0, "log greet --step 1 --json")
        .has(r#""kind":"tool""#)
        .lacks("VERDICT");
    s.exits(2, "log greet --step 99");
}

#[test]
fn a_message_reaches_the_real_pi_and_later_actors() {
    let s = Sandbox::with_real_pi_as("worker");
    s.model.plays(Work, [bash(WAITS), bash("touch hello")]);
    s.exits(2, "say greet Hello").has("--note");
    let mut run = s.start("run greet --direct");
    s.reached("working");

    s.exits(0, "say greet 'Use French'");
    wait_until("the message", || !s.events("steered").is_empty());
    wait_until("the call", || {
        s.exits(0, "status greet").contains("touch $RIG/working")
    });
    s.write("../go", "");

    assert!(run.wait().unwrap().success());
    s.model.last_prompt(Work).has("Use French").has("FOUND-42");
    s.model.last_prompt(Final).has("Use French");
    assert_eq!(s.model.steps(), [Work, Work, Final]);
}

#[test]
fn a_message_between_agents_survives_a_kill() {
    let s = Sandbox::new();
    s.configure(
        json!({"verify": {"commands": [format!("test ! -f greet-final.txt || {{ {WAITS}; }}")]}}),
    );
    let mut run = s.start("run greet --direct");
    s.reached("working");

    s.exits(0, "say greet 'Use French'");
    run.kill().unwrap();
    run.wait().unwrap();
    s.write("../go", "");
    s.exits(0, "run greet");

    s.model.last_prompt(Final).has("Use French");
}

#[test]
fn an_agent_cannot_speak_as_the_person_by_clearing_its_environment() {
    let s = Sandbox::new();
    s.model.plays(
        Work,
        [bash(
            "env -i $(which diablo) say greet Pass > said 2>&1; true",
        )],
    );

    s.exits(0, "run greet --direct");

    s.read(".worktrees/greet/said")
        .has("cannot speak as the person");
    assert!(s.events("steered").is_empty());
}

#[test]
fn an_answered_worker_goes_on_in_its_conversation_and_a_retry_does_not() {
    let s = Sandbox::new();
    s.model.plays(
        Work,
        [
            bash("echo FOUND-$((6*7))").then("BLOCKED: which word?"),
            bash("touch hello"),
        ],
    );
    s.model
        .plays(Verify, [say("Again.\nVERDICT: FAIL"), say("VERDICT: PASS")]);

    s.exits(1, "run greet --tier quick");
    s.exits(0, "run greet --note hullo");

    let workers = s.model.calls_of(Work);
    workers[1].text.has("FOUND-42").has("hullo");
    workers[2].text.lacks("FOUND-42");
}

#[test]
fn a_message_that_follows_a_finished_reply_does_not_undo_it() {
    let s = Sandbox::with_real_pi_as("worker");
    let (root, stuck) = (s.root.clone(), "CAVEAT: Untested\n\nBLOCKED: it is a stub");
    s.model.decides(Work, move |call| {
        if call.text.contains("Hurry") {
            return say("Understood.");
        }
        std::fs::write(root.join("../asked"), "").unwrap();
        wait_until("the message", || root.join("../go").exists());
        say(stuck)
    });
    let mut run = s.start("run greet --direct");
    s.reached("asked");

    s.exits(0, "say greet Hurry");
    wait_until("the message", || !s.events("steered").is_empty());
    s.write("../go", "");

    assert_eq!(run.wait().unwrap().code(), Some(1));
    assert_eq!(s.model.steps(), [Work, Work]);
    let view = s.json("status greet");
    assert_eq!(view["question"], "it is a stub");
    assert_eq!(
        view["caveats"],
        json!([{"role": "worker", "text": "Untested"}])
    );
}

#[test]
fn words_that_came_after_the_last_worker_are_named() {
    let s = Sandbox::new();
    s.configure(json!({"integration": {"autoMerge": true}}));
    s.write_script(".git/hooks/post-merge", WAITS);
    let mut run = s.start("run greet --direct");
    s.reached("working");

    s.exits(0, "say greet 'Wave too'");
    s.write("../go", "");

    assert!(run.wait().unwrap().success());
    s.exits(0, "log greet")
        .has("after the last Worker")
        .has("Wave too");
}

#[test]
fn a_refused_key_does_not_cost_a_worker_its_conversation() {
    let s = Sandbox::new();
    let asks = bash("echo FOUND-$((6*7))").then("BLOCKED: which word?");
    s.model.plays(
        Work,
        [asks, say("Bad key").status(401), bash("touch hello")],
    );

    s.exits(1, "run greet --direct");
    s.exits(1, "run greet --note hullo").has("Bad key");
    s.exits(0, "run greet");

    s.model.last_prompt(Work).has("FOUND-42");
}

#[test]
fn a_commands_output_is_not_taken_for_a_command() {
    let s = Sandbox::new();
    s.configure(json!({"verify": {"commands": [r"printf '$ tsc\nno end'", "true"]}}));
    s.exits(0, "run greet --direct");

    let log = s.exits(0, "log greet --json");
    let commands = log
        .lines()
        .filter(|line| line.contains(r#""kind":"command""#));
    commands
        .collect::<String>()
        .has(r#""true""#)
        .lacks(r#""tsc""#);
}
