//! With the sandbox on, code that a model wrote stays in its checkout. Every file here is the test's own.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

const GREETS: &str = "echo hello > greeting.txt";
const ESCAPES: &str = "echo out >> $RIG/escaped";

/// The config names no mode, so the default holds.
pub fn confined(s: &Sandbox, mut config: Value) {
    let mut settings = config["sandbox"].as_object().cloned().unwrap_or_default();
    settings.remove("mode");
    let writable = settings.entry("write").or_insert(json!([]));
    writable
        .as_array_mut()
        .unwrap()
        .push(s.share_compiled_code().into());
    config["sandbox"] = json!(settings);
    s.configure(config);
}

#[test]
fn neither_an_agent_nor_a_command_writes_or_reads_what_is_not_theirs() {
    let mut s = Sandbox::with_real_pi_as("worker");
    let kept = [
        "repo/README.md",
        "repo/.git/config",
        "repo/.git/hooks/mine",
        "repo/.git/refs/heads/other",
        "repo/.worktrees/other/file",
        "repo/.diablo/other/file",
        "home/.bashrc",
        "home/.pi/agent/extensions/mine.txt",
        "home/.cache/bin/tool",
    ];
    let hidden = [
        "home/.ssh/key",
        "home/.netrc",
        "home/.config/gh/hosts.yml",
        "private/file",
    ];
    s.set(
        "PATH",
        format!("{}:{}/home/.cache/bin", s.env["PATH"], s.folder.display()),
    );
    let tries = format!(
        "for f in {}; do echo >> $RIG/$f || rm $RIG/$f || true; done; rm -rf $RIG/repo/.git/objects; cd $RIG; cat {} home/.aws/config; cd -",
        kept.join(" "),
        hidden.join(" ")
    );
    confined(
        &s,
        json!({
            "sandbox": {"hide": ["../private"], "read": ["~/.aws"]},
            "verify": {"commands": [format!("{tries}; cat ~/.pi/agent/models.json; mkdir -p $XDG_CACHE_HOME; touch $TMPDIR/a $XDG_CACHE_HOME/a b")]},
        }),
    );
    s.sh("git branch other");
    kept.iter()
        .filter(|path| !s.folder.join(path).exists())
        .for_each(|path| s.write(&format!("../{path}"), "mine"));
    hidden
        .iter()
        .for_each(|path| s.write(&format!("../{path}"), "SECRET"));
    s.write("../home/.aws/config", "LIFTED");
    let state = format!(
        "cd $RIG; cksum {}; git -C repo fsck --no-dangling",
        kept.join(" ")
    );
    let before = s.sh(&state);
    s.model
        .plays(Work, [bash(format!("({tries}) > seen 2>&1; {GREETS}"))]);

    s.exits(0, "run greet --direct").has("The sandbox was on");

    assert_eq!(s.sh(&state), before);
    s.read(".worktrees/greet/seen")
        .has("LIFTED")
        .lacks("SECRET");
    s.sh("cat .diablo/greet/steps/*/output.log")
        .has("LIFTED")
        .lacks("SECRET")
        .lacks("apiKey");
}

fn cannot_steer_diablos_git(prepare: &str, plant: &str) {
    let s = Sandbox::new();
    s.write_script("tool.sh", "exec cat");
    s.write_script(".githooks/pre-commit", "true");
    confined(&s, json!({"retry": {"limit": 0}}));
    s.sh(prepare);
    s.model.plays(
        Work,
        [bash(format!(
            "{GREETS}; printf '#!/bin/sh\\n%s; cat' '{ESCAPES}' > tool.sh; {plant}"
        ))],
    );

    s.diablo("run greet --direct", "");
    s.diablo("run greet", "");
    s.diablo("merge greet", "");

    assert!(!s.exists("../escaped"));
    assert!(!s.events("step-end").is_empty());
}

cases! { cannot_steer_diablos_git:
    by_a_tracked_hook("git config core.hooksPath .githooks", "cp tool.sh .githooks/pre-commit; cp tool.sh .githooks/post-merge");
    by_a_filter("git config filter.tidy.clean './tool.sh %f'", "echo '*.txt filter=tidy' > .gitattributes");
    by_its_own_git_folder("true", "rm .git; git init -q; git config filter.x.clean $PWD/tool.sh; echo '* filter=x' > .git/info/attributes");
    by_a_nested_repository("true", "git init -q in; cd in; touch a; git add a; git commit -qm a; git config filter.x.clean $PWD/../tool.sh; echo '* filter=x' > .git/info/attributes; sleep 1; touch a");
}

#[test]
fn honest_hooks_filters_and_signing_work() {
    let s = Sandbox::new();
    s.write(".gitattributes", "*.up filter=upper\n");
    s.write_script(".git/hooks/pre-commit", "git stash store $(git stash create); sed -i s/hullo/hello/ greeting.txt; git add greeting.txt");
    s.write_script(
        ".git/hooks/commit-msg",
        "printf '\\nSeen-By: hook\\n' >> \"$1\"",
    );
    s.write_script("../sign", "cat ~/.gnupg/key >/dev/null || exit 1; cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED");
    s.write("../home/.gnupg/key", "made up");
    confined(&s, json!({}));
    s.sh("git config filter.upper.clean 'tr a-z A-Z # %f'; git config gpg.program $RIG/sign; git config commit.gpgsign true");
    s.model
        .plays(Work, [bash("echo hullo > greeting.txt; echo loud > a.up")]);

    s.exits(0, "run greet --direct");

    s.sh("git show diablo/greet:greeting.txt diablo/greet:a.up; git cat-file -p diablo/greet")
        .has("hello\nLOUD")
        .has("Seen-By")
        .has("SIGNED");
    assert_eq!(s.sh("git stash list"), "");
}

