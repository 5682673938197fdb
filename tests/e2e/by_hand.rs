//! What a person does to the worktree, the branch and the issue between runs.

use diablo_rig::Step::*;
use diablo_rig::*;
use rustix::process::Signal;
use serde_json::json;

const RUN: &str = "run greet --tier quick";
const PLAN: &str = ".worktrees/greet/.plans/greet-plan.md";

fn half_done(operation: &str, words: &str) {
    let s = Sandbox::new();
    s.exits(0, RUN);
    s.sh("echo other > greet-1.txt; git add greet-1.txt; git commit -qm other");
    s.exits(1, "merge greet")
        .has("conflicts")
        .lacks("Next: diablo merge");
    s.sh(&format!("cd .worktrees/greet; ! git {operation} main"));
    s.exits(2, "verify greet").has(words);
    s.sh(&format!(
        "cd .worktrees/greet; echo both > greet-1.txt; git add -A; GIT_EDITOR=true git {operation} --continue"
    ));
    s.exits(0, "verify greet");
    s.exits(0, "merge greet");
    assert_eq!(s.read("greet-1.txt"), "both\n");
}

cases! { half_done:
    a_merge_with_conflicts_is_not_committed("merge", "not resolved");
    a_rebase_is_not_thrown_away("rebase", "not finished");
}

fn mends_the_verify_script(how: &str) {
    let s = Sandbox::new();
    s.write("check.sh", "false\n");
    s.configure(json!({"verify": {"commands": ["sh check.sh"]}, "retry": {"limit": 0}}));
    s.model.plays(
        Work,
        [
            bash("touch half").then("BLOCKED: check.sh is broken"),
            bash("touch whole"),
        ],
    );
    s.exits(1, RUN);
    s.sh(how);
    s.exits(0, "run greet --note 'It is mended.'")
        .lacks("undone");
    s.built().has("half").has("whole");
}

cases! { mends_the_verify_script:
    a_fix_on_the_target_is_not_blamed_on_the_worker("echo true > check.sh; git commit -qam fix; git -C .worktrees/greet merge -q main");
    a_fix_on_the_branch_is_not_blamed_on_the_worker("cd .worktrees/greet; echo true > check.sh; git commit -qm fix check.sh");
}

#[test]
fn a_worker_may_merge_the_target() {
    let s = Sandbox::new();
    s.exits(0, RUN);
    s.configure(json!({"retry": {"limit": 0}}));
    s.model.plays(Work, [bash("git merge -q --no-edit main")]);
    s.exits(0, "run greet --note 'Merge main.'");
    s.sh("git merge-base --is-ancestor main diablo/greet");
}

#[test]
fn a_commit_made_the_morning_after_a_crash_is_kept() {
    let s = Sandbox::new();
    s.model.plays(
        Verify,
        [bash("touch $RIG/judging; sleep 600"), say("VERDICT: PASS")],
    );
    let mut run = s.start(RUN);
    s.reached("judging");
    s.signal(run.id(), Signal::KILL);
    run.wait().unwrap();
    s.sh("touch -t 202001010000 .diablo/greet/live.json; cd .worktrees/greet; touch mine; git add mine; git commit -qm mine");
    s.exits(0, RUN);
    s.built().has("mine");
}

#[test]
fn merged_means_that_the_target_has_the_work() {
    let s = Sandbox::new();
    s.exits(0, RUN);
    s.exits(0, "merge greet");
    s.sh("git reset -q --hard HEAD~1");
    assert_eq!(s.json("status greet")["merged"], false);
    s.exits(0, "merge greet");
    assert!(s.exists("greet-1.txt"));

    s.write(ISSUE_PATH, format!("{ISSUE}- [ ] AC-003: It waves\n"));
    s.exits(2, RUN).has("new issue");
}

#[test]
fn a_branch_reset_to_its_base_is_not_merged() {
    let s = Sandbox::new();
    s.exits(0, RUN);
    s.sh("git -C .worktrees/greet reset -q --hard main");
    assert_eq!(s.json("status greet")["merged"], false);
}

#[test]
fn a_criterion_added_later_is_not_accepted_over_its_check() {
    let s = Sandbox::new();
    s.exits(0, RUN);
    s.write(
        ISSUE_PATH,
        format!("{ISSUE}- [ ] AC-003: It waves\n  - check: `false`\n"),
    );
    s.exits(2, "accept greet AC-003").has("diablo verify greet");
}

#[test]
fn the_plans_check_does_not_measure_a_reworded_criterion() {
    let s = Sandbox::new();
    s.model.plays(
        Plan,
        [writes_plan(
            &(plan(&["Greet"]) + "\n## Checks\n\n- AC-001: `test -f greet-1.txt`\n"),
        )],
    );
    s.exits(0, RUN);
    assert_eq!(s.states(), ["measured", "attested"]);
    s.write(ISSUE_PATH, ISSUE.replace("hello", "bonjour"));
    s.exits(0, "verify greet");
    assert_eq!(s.states(), ["attested", "attested"]);
}

#[test]
fn clean_spares_a_draft() {
    let s = Sandbox::new();
    s.exits(3, "plan greet");
    s.exits(2, "clean greet").has("--force");
    assert!(s.exists(PLAN));
}
