//! The commands are tried on the base first, and a fault that is not the Worker's costs no Worker.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

use crate::fresh_checkout::{one_try, verify};

fn cannot_start(command: &str, program: &str) {
    let s = Sandbox::new();
    s.write(".gitignore", "tools/\n");
    s.write_script("tools/test", "");
    one_try(&s, verify(command), "");

    s.exits(1, "run greet")
        .has(&format!("a fresh checkout has no `{program}`"));
    s.exits(1, "doctor").has(program);
    assert!(s.model.calls().is_empty());
}

cases! { cannot_start:
    a_mistyped_program("pytset -q | cat", "pytset");
    a_later_program("cd . && pytset", "pytset");
    a_program_that_git_ignores("tools/test", "tools/test");
}

#[test]
fn a_script_that_the_work_adds_may_be_missing_and_a_red_base_is_told() {
    let s = Sandbox::new();
    one_try(
        &s,
        verify("./run-tests"),
        "echo true > run-tests; chmod +x run-tests",
    );

    s.exits(0, "doctor").has("In a fresh checkout of main");
    s.exits(0, "run greet")
        .has("Before any work, on the base commit");
    for call in s.model.calls() {
        call.text.has("<failed-before-any-work>");
    }
}

#[test]
fn the_base_is_measured_once_for_each_commit_and_config() {
    let s = Sandbox::new();
    s.write(".scratch/twin.md", ISSUE);
    let command = "test -f greet-1.txt || echo once >> $RIG/base";
    one_try(&s, verify(command), "");
    for arguments in ["run greet", "verify greet", "run twin"] {
        s.exits(0, arguments);
    }
    assert_eq!(s.read("../base"), "once\n");

    one_try(&s, verify(&format!("{command} # another")), "");
    s.exits(0, "verify greet");
    assert_eq!(s.read("../base"), "once\nonce\n");
}

#[test]
fn a_slow_base_holds_up_the_worker_and_not_the_architect() {
    let s = Sandbox::new();
    let slow = "until test -f $DIABLO_ROOT/.diablo/greet/frozen-plan.md; do \
                sleep 0.1; done; sleep 0.5; touch $RIG/ended";
    one_try(&s, verify(slow), "test -f $RIG/ended; touch after");

    s.exits(0, "run greet");
    s.built().has("after");
}

#[test]
fn a_fault_of_the_environment_uses_no_retry_and_no_second_worker() {
    let s = Sandbox::new();
    s.configure(verify("test -f $RIG/database"));
    s.model.plays(
        Verify,
        [
            say("The database is down.\nVERDICT: FAIL [environment]"),
            say("VERDICT: PASS"),
        ],
    );
    s.exits(1, "run greet --tier quick")
        .has("environment at fault")
        .has("database is down");
    assert_eq!(
        s.json("report greet")["stages"][1]["verdicts"],
        json!(["fail-environment"])
    );

    s.write("../database", "");
    s.exits(0, "run greet");
    assert_eq!(s.model.steps(), [Plan, Work, Verify, Verify, Final]);
    s.model.last_prompt(Final).lacks("<failed-before-any-work>");
}

fn after_a_changed_config(command: &str, steps: &[Step]) {
    let s = Sandbox::new();
    one_try(&s, verify("test -f gerte-1.txt"), "");
    s.exits(1, "run greet");

    one_try(&s, verify(command), "touch more");
    s.exits(0, "run greet");
    assert_eq!(s.model.steps()[3..], *steps);
}

cases! { after_a_changed_config:
    no_worker_is_called_if_all_passes("test -f greet-1.txt", &[Verify, Final]);
    a_worker_is_called_if_it_still_fails("test -f more", &[Work, Verify, Final]);
}