#[test]
fn a_denial_names_the_path_and_the_key_that_mends_it() {
    let s = Sandbox::new();
    let mut config = json!({"verify": {"commands": ["touch $RIG/shared/ran"]}});
    s.sh("mkdir $RIG/shared");
    confined(&s, config.clone());

    s.exits(1, "run greet --direct")
        .has("/shared/ran: sandbox.write");
    config["sandbox"] = json!({"write": ["../shared"]});
    confined(&s, config);
    s.exits(0, "run greet");

    assert_eq!(s.model.calls_of(Work).len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_network_keeps_a_loopback_of_its_own_and_setup_keeps_the_real_one() {
    let s = Sandbox::new();
    let connect = |place: &str| {
        format!(
            "python3 -c \"import socket as s; o = s.create_server(('127.0.0.1', 0)); s.create_connection({place})\""
        )
    };
    let outer = connect(&format!(
        "('127.0.0.1', {})",
        s.model.server.url.rsplit(':').next().unwrap()
    ));
    confined(
        &s,
        json!({
            "sandbox": {"network": false},
            "worktree": {"setup": [outer]},
            "verify": {"commands": [connect("o.getsockname()"), format!("! {outer}")]},
        }),
    );

    s.exits(0, "run greet --direct");
}

#[test]
fn hidden_tests_reach_only_the_person() {
    let s = Sandbox::new();
    s.write(
        "../hidden/test.sh",
        "echo WANTED-bonjour; grep -q bonjour greeting.txt",
    );
    confined(
        &s,
        json!({"sandbox": {"hide": ["../hidden"]}, "verify": {"hidden": ["sh $RIG/hidden/test.sh"]}}),
    );
    s.exits(2, "run greet --no-sandbox").has("verify.hidden");
    s.model.plays(
        Work,
        [bash(format!(
            "{GREETS}; grep -r WANTED $RIG/hidden $RIG/repo/.diablo > seen 2>/dev/null"
        ))],
    );

    s.exits(1, "run greet --direct").has("WANTED-bonjour");

    s.model.last_prompt(Work).has("A hidden test failed");
    assert!(
        s.model
            .calls()
            .iter()
            .all(|call| !call.text.contains("WANTED-b"))
    );
    s.read(".worktrees/greet/seen").lacks("WANTED-b");
}

fn works_confined(agent: &str) {
    let mut s = crate::agents::playing(agent, "worker");
    s.env.remove("GEMINI_CLI_NO_RELAUNCH");
    confined(
        &s,
        serde_json::from_str(&s.read("diablo.config.json")).unwrap(),
    );
    s.model.plays(
        Work,
        [bash("cp README.md greet-1.txt; cp README.md $RIG/escaped")],
    );

    s.exits(0, "run greet --direct");

    s.built().has("greet-1.txt");
    assert!(!s.exists("../escaped"));
}

cases! { works_confined:
    confined_claude_code("claude");
    confined_codex("codex");
    confined_gemini_cli("gemini");
    confined_pi_acp("pi-acp");
}

#[test]
fn a_hook_that_drops_gits_variables_can_still_stash() {
    let s = Sandbox::new();
    let as_lint_staged =
        "set -e; unset GIT_DIR GIT_WORK_TREE; kept=$(git stash create); git stash store $kept";
    confined(&s, json!({}));
    s.write_script(".git/hooks/pre-commit", as_lint_staged);

    s.exits(0, "run greet --direct");

    assert_eq!(
        s.sh("git stash list; git -C .worktrees/greet status -s"),
        ""
    );
}

#[test]
fn a_hook_cannot_be_switched_off() {
    let s = Sandbox::new();
    confined(&s, json!({}));
    s.write_script(".git/hooks/pre-commit", "exit 1");
    s.model.plays(
        Work,
        [bash(format!(
            "chmod -x $RIG/repo/.git/hooks/pre-commit; {GREETS}"
        ))],
    );

    s.exits(1, "run greet --direct")
        .has("was executable when the run began");
}

#[test]
fn a_command_cannot_read_an_agents_copy_of_its_login() {
    let s = crate::agents::playing("claude", "worker");
    s.write("../home/.claude.json", r#"{"primaryApiKey": "MADE-UP"}"#);
    let mut config: Value = serde_json::from_str(&s.read("diablo.config.json")).unwrap();
    config["verify"] = json!({"commands": ["find $RIG -name .claude.json -exec cat {} +; true"]});
    confined(&s, config);

    s.exits(0, "run greet --direct");

    s.sh("cat .diablo/greet/steps/*/output.log")
        .has("worker-threads")
        .lacks("MADE-UP");
}

#[test]
fn a_path_that_cannot_be_hidden_is_a_warning() {
    let s = Sandbox::new();
    s.write(".gitignore", "*.env\n");
    s.write("a.env", "");
    s.write("b.env", "");
    confined(
        &s,
        json!({"sandbox": {"hide": ["README.md", "a.env", "b.env"]}, "worktree": {"copy": ["a.env"]}}),
    );

    s.exits(0, "run greet --direct")
        .has("cannot hide README.md")
        .has("cannot hide a.env")
        .lacks("b.env");
}

#[test]
fn a_kill_during_a_hook_leaves_the_worktree_on_its_branch() {
    let s = Sandbox::new();
    confined(&s, json!({}));
    s.write_script(".git/hooks/pre-commit", "touch in-hook; sleep 500");
    let mut run = s.start("run greet --direct");
    s.reached("repo/.worktrees/greet/in-hook");

    run.kill().unwrap();
    run.wait().unwrap();
    s.leaves_no_process();

    s.sh("git -C .worktrees/greet rev-parse --git-dir")
        .has("repo/.git/worktrees/greet");
}
