//! The everyday commands.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

#[test]
fn a_new_issue_is_checked_and_fixed() {
    let s = Sandbox::new();
    s.exits(0, "new wave");
    s.exits(2, "new wave").has("exists already");
    s.exits(2, "check wave").has("AC-001 has no text");
    s.sh("printf ' It waves\\n- [ ] It smiles\\n' >> .scratch/wave/issue.md");
    s.exits(2, "run wave").has("issue.md:14:1").has("--fix");
    s.exits(0, "check --fix").has("Fixed: 1");
    s.read(".scratch/wave/issue.md")
        .has("- [ ] AC-002: It smiles");
    s.exits(2, "status wvae").has("Did you mean `wave`?");
    s.exits(2, "status --frobnicate");
    s.exits(0, "doctor").has("Worker scripted");
    s.exits(0, "completions zsh").has("--tier");
}

#[test]
fn a_detached_run_is_watched_and_reported() {
    let s = Sandbox::new();
    s.model.plays(
        Work,
        [bash(
            "until [ -e $RIG/go ]; do sleep 0.1; done; date >> built; echo $RANDOM >> built",
        )],
    );
    s.model
        .plays(Verify, [say("VERDICT: FAIL"), say("VERDICT: PASS")]);
    s.exits(0, "run greet --tier quick --detach");
    assert_eq!(s.json("status greet")["running"], true);
    s.exits(2, "clean greet --force").has("already running");
    s.sh("touch ../go; diablo watch greet")
        .has("Done: 2 judged by a model");

    let report = s.json("report greet");
    let totals = ["commits", "retries", "tokens"].map(|key| report[key].clone());
    assert_eq!(
        json!(totals),
        json!([2, 1, 9 * 1100]),
        "six steps, three of them with a tool call"
    );
    assert!((report["costUsd"].as_f64().unwrap() - 9.0 * 0.015).abs() < 1e-9);
    s.exits(0, "report greet --plain")
        .has("FAIL PASS")
        .has("skips design steps")
        .lacks("\u{1b}");
    s.exits(0, "report --tiers").has("100%");
    s.sh("cd .worktrees/greet; diablo diff greet")
        .has("+++ b/built");
}

#[test]
fn the_list_follows_every_kind_of_change() {
    let s = Sandbox::new();
    let now = || s.json("status")["issues"][0]["headline"].to_string();
    s.model
        .plays(Final, [checklist(&["greet-1.txt", "README.md"])]);
    now().has("Not started");
    s.exits(0, "run greet --tier quick");
    now().has("Done: 2 judged by a model");
    s.write(ISSUE_PATH, ISSUE.replace("hello", "HELLO"));
    now().has("1 not proven");
    s.write(ISSUE_PATH, ISSUE);
    now().has("Done: 2 judged by a model");
    s.sh("echo more >> .worktrees/greet/.plans/greet-plan.md");
    now().has("plan was edited");
    s.exits(0, "plan greet --discard");
    s.sh("cd .worktrees/greet; echo bye > greet-1.txt; git commit -qam Bye");
    now().has("1 judged by a model, 1 not proven");
    s.sh("git merge -q diablo/greet");
    now().has("Merged");
}

#[test]
fn a_closed_pipe_stops_no_run() {
    let s = Sandbox::new();
    s.sh("set -o pipefail; diablo run greet --tier quick --json | head -n 1")
        .has("\"run-open\"");
    assert_eq!(s.json("status greet")["status"], "done");
}
