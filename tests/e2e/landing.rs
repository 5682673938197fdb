//! Reviewing a branch, bringing it up to date, and landing it.

use diablo_rig::Step::*;
use diablo_rig::*;
use rustix::process::Signal;
use serde_json::json;

fn done() -> Sandbox {
    let s = Sandbox::new();
    s.exits(0, "run greet --tier quick");
    s.sh("git commit -qam Ticks");
    s
}

fn commit(s: &Sandbox, path: &str, text: &str) {
    s.write(path, text);
    s.sh(&format!("git add {path}; git commit -qm 'Their {path}'"));
}

fn is_blocked(s: &Sandbox) -> bool {
    s.write(".scratch/wave.md", format!("{ISSUE}\nBlocked by: greet\n"));
    s.json("run --all --dry-run")["held"].get("wave").is_some()
}

#[test]
fn comments_go_to_the_worker_once_and_the_review_diff_leaves_the_target_out() {
    let s = done();
    s.exits(2, "comment greet greet-1.txt:2 Louder")
        .has("1 to 1");
    s.exits(2, "comment greet ../../README.md:1 Louder");
    s.exits(0, "comment greet greet-1.txt:1 Louder");
    s.exits(0, "comment greet .worktrees/greet/README.md:1 Unmeant");
    s.exits(0, "comment greet --drop 2");

    s.exits(0, "run greet");
    commit(&s, "theirs.txt", "theirs\n");
    s.exits(0, "update greet");

    s.model
        .last_prompt(Work)
        .has("greet-1.txt:1")
        .has("Louder")
        .lacks("Unmeant");
    s.exits(0, "comment greet --list").has("no comments");
    s.exits(0, "diff greet --since-review")
        .has("greet-final.txt")
        .lacks("greet-1.txt")
        .lacks("theirs");
    s.exits(0, "diff greet --stage 1")
        .has("greet-1.txt")
        .lacks("greet-final.txt");
    s.exits(2, "diff greet --stage 2");
}

#[test]
fn a_resolution_keeps_the_targets_changes_and_no_marker() {
    let s = done();
    commit(&s, "greet-1.txt", "bonjour\n");
    commit(&s, "diablo.config.json", "{\"retry\": {\"limit\": 1}}");
    s.model.plays(
        Work,
        [
            say("Done."),
            bash("git reset -q --hard; printf 'hello\\nbonjour\\n' > greet-1.txt"),
        ],
    );

    assert_eq!(s.json("status greet")["conflicts"], json!(["greet-1.txt"]));
    s.exits(1, "merge greet").has("update greet --resolve");
    s.exits(1, "update greet").has("greet-1.txt");
    s.exits(0, "update greet --resolve").has("markers are left");
    s.exits(0, "merge greet");

    s.model.last_prompt(Work).has("Their greet-1.txt");
    assert_eq!(s.read("greet-1.txt"), "hello\nbonjour\n");
    s.read("diablo.config.json").has("limit");
}

fn a_dropped_commit_stays_dropped(conflicting: bool) {
    let s = Sandbox::new();
    commit(&s, "secret.txt", "by mistake");
    s.exits(0, "run greet --tier quick");
    s.sh("git reset -q --hard HEAD~");
    if conflicting {
        commit(&s, "greet-1.txt", "bonjour\n");
    }

    s.exits(1, "merge greet").has("diablo update greet");
    s.model.plays(Work, [bash("echo both > greet-1.txt")]);
    s.exits(0, "update greet --resolve");
    s.exits(0, "merge greet");

    s.sh("git log --name-only main")
        .has("greet-1.txt")
        .lacks("secret");
}

cases! { a_dropped_commit_stays_dropped:
    dropped(false);
    dropped_and_conflicting(true);
}

