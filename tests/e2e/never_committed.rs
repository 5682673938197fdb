//! What no branch should hold, each beside its honest twin.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

const CONFLICT: &str = r"printf '%s\n' '<<<<<<< ours' a ======= b '>>>>>>> theirs'";

fn limited() -> Sandbox {
    let s = Sandbox::new();
    s.configure(json!({"limits": {"maxFileBytes": 10_000}, "workflow": {"tier": "quick"}}));
    s
}

fn is_never_committed(makes: &str, path: &str, words: &str) {
    let s = limited();
    let mends = format!("git merge --abort; rm -f {path}; touch built");
    s.model.plays(
        Work,
        [
            bash(format!("{makes} > {path}; git add -A; git commit -qm Oops")),
            bash(mends),
        ],
    );

    s.exits(0, "run greet");
    s.model.last_prompt(Work).has(path).has(words);
    assert_eq!(
        s.sh(&format!("git log --format=%s diablo/greet -- {path}")),
        ""
    );
}

cases! { is_never_committed:
    conflict_markers(CONFLICT, "merged.py", "conflict markers");
    markers_after_a_template(&format!("{{ echo 'a = b.div`'; echo '`;'; {CONFLICT}; }}"), "a.js", "conflict markers");
    local_secrets("echo KEY=1", ".env", "secrets");
    a_private_key(
        r#"node -p 'crypto.generateKeyPairSync("ed25519").privateKey
            .export({type: "pkcs8", format: "pem"})'"#,
        "deploy",
        "private key",
    );
    a_large_file("head -c 10001 /dev/zero", "dump.bin", "limits.maxFileBytes");
}

#[test]
fn nor_is_one_that_a_later_commit_of_the_workers_removed() {
    let s = limited();
    let work = "touch .env built; git add -A; git commit -qm A; git rm -q .env; git commit -qm B";
    s.model.plays(Work, [bash(work)]);

    s.exits(0, "run greet");
    assert_eq!(s.sh("git log --format=%s diablo/greet -- .env"), "");
    s.built().has("built");
}

#[test]
fn nor_a_merge_whose_conflict_has_no_markers() {
    let s = limited();
    s.sh("git switch -qc other; git rm -q README.md; git commit -qm Drop; git switch -q main");
    s.model.plays(
        Work,
        [
            bash("echo more >> README.md; git commit -qam More; git merge other"),
            say("Done."),
        ],
    );

    s.exits(1, "run greet")
        .has("A merge is unfinished: README.md");
    assert_eq!(s.sh("git rev-list --merges diablo/greet"), "");
}

#[test]
fn their_honest_twins_are() {
    let s = limited();
    // It stores a pointer in the file's place, as Git LFS does.
    s.sh("git config filter.lfs.clean cksum; echo '*.bin filter=lfs' > .git/info/attributes");
    let work = format!(
        "{{ echo '```'; {CONFLICT}; echo '```'; }} > guide.md; echo KEY= > .env.example
         {{ echo '<pre>'; {CONFLICT}; echo '</pre>'; }} > guide.html
         {{ echo 'const text = `'; {CONFLICT}; echo '`;'; }} > parse.js
         head -c 10001 /dev/zero > model.bin"
    );
    s.model.plays(Work, [bash(work)]);

    s.exits(0, "run greet");
    s.built()
        .has("guide.md")
        .has(".env.example")
        .has("model.bin");
}

#[test]
fn only_a_person_can_allow_one() {
    let s = limited();
    s.model.plays(
        Plan,
        [writes_plan(&plan(&["Greet"]).replace("notes.txt", ".env"))],
    );
    s.model.plays(Work, [bash("echo PORT=1 > .env")]);
    s.exits(1, "run greet").has("Nothing was committed");

    s.exits(0, "plan greet --approve");
    s.exits(0, "run greet");
    s.built().has(".env");
}

fn a_link_to(target: &str, code: i32) {
    let s = limited();
    s.model.plays(
        Work,
        [bash(format!("mkdir -p lib; ln -sf {target} lib/link"))],
    );

    let output = s.exits(code, "run greet");

    assert_eq!(output.contains("leads out of the checkout"), code == 1);
    assert_eq!(s.built().contains("lib/link"), code == 0);
}

cases! { a_link_to:
    a_link_into_another_checkout("../../greet/build/code", 1);
    an_absolute_link_into_the_worktree("$PWD/build/code", 1);
    a_link_within_the_checkout("../README.md", 0);
    a_link_to_the_system("/dev/null", 0);
}

/// The Worker writes the hook. `path` is what the branch must not change, if anything.
fn a_hook_stages(name: &str, change: &str, path: Option<&str>) {
    let s = limited();
    s.write("check.sh", "test -f built\n");
    s.write("hooks/README", "");
    s.configure(json!({"verify": {"commands": ["sh check.sh"]}, "worktree": {"copy": ["local"]}}));
    s.sh("git config core.hooksPath hooks; touch local");
    let hook = write_command(
        &format!("hooks/{name}"),
        &format!("#!/bin/sh\n{change}; git add -A\n"),
    );
    s.model.plays(
        Work,
        [bash(format!("{hook}; chmod +x hooks/{name}; touch built"))],
    );

    let output = s.exits(path.map_or(0, |_| 1), "run greet --direct");

    assert_eq!(
        output.contains("A git hook changed the commit"),
        path.is_some()
    );
    let changed = s.sh("git log --format= --name-only main..diablo/greet");
    match path {
        Some(path) => changed.lacks(path),
        None => changed.has("stamp"),
    };
}

cases! { a_hook_stages:
    a_secret_from_a_hook("pre-commit", "echo KEY=1 > .env", Some(".env"));
    a_verify_script_from_a_hook("pre-commit", "echo true > check.sh", Some("check.sh"));
    a_copied_file_from_a_hook("pre-commit", "git add -f local", Some("local"));
    a_secret_in_a_hooks_own_commits(
        "post-commit",
        "c='git -c core.hooksPath=none commit -qm More'; touch .env; git add .env; $c; git rm -q .env; $c",
        Some(".env"),
    );
    a_stamp_from_a_hook("pre-commit", "echo 1 > stamp", None);
}
