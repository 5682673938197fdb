//! A run from issue to branch. Each tier has one whole run through the real Pi.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

#[test]
fn an_issue_becomes_a_verified_branch_and_the_checkout_is_left_alone() {
    let s = Sandbox::with_real_pi();
    s.write("AGENTS.md", "Indent with tabs.");
    s.configure(
        json!({"verify": {"commands": ["test -f greet-1.txt && touch left-behind"]}, "models": {"verifier": "second"}}),
    );
    s.model.plays(Plan, [writes_plan(&plan(&["One", "Two"]))]);
    s.exits(0, "run greet")
        .has("Done: 2 judged by a model")
        .has("diablo merge greet");

    assert_eq!(
        s.model.steps(),
        [Plan, Design, Work, Verify, Design, Work, Verify, Final]
    );
    for call in s.model.calls() {
        assert_eq!(
            call.text.matches("Indent with tabs.").count(),
            1,
            "{:?}",
            call.step
        );
        assert_eq!(
            call.text.matches("# You are the").count(),
            1,
            "each step is a fresh conversation"
        );
        assert_eq!(
            call.model,
            if call.step == Verify {
                "second"
            } else {
                "scripted"
            }
        );
    }
    s.model
        .last_prompt(Work)
        .has("Add one file.")
        .has("<finished-stage");
    assert_eq!(
        s.sh("git log --format=%s main..diablo/greet"),
        "feat(greet): stage 2 - Two\nfeat(greet): stage 1 - One"
    );
    s.built()
        .has("greet-2.txt")
        .lacks("left-behind")
        .lacks(".plans");
    assert_eq!(s.read(ISSUE_PATH), ISSUE.replace("[ ]", "[x]"));
    assert_eq!(s.sh("git status --short"), format!(" M {ISSUE_PATH}"));
    s.read(".diablo/greet/state.json").has("\"done\"");
    s.leaves_no_process();

    s.exits(0, "run greet");
    assert_eq!(s.model.calls().len(), 8, "a done issue costs nothing");
    s.exits(0, "merge greet");
    s.exits(0, "clean greet");
    assert!(
        s.exists("greet-2.txt")
            && !s.exists(".worktrees/greet")
            && s.exists(".diablo/greet/events.jsonl")
    );
}

#[test]
fn quick_skips_design_and_gates_and_retries_once() {
    let s = Sandbox::with_real_pi();
    s.configure(json!({"gate": "approval", "retry": {"limit": 5}, "workflow": {"tier": "strict"}}));
    s.model
        .plays(Verify, [say("It greets nobody.\nVERDICT: FAIL")]);
    s.exits(1, "run greet --tier quick")
        .has("It greets nobody.")
        .has("AC-001, AC-002")
        .has("diablo run greet");
    assert_eq!(s.model.steps(), [Plan, Work, Verify, Work, Verify]);

    s.model.plays(Verify, [say("VERDICT: PASS")]);
    s.exits(0, "run greet --note 'Greet the world.'");
    assert_eq!(
        s.model.steps()[5..],
        [Work, Verify, Final],
        "the run keeps its tier"
    );
    s.model
        .last_prompt(Work)
        .has("It greets nobody.")
        .has("Greet the world.");
}

#[test]
fn strict_builds_an_approved_plan_and_waits_at_each_gate() {
    let s = Sandbox::with_real_pi();
    s.configure(json!({"verify": {"commands": ["true"]}}));
    s.exits(3, "plan greet");
    s.exits(3, "plan greet --say 'Be brief.'");
    assert_eq!(
        s.model.last_prompt(Plan).matches("# You are the").count(),
        1,
        "Pi kept the thread"
    );
    s.exits(0, "plan greet --approve");

    s.exits(3, "run greet --tier strict");
    s.exits(3, "approve greet");
    s.exits(0, "approve greet");
    assert_eq!(s.model.steps(), [Plan, Plan, Design, Work, Verify, Final]);
}

#[test]
fn diablo_log_traces_each_process_and_event() {
    let mut s = Sandbox::new();
    s.exits(3, "plan greet").lacks("starting a process");
    s.set("DIABLO_LOG", "debug");
    s.exits(0, "plan greet --approve").has("recorded");
    s.exits(0, "run greet")
        .has("starting a process purpose=Agent");
}

#[test]
fn strict_refuses_before_any_call_or_file() {
    let s = Sandbox::new();
    s.exits(2, "run greet --tier strict").has("verify.commands");
    s.configure(json!({"verify": {"commands": ["true"]}}));
    s.exits(2, "run greet --tier strict")
        .has("diablo plan greet");
    assert!(s.model.calls().is_empty() && !s.exists(".diablo") && !s.exists(".worktrees"));
}

