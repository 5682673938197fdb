//! Repositories as people have them.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

const RUN: &str = "run greet --tier quick";

fn runs_and_merges(s: &Sandbox) {
    s.exits(0, RUN);
    s.exits(0, "merge greet");
    s.exits(0, "clean greet");
    assert_eq!(s.sh("git show refs/heads/main:greet-1.txt"), "hello");
}

fn made_by(name: &str, init_flags: &str) {
    runs_and_merges(&Sandbox::with(name, init_flags));
}

cases! { made_by:
    reftable("repo", "--ref-format=reftable");
    sha_256("repo", "--object-format=sha256");
    a_separate_git_folder("repo", "--separate-git-dir=../store");
    odd_characters_in_the_path("it's a [répo] $HOME *", "");
}

fn works_after(setup: &str, check: &str) {
    let s = Sandbox::new();
    s.sh(setup);
    runs_and_merges(&s);
    s.sh(check);
}

const SUBMODULE: &str = "git init -q ../lib; echo 1 > ../lib/f; git -C ../lib add f; git -C ../lib commit -qm f
    git -c protocol.file.allow=always submodule add -q $RIG/lib lib
    echo '{\"verify\": {\"commands\": [\"test -f lib/f\"]}}' > diablo.config.json; git commit -qam lib";

cases! { works_after:
    a_dirty_checkout("echo mine >> README.md; touch untracked", "grep mine README.md; test -f untracked; test -z \"$(git stash list)\"");
    another_branch_checked_out("git switch -qc other", "test $(git branch --show-current) = other; test ! -f greet-1.txt");
    a_detached_head("git switch -q --detach", "test -z \"$(git branch --show-current)\"");
    a_conflict_on_another_branch(
        "git switch -qc a; echo a > f; git add f; git commit -qm a; git switch -qc b main; echo b > f; git add f; git commit -qm b; ! git merge a",
        "test -f .git/MERGE_HEAD; grep '<<<' f",
    );
    a_sparse_checkout("mkdir far; touch far/f; git add far; git commit -qm far; git sparse-checkout set .scratch", "git cat-file -e main:far/f; test ! -e far");
    a_shallow_clone("git commit -q --allow-empty -m 2; git clone -q --depth 1 file://$PWD ../c; rm -rf .git; mv ../c/.git .", "test -f .git/shallow");
    a_submodule(SUBMODULE, "test -f lib/f");
    a_clean_filter(
        "git config filter.keep.clean 'tee -a $RIG/filtered'; echo '*.txt filter=keep' > .gitattributes; git add -A; git commit -qm filter",
        "grep hello ../filtered",
    );
    a_hook_that_rewrites(
        "printf '#!/bin/sh\\necho tidy > tidied; git add tidied' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        "test -f tidied",
    );
    signing(
        r#"printf '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo SIGNED' > ../sign; chmod +x ../sign
        git config gpg.program $RIG/sign; git config commit.gpgsign true"#,
        "git cat-file commit main^2 | grep SIGNED; git cat-file commit main | grep SIGNED",
    );
    settings_that_change_gits_output(
        "for pair in 'color.ui always' 'diff.noprefix true' 'diff.external false' 'status.showUntrackedFiles no' 'merge.ff only' 'core.autocrlf true'; do git config $pair; done",
        "git rev-parse main^2",
    );
    a_tag_named_like_the_target("git tag main; git commit -q --allow-empty -m later", "git log --format=%s refs/heads/main^2 | grep later");
}

fn is_refused_after(setup: &str, words: &str) {
    let s = Sandbox::new();
    s.sh(setup);
    s.exits(2, RUN).has(words);
    assert!(s.model.calls().is_empty() && !s.exists(".diablo"));
}

cases! { is_refused_after:
    no_commits("rm -rf .git; git init -q", "no commits");
    no_identity("rm ~/.gitconfig; git config user.useConfigOnly true", "git config --global user.name");
    no_repository("rm -rf .git", "git init");
}

#[test]
fn started_inside_a_linked_worktree() {
    let mut s = Sandbox::new();
    s.sh("git worktree add -q ../linked");
    s.root = s.folder.join("linked/.scratch");
    runs_and_merges(&s);
    assert!(s.folder.join("repo/greet-1.txt").exists());
}