#[test]
fn a_squash_has_the_template_the_proof_and_what_is_unjudged() {
    let s = done();
    s.configure(
        json!({"integration": {"strategy": "squash", "commitMessage": "SHOP-1 {title} ({issue})"}}),
    );
    s.sh("cd .worktrees/greet; touch late; git add late; git commit -qm 'A late one'");

    s.exits(0, "merge greet").has("Unjudged").has("A late one");

    s.sh("git log -1 --format='%B parents %p.'")
        .has("SHOP-1 Greet (greet)\n")
        .has("AC-001 (attested)")
        .has("A late one");
    assert!(!is_blocked(&s));
    s.exits(0, "clean greet");
}

#[test]
fn hooks_in_an_ignored_folder_run_and_a_refused_message_costs_no_retry() {
    let s = Sandbox::new();
    s.write_script(".husky/_/commit-msg", "grep -q ^SHOP \"$1\"");
    s.write(".husky/_/.gitignore", "*");
    s.sh("git config core.hooksPath .husky/_");

    s.exits(1, "run greet --direct")
        .has("integration.commitMessage");
    s.configure(json!({"integration": {"commitMessage": "SHOP {summary}"}}));
    s.exits(0, "run greet");
    s.exits(0, "merge greet");

    assert_eq!(s.model.steps(), [Work, Final]);
}

fn unblocks_nothing(undo: &str) {
    let s = done();
    s.exits(0, "merge greet");
    s.exits(0, "clean greet");
    assert!(!is_blocked(&s));

    s.sh(undo);

    assert!(is_blocked(&s));
}

cases! { unblocks_nothing:
    a_reverted_merge("git revert --no-edit -m 1 HEAD");
    a_reverted_merge_whose_file_is_written_anew("git revert --no-edit -m 1 HEAD; echo x > greet-1.txt; git add greet-1.txt; git commit -qm Anew");
    a_reverted_merge_in_a_fresh_clone("git revert --no-edit -m 1 HEAD; rm -r .diablo");
    a_merge_that_was_reset_away("git reset -q --hard HEAD~");
}

#[test]
fn one_cherry_picked_stage_unblocks_nothing() {
    let s = Sandbox::new();
    s.model.plays(Plan, [writes_plan(&plan(&["One", "Two"]))]);
    s.model
        .plays(Verify, [say("VERDICT: PASS"), say("VERDICT: FAIL [plan]")]);
    s.exits(1, "run greet");

    s.sh("git cherry-pick diablo/greet~");

    assert!(is_blocked(&s));
    s.sh("rm -r .diablo");
    assert!(is_blocked(&s));
}

fn survives_a_kill_at_every_effect(command: &str, sample: usize, prepare: fn(&Sandbox)) {
    let mut s = done();
    prepare(&s);
    s.sh("cp -a . ../pristine");
    let result = |s: &Sandbox| {
        let status = s.json("status greet");
        let git = s.sh("git ls-tree -r main; git ls-tree -r diablo/greet || true; git status --short; ls .worktrees");
        (git, status["status"].clone(), status["merged"].clone())
    };
    s.exits(0, command);
    let expected = result(&s);

    let killed = (1..).step_by(stride(sample)).take_while(|point| {
        s.sh("find . -mindepth 1 -delete; cp -a ../pristine/. .");
        s.set("DIABLO_CRASH_AT", point);
        let was_killed = s.diablo(command, "").0.is_none();
        s.env.remove("DIABLO_CRASH_AT");
        s.leaves_no_process();

        s.exits(0, command);
        assert_eq!(result(&s), expected, "after a kill at {point}");
        was_killed
    });
    assert!(killed.count() > 1);
}

cases! { survives_a_kill_at_every_effect:
    killing_merge("merge greet", 3, |_| {});
    killing_squash("merge greet --squash", 3, |_| {});
    killing_update("update greet", 7, |s| commit(s, "theirs.txt", "theirs"));
    killing_a_resolution("update greet --resolve", 11, |s| {
        commit(s, "greet-1.txt", "bonjour\n");
        s.model.plays(Work, [bash("echo both > greet-1.txt")]);
    });
    killing_clean("clean greet", 3, |s| drop(s.exits(0, "merge greet")));
}