#[test]
fn a_failing_command_outranks_a_pass() {
    let s = Sandbox::new();
    s.configure(
        json!({"verify": {"commands": ["echo all 3 passed; exit 7"]}, "retry": {"limit": 0}}),
    );
    s.exits(1, "run greet --tier quick")
        .has("exited 7")
        .has("fails on the base commit too");
    assert_eq!(s.read(ISSUE_PATH), ISSUE);
    s.exits(2, "merge greet");
}

fn halts_at_once(step: Step, reply: &str, words: &str, calls: usize) {
    let s = Sandbox::new();
    s.model.plays(step, [say(reply)]);
    s.exits(1, "run greet --tier quick").has(words);
    assert_eq!(s.model.calls_of(step).len(), calls);
    assert_eq!(s.json("status greet")["status"], "needs-human");
}

cases! { halts_at_once:
    a_faulty_plan(Verify, "No stage greets.\nVERDICT: FAIL [plan]", "diablo plan greet", 1);
    a_blocked_worker(Work, "BLOCKED: the criteria clash", "the criteria clash", 1);
    no_verdict_twice(Verify, "I would say VERDICT: PASS here.", "could not be read", 2);
    a_short_checklist_twice(Final, "- [x] AC-001: `README.md`\nVERDICT: PASS", "omits AC-002", 2);
    no_plan_twice(Plan, "I have thought about it.", "No plan was written", 2);
}

#[test]
fn a_branch_that_equals_its_base_is_not_done() {
    let s = Sandbox::new();
    s.model.plays(Work, [say("It was there already.")]);
    s.exits(1, "run greet --tier quick").has("same as its base");
}

#[test]
fn a_criterion_added_during_the_run_is_kept_and_not_called_done() {
    let s = Sandbox::new();
    s.model.plays(
        Work,
        [bash(format!(
            "touch new; echo '- [ ] AC-003: More' >> $RIG/repo/{ISSUE_PATH}"
        ))],
    );
    s.exits(1, "run greet --tier quick").has("criteria changed");
    assert_eq!(s.states(), ["attested", "attested", "open"]);
}

#[test]
fn proof_goes_stale_and_verify_and_accept_renew_it() {
    let s = Sandbox::new();
    s.model
        .plays(Final, [checklist(&["greet-1.txt", "ghost/none.rs"])]);
    s.exits(1, "run greet --tier quick");
    assert_eq!(s.states(), ["attested", "missing"]);
    s.exits(0, "accept greet AC-002 --note 'I read it'");
    s.exits(0, "verify greet")
        .has("accepted by a person: I read it");

    s.sh("cd .worktrees/greet; echo bye > greet-1.txt; git commit -qam 'By hand'");
    assert_eq!(s.states(), ["stale", "accepted"]);
    s.exits(2, "merge greet").has("AC-001");
    s.exits(0, "verify greet");
    s.write(ISSUE_PATH, ISSUE.replace("is kept", "is longer"));
    assert_eq!(s.states(), ["attested", "stale"]);
}

#[test]
fn a_cost_limit_stops_a_step_and_leaves_the_run_resumable() {
    let s = Sandbox::with_real_pi_as("worker");
    s.configure(json!({"limits": {"maxCostUsd": 0.04}}));
    let never_ends = Reply {
        delay: std::time::Duration::from_secs(600),
        ..bash("touch built")
    };
    s.model.plays(Work, [never_ends, bash("touch built")]);
    s.exits(1, "run greet --tier quick")
        .has("limits.maxCostUsd");
    assert!(
        s.model.calls_of(Work)[0].ended.is_none(),
        "the Worker was stopped in the middle"
    );
    s.configure(json!({"limits": {"maxCostUsd": 5}, "defaults": {"model": "unpriced"}}));
    s.exits(0, "run greet").has("cannot hold").has("unknown");
    assert_eq!(s.model.calls_of(Plan).len(), 1);
}

#[test]
fn the_demo_needs_no_agent_and_no_identity() {
    let mut s = Sandbox::new();
    s.set("DIABLO_PI_BIN", "/nowhere");
    s.sh("rm ~/.gitconfig");
    s.exits(0, "demo ../demo")
        .has("scripted")
        .has("AC-002 caught none")
        .has("got -hello-world-")
        .has("fixed")
        .has("Done: 2 measured, 1 judged by a model");
    s.read("../demo/.worktrees/tidy-slugs/tests/test_punctuation.sh")
        .has("= hello-world");
    assert!(s.model.calls().is_empty());
    s.exits(2, "demo ../demo").has("in use");
}

#[test]
fn a_missing_or_old_pi_gets_the_install_command() {
    let mut s = Sandbox::new();
    s.set("DIABLO_PI_BIN", s.folder.join("pi").display());
    s.exits(2, "run greet")
        .has("npm install -g @earendil-works/pi-coding-agent");
    s.write_script("../pi", "echo 0.73.1");
    s.exits(2, "run greet").has("0.73.1 is too old");
    assert!(!s.exists(".diablo"));
}
