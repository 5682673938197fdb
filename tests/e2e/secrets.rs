//! No secret is handed to what does not need it, and none is stored, shown or passed on. Each is made up.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

use crate::sandbox::confined;

const SECRET: &str = "made_up-7f3a9c1e5b2d8046";
const GREETS: &str = "echo hello > greeting.txt";

fn with_dotenv(mut config: Value) -> Sandbox {
    let s = Sandbox::new();
    s.write(".gitignore", ".env\n");
    s.write(
        ".env",
        format!("PAY_KEY={SECRET}\nCURRENCY=EUR\nDB_PASSWORD=local-4711-only\n"),
    );
    s.write("compose.yml", "password: local-4711-only\n");
    config["worktree"]["copy"] = json!([".env"]);
    confined(&s, config);
    s
}

#[test]
fn each_process_gets_only_the_secrets_that_it_needs() {
    let mut s = Sandbox::new();
    for name in [
        "GH_TOKEN",
        "OPENAI_API_KEY",
        "RIG_KEY",
        "NPM_TOKEN",
        "SHOP_A_KEY",
    ] {
        s.set(name, SECRET);
    }
    s.sh("sed -i 's/\"dummy\"/\"$RIG_KEY\"/' ~/.pi/agent/models.json");
    let list = "echo got: $(cat /proc/*/environ 2>/dev/null | tr '\\0' '\\n' | grep made_up- | cut -d= -f1 | sort -u).";
    s.write_script(".git/hooks/pre-commit", &format!("{list} > by-hook"));
    confined(
        &s,
        json!({
            "sandbox": {"env": ["SHOP_*"]},
            "worktree": {"setup": [format!("printf 'setup '; {list}")]},
            "verify": {"commands": [format!("printf 'command '; {list}")]},
        }),
    );
    s.model.plays(Work, [bash(format!("{list} > by-agent"))]);

    s.exits(0, "run greet --direct");

    s.read(".worktrees/greet/by-agent")
        .has("got: RIG_KEY SHOP_A_KEY.");
    s.read(".worktrees/greet/by-hook").has("got: SHOP_A_KEY.");
    s.exits(0, "log greet")
        .has("setup got: NPM_TOKEN SHOP_A_KEY.")
        .has("command got: SHOP_A_KEY.");
}

fn fails_without_a_secret(command: &str, workers: usize, words: &str) {
    let mut s = Sandbox::new();
    s.set("PAY_KEY", SECRET);
    confined(
        &s,
        json!({"retry": {"limit": 1}, "verify": {"commands": [command]}}),
    );

    s.exits(1, "run greet --direct").has(words);
    assert_eq!(s.model.calls_of(Work).len(), workers);
}

cases! { fails_without_a_secret:
    a_missing_variable_pays_for_no_second_worker(": ${PAY_KEY:?}", 1, "withholds PAY_KEY: sandbox.env");
    any_failure_says_what_was_withheld("false", 2, "It ran without PAY_KEY");
}

#[test]
fn a_secret_that_is_printed_goes_no_further() {
    let s = with_dotenv(json!({"verify": {"commands": ["cat .env"]}}));
    let says = format!("Done.\n\nCAVEAT: {SECRET} was refused.");
    s.model
        .plays(Plan, [writes_plan(&(plan(&["Greet"]) + SECRET))]);
    s.model.plays(Design, [bash("cp .env meddled").then(&says)]);
    s.model
        .plays(Work, [bash(format!("cat .env; {GREETS}")).then(&says)]);

    let shown =
        ["run greet", "log greet", "merge greet --squash"].map(|command| s.exits(0, command));

    shown
        .concat()
        .has("[masked PAY_KEY] was refused")
        .has("CURRENCY=EUR")
        .lacks(SECRET);
    s.sh("git log -p --all; grep -rh '' --exclude-dir='*threads' .diablo .worktrees/greet/.plans")
        .lacks(SECRET);
    for step in [Verify, Final] {
        s.model.last_prompt(step).lacks(SECRET);
    }
}

fn commits(work: &str, is_refused: bool) {
    let s = with_dotenv(json!({"retry": {"limit": 0}, "limits": {"maxFileBytes": 9_000_000}}));
    s.model.plays(Work, [bash(work)]);

    let shown = s.exits(i32::from(is_refused), "run greet --direct");

    assert_eq!(shown.contains("holds the value of PAY_KEY"), is_refused);
    s.sh("git log -p --all; diablo diff greet").lacks(SECRET);
}

cases! { commits:
    a_copy_under_another_name_is_not_committed("cp .env .env.example", true);
    nor_is_one_deep_in_a_large_file("(seq 500000; cat .env) > dump.txt", true);
    a_placeholder_is_committed("printf 'PAY_KEY=\\nCURRENCY=EUR\\n' > .env.example", false);
    a_value_that_the_base_has_is_committed("grep DB_ .env > .env.example", false);
}

#[test]
fn an_issue_may_name_a_value_only_if_the_repository_has_it() {
    let s = with_dotenv(json!({}));
    s.write(ISSUE_PATH, ISSUE.replace("hello", SECRET));
    s.exits(2, "run greet --direct")
        .has("issue.md:5: this is the value of PAY_KEY")
        .lacks(SECRET);

    s.write(ISSUE_PATH, ISSUE.replace("hello", "local-4711-only"));
    s.exits(0, "run greet --tier quick");
}

fn setup_reads_the_login(work: &str, sandbox: Value, on_the_branch: &str) {
    let s = Sandbox::new();
    s.write(
        "../home/.npmrc",
        format!("registry=http://mirror.invalid/\n//mirror.invalid/:_authToken={SECRET}\n"),
    );
    s.write("setup.sh", "echo \"$(git ls-files | grep -c greeting) $(npm config get registry) $(grep -c Token ~/.npmrc).\"");
    confined(
        &s,
        json!({"sandbox": sandbox, "worktree": {"setup": ["sh setup.sh"]}, "verify": {"commands": ["true"]}}),
    );
    s.model.plays(Work, [bash(format!("{GREETS}; {work}"))]);

    s.exits(0, "run greet --direct");

    s.exits(0, "log greet")
        .has("0 http://mirror.invalid/ 1.")
        .has(&format!("1 http://mirror.invalid/ {on_the_branch}."));
}

cases! { setup_reads_the_login:
    not_after_a_change_to_a_manifest("echo {} > package.json", json!({}), "");
    unless_the_config_lifts_it("echo {} > package.json", json!({"read": ["~/.npmrc"]}), "1");
}

#[test]
fn prove_copies_no_ignored_file_and_keeps_untracked_ones_to_itself() {
    let s = Sandbox::new();
    s.write(".gitignore", ".env\n");
    s.write(
        "Makefile",
        "test:\n\t@test ! -e .env && sh greet.sh | grep -x hello\n",
    );
    s.write("greet.sh", "echo hi\n");
    s.sh("git rm -q diablo.config.json; git add -A; git commit -qm Start; git switch -qc mine");
    s.write(".env", format!("PAY_KEY={SECRET}\n"));
    s.write("greet.sh", "echo hello\n");
    s.write("local.yml", "host: my-own-machine\n");
    let files = || s.sh("find .git -type f | sort | xargs cksum");
    let before = files();

    s.exits(0, "prove --markdown")
        .has("local.yml:1: not shown")
        .lacks("my-own-machine");

    assert_eq!(files(), before);
}