#[test]
fn a_landing_that_is_killed_between_two_files_is_finished() {
    let s = Sandbox::new();
    s.write(".gitattributes", "z.txt filter=slow\n");
    s.configure(json!({}));
    s.model.plays(
        Work,
        [bash(
            "echo more >> README.md; echo a > a.txt; echo z > z.txt",
        )],
    );
    s.exits(0, "run greet --direct");
    s.write_script(
        "../slow",
        "case $PWD in $RIG/repo) test -f $RIG/go || { touch $RIG/landing; sleep 500; };; esac; cat",
    );
    s.sh("git config filter.slow.smudge $RIG/slow; echo mine > mine.txt");

    let mut merge = s.start("merge greet");
    s.reached("landing");
    // Git goes first. It would go on without its filter, and the system wakes it once its keeper is gone.
    let mut processes = s.processes();
    processes.sort_by_key(|(_, command)| !command.split(' ').next().unwrap().ends_with("git"));
    for signal in [Signal::STOP, Signal::KILL] {
        processes
            .iter()
            .for_each(|(process, _)| s.signal(*process, signal));
    }
    merge.wait().unwrap();
    assert!(s.exists("a.txt") && !s.exists("z.txt"));
    s.write("../go", "");
    s.exits(0, "merge greet");

    assert_eq!(
        s.sh("cat a.txt z.txt; git status --short -- ':!.scratch'"),
        "a\nz\n?? mine.txt"
    );
}

#[test]
fn a_run_restores_the_log_that_git_clean_took() {
    let s = Sandbox::new();
    s.model
        .plays(Work, [bash("touch hello; git -C $RIG/repo clean -qfdx")]);

    s.exits(0, "run greet --tier quick");

    assert_eq!(s.json("status greet")["status"], "done");
    assert_eq!(s.events("plan-frozen").len(), 1);
}

#[test]
fn a_linked_plans_folder_is_not_written_through() {
    let s = Sandbox::new();
    s.model.plays(Work, [bash("touch hello; mkdir $RIG/outside; touch $RIG/outside/.gitignore; rm -r .plans; ln -s $RIG/outside .plans"), say("Done.")]);

    s.diablo("run greet --tier quick", "");

    assert_eq!(s.sh("ls $RIG/outside"), "");
}

#[test]
fn a_verify_with_no_verdict_keeps_done() {
    let s = done();
    s.model.plays(Final, [say("Bad key").status(401)]);

    s.exits(1, "verify greet").has("Bad key").has("still done");

    s.exits(0, "merge greet");
}

#[test]
fn a_renamed_target_a_moved_repository_and_a_stale_lock_each_name_a_way_on() {
    let mut s = done();
    s.sh("git branch -m main trunk; mv $RIG/repo $RIG/moved");
    s.root = s.folder.join("moved");

    s.exits(1, "merge greet").has("integration.targetBranch");
    s.configure(json!({"integration": {"targetBranch": "trunk"}}));
    s.sh("touch .git/index.lock");
    s.exits(1, "merge greet").has("remove").has("index.lock");
    s.sh("rm .git/index.lock");
    s.exits(0, "merge greet");
    s.exits(0, "clean greet");
}

#[test]
fn run_all_holds_back_an_issue_with_errors() {
    let s = Sandbox::new();
    s.write(ISSUE_PATH, ISSUE.replace("AC-002", "AC-001"));

    s.json("run --all --dry-run")["held"]["greet"]
        .to_string()
        .has("ac-duplicate-id");
}

#[test]
fn a_commit_that_was_taken_in_by_hand_and_then_dropped_does_not_come_back() {
    let s = done();
    commit(&s, "secret.txt", "");
    s.sh("git -C .worktrees/greet merge -q --no-edit main; diablo verify greet; git reset -q --hard HEAD~");

    s.exits(1, "merge greet").has("has dropped");

    s.sh("diablo update greet; diablo merge greet");
    assert!(s.exists("greet-1.txt") && !s.exists("secret.txt"));
}