#[test]
fn a_rejecting_hook_is_feedback_and_failed_signing_is_a_halt() {
    let s = Sandbox::new();
    s.write_script(
        ".git/hooks/pre-commit",
        "test -f licence || { echo Add a licence; exit 1; }",
    );
    s.sh("git config gpg.program false; git config commit.gpgsign true");
    s.model
        .plays(Work, [bash("touch code"), bash("touch licence")]);
    s.exits(1, RUN).has("gpg");
    s.model.last_prompt(Work).has("Add a licence");
    s.sh("git config commit.gpgsign false");
    s.exits(0, RUN);
    assert_eq!(s.model.calls_of(Work).len(), 2);
}

fn resumes_after(damage: &str) {
    let s = Sandbox::new();
    s.model.plays(
        Final,
        [
            say("No key").status(401),
            checklist(&["greet-1.txt", "README.md"]),
        ],
    );
    s.exits(1, RUN);
    s.sh(damage);
    s.exits(0, RUN);
    assert_eq!(s.model.steps(), [Plan, Work, Verify, Final, Final]);
}

cases! { resumes_after:
    a_deleted_worktree("rm -rf .worktrees");
    a_deleted_branch("git worktree remove --force .worktrees/greet; git branch -D diablo/greet");
    a_stale_index_lock("touch .git/worktrees/greet/index.lock");
}

fn worker_does(script: &str) {
    let s = Sandbox::new();
    s.model
        .plays(Work, [bash(format!("echo hello > greet-1.txt; {script}"))]);
    runs_and_merges(&s);
}

cases! { worker_does:
    a_worker_that_commits("git add -A; git commit -qm mine");
    a_worker_that_leaves_the_branch("git switch -qc elsewhere; git add -A; git commit -qm mine");
    a_worker_that_writes_odd_names(r"touch -- -rf ':(glob)*' 'two words' $'new\nline'");
}

fn merge_after(target_moves: &str, code: i32, words: &str) {
    let s = Sandbox::new();
    s.configure(
        json!({"verify": {"commands": ["! test -f poison"]}, "integration": {"autoMerge": true}}),
    );
    s.model.plays(
        Work,
        [bash(format!(
            "echo hello > greet-1.txt; cd $RIG/repo; {target_moves}; git rev-parse main > ../before"
        ))],
    );
    s.exits(code, RUN).has(words);
    assert_eq!(s.json("status greet")["status"], "done");
    assert_eq!(
        s.sh(if code == 0 {
            "git rev-parse main^"
        } else {
            "git rev-parse main"
        }),
        s.read("../before").trim()
    );
}

cases! { merge_after:
    a_target_that_moves("touch other; git add other; git commit -qm other", 0, "Merged");
    a_target_that_breaks_the_commands("touch poison; git add poison; git commit -qm poison", 1, "On the merged tree");
    a_target_that_conflicts("echo bye > greet-1.txt; git add .; git commit -qm bye", 1, "conflicts with main in greet-1.txt");
    a_file_of_the_users_in_the_way("echo mine > greet-1.txt", 1, "greet-1.txt");
}

#[test]
fn clean_refuses_unmerged_work_and_knows_a_squash() {
    let s = Sandbox::new();
    s.exits(0, RUN);
    s.exits(2, "clean greet").has("not merged");
    s.sh(
        "git merge -q --squash diablo/greet; git commit -qm Squashed; touch .worktrees/greet/mine",
    );
    s.exits(2, "clean greet").has("not committed");
    s.sh("rm .worktrees/greet/mine");
    s.exits(0, "clean greet");
    assert_eq!(s.json("status greet")["merged"], true);
}

#[test]
fn a_repository_that_the_worker_makes_is_not_committed_as_a_pointer() {
    let s = Sandbox::new();
    let nested = "git init -q lib; touch lib/code; git -C lib add code; git -C lib commit -qm code";
    s.model.plays(Work, [bash(nested), bash("rm -rf lib/.git")]);
    s.exits(0, RUN);
    s.model
        .last_prompt(Work)
        .has("lib is a git repository of its own");
    s.built().has("lib/code");
}