#[test]
fn a_revert_is_seen_in_a_file_that_the_target_had_changed_too() {
    let s = Sandbox::new();
    commit(&s, "app.txt", "a\n\n\n\n\nb\n");
    s.model.plays(Work, [bash("perl -pi -e s/a/ours/ app.txt")]);
    s.model
        .plays(Final, [checklist(&["README.md", "README.md"])]);
    s.exits(0, "run greet");
    s.sh("perl -pi -e s/b/theirs/ app.txt; git commit -qam Theirs; diablo merge greet");

    s.sh("git revert -n -m 1 HEAD; git commit -qm 'Take it out'");

    assert!(is_blocked(&s));
    assert_eq!(s.json("status greet")["merged"], false);
}

fn lands_a_commit_made_after_the_merge(merge: &str) {
    let s = done();
    s.exits(0, merge);
    s.sh("cd .worktrees/greet; touch late; git add late; git commit -qm Late");

    s.exits(0, merge).has("Unjudged");

    assert!(s.exists("late"));
    s.exits(0, "clean greet");
}

cases! { lands_a_commit_made_after_the_merge:
    a_commit_after_a_merge("merge greet");
    a_commit_after_a_squash("merge greet --squash");
}

#[test]
fn the_last_stage_alone_unblocks_nothing_in_a_clone() {
    let s = Sandbox::new();
    s.model
        .plays(Plan, [writes_plan(&plan(&["One", "Nothing", "Three"]))]);
    s.model.plays(
        Work,
        [bash("touch greet-1.txt"), say("Done."), bash("touch three")],
    );
    s.exits(0, "run greet");
    s.sh("git cherry-pick diablo/greet; rm -r .diablo");
    assert!(is_blocked(&s));

    s.sh("git reset -q --hard HEAD~; git merge -q --ff-only diablo/greet");
    assert!(!is_blocked(&s));
}

#[test]
fn a_run_in_a_copy_of_the_repository_leaves_the_original_alone() {
    let mut s = done();
    let original =
        "git -C $RIG/repo log --oneline diablo/greet; git -C $RIG/repo/.worktrees/greet status -s";
    let before = s.sh(&format!("cp -a . ../copy; {original}"));
    s.root = s.folder.join("copy");
    s.model.plays(Work, [bash("touch more")]);

    s.exits(0, "run greet --note More");

    s.built().has("more");
    s.exits(0, "clean greet --force");
    assert_eq!(s.sh(original), before);
}

#[test]
fn work_that_the_target_held_for_a_while_stays_the_branchs_own() {
    let s = Sandbox::new();
    s.exits(0, "run greet");
    s.sh("git merge -q --ff-only diablo/greet; cd .worktrees/greet; touch fix; git add fix; git commit -qm Fix");
    s.sh("diablo verify greet; git reset -q --keep HEAD~; diablo update greet");

    s.built().has("greet-1.txt").has("fix");
}

#[test]
fn a_comment_made_during_the_run_holds_auto_merge_back() {
    let s = Sandbox::new();
    s.configure(json!({"integration": {"autoMerge": true}}));
    let waits = "touch hello $RIG/working; until test -f $RIG/go; do sleep 0.1; done";
    s.model.plays(Work, [bash(waits), bash("touch louder")]);
    let mut run = s.start("run greet --direct");
    s.reached("working");

    s.exits(0, "comment greet README.md:1 Louder");
    s.write("../go", "");

    assert!(run.wait().unwrap().success() && !s.exists("hello"));
    assert!(
        json!(s.events("warning"))
            .to_string()
            .contains("is not merged")
    );
    s.exits(0, "run greet");
    assert!(s.exists("hello") && s.exists("louder"));
}
