//! A check counts when it notices wrong code.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

const CODE: &str =
    "def discount(total):\n    if total >= 100:\n        return total // 10\n    return 0\n";
const REAL: &str = "from shop import discount\nassert [discount(99), discount(250)] == [0, 25]\n";
const HOLLOW: &str = "import shop\nshop.discount(250)\n";
const CHECK: &str = "python3 -S test_shop.py";

fn builds(code: &str, test: &str) -> Reply {
    bash(format!(
        "{}; {}",
        write_command("shop.py", code),
        write_command("test_shop.py", test)
    ))
}

/// The second criterion has the check.
fn shop(check: &str, tier: &str, retries: u32) -> Sandbox {
    let s = Sandbox::new();
    s.write(ISSUE_PATH, format!("{ISSUE}  - check: `{check}`\n"));
    s.configure(json!({
        "workflow": {"tier": tier}, "retry": {"limit": retries}, "verify": {"commands": ["true"]},
    }));
    s
}

fn proof(s: &Sandbox) -> (Value, Value) {
    let criterion = s.json("status greet")["criteria"][1].take();
    (criterion["state"].clone(), criterion["pinned"].clone())
}

#[test]
fn the_worker_is_shown_what_its_test_missed_before_a_judge_is_paid() {
    let s = shop(CHECK, "quick", 1);
    s.model
        .plays(Work, [builds(CODE, HOLLOW), builds(CODE, REAL)]);
    s.exits(0, "run greet").has("(caught a wrong version)");

    s.model
        .last_prompt(Work)
        .has("shop.py:3: `return total // 10` changed to");
    assert_eq!(s.model.steps(), [Plan, Work, Verify, Work, Final]);
    assert_eq!(proof(&s), (json!("measured"), json!(true)));
    assert_eq!(s.read(&s.measured("/shop.py")), CODE);
}

#[test]
fn after_one_retry_it_is_attested_and_at_strict_missing() {
    let s = shop(CHECK, "standard", 2);
    s.model.plays(Work, [builds(CODE, HOLLOW)]);
    s.exits(0, "run greet").has("AC-002 is only attested");
    assert_eq!(
        (s.model.calls_of(Work).len(), proof(&s)),
        (2, (json!("attested"), json!(false)))
    );

    s.exits(0, "plan greet --approve");
    s.exits(1, "run greet --tier strict --note Again");
    assert_eq!(proof(&s), (json!("missing"), json!(false)));
}

fn keeps_its_state_with_no_retry(check: &str, old_test: &str) {
    let s = shop(check, "quick", 1);
    s.write("test_old.py", old_test);
    s.sh("git add -A; git commit -qm Test");
    s.model.plays(Work, [builds(CODE, HOLLOW)]);

    s.exits(0, "run greet");
    assert_eq!(
        (s.model.calls_of(Work).len(), proof(&s)),
        (1, (json!("measured"), json!(false)))
    );
}

cases! { keeps_its_state_with_no_retry:
    a_check_that_is_the_persons_own("grep -q 'def discount' shop.py", "");
    a_test_that_is_the_persons_own("python3 -S test_old.py", HOLLOW);
    a_check_that_passed_before("python3 -S test_old.py", "");
}

#[test]
fn an_old_script_that_runs_a_new_test_is_not_the_persons_own() {
    let s = shop("sh all.sh", "quick", 0);
    s.write(
        "all.sh",
        "for one in test_*.py; do test ! -f $one || python3 -S $one || exit; done",
    );
    s.sh("git add -A; git commit -qm Script");
    s.model.plays(Work, [builds(CODE, HOLLOW)]);

    s.exits(0, "run greet");
    assert_eq!(proof(&s), (json!("attested"), json!(false)));
}

#[test]
fn a_new_script_that_is_the_whole_check_is_a_test() {
    let s = shop("sh prove-it.sh", "quick", 0);
    s.model.plays(
        Work,
        [bash(format!(
            "{}; echo 'exit 0' > prove-it.sh",
            write_command("shop.py", CODE)
        ))],
    );

    s.exits(0, "run greet");
    assert_eq!(proof(&s), (json!("attested"), json!(false)));
    assert_eq!(s.json("status greet")["criteria"][1]["failedBefore"], false);
}

#[test]
fn survivors_reach_the_judge_the_person_and_the_editor() {
    let s = shop(CHECK, "standard", 0);
    s.model.plays(
        Work,
        [builds(
            &format!("{CODE}def shipping():\n    return 15\n"),
            REAL,
        )],
    );
    s.exits(0, "run greet")
        .has("shop.py:6  return 15")
        .has("no test runs");

    s.exits(0, "log greet").has("Wrong version of shop.py:3");
    s.model.last_prompt(Final).has("shop.py:6");
    let survivors = s.json("status greet")["survivors"].take();
    let mut found = survivors.as_array().unwrap().iter();
    let unreached = found.find(|one| one["line"] == 6).unwrap();
    assert_eq!(
        (&unreached["original"], &unreached["reached"]),
        (&json!("return 15"), &json!(false))
    );

    let mut client = LspClient::start(&s, json!({}));
    client.open(
        ".worktrees/greet/shop.py",
        &s.read(".worktrees/greet/shop.py"),
    );
    client
        .hears("textDocument/publishDiagnostics", "survivor")
        .has(r#""line":5"#)
        .has("total > 100");
    let actions = client.at("codeAction", ".worktrees/greet/shop.py", 5, 0);
    assert_eq!(actions.as_array().unwrap().len(), 1);
    assert_eq!(actions[0]["title"], "Comment on this line");

    client.open(ISSUE_PATH, &s.read(ISSUE_PATH));
    client
        .hears(
            "textDocument/publishDiagnostics",
            "wrong version of shop.py:2",
        )
        .has(&client.uri(".worktrees/greet/shop.py"));
}

fn a_cited_test(body: &str, state: &str, pinned: bool) {
    let s = Sandbox::new();
    let verify = json!({"commands": ["python3 -m pytest -q --junitxml=r.xml"], "junit": ["r.xml"]});
    s.configure(json!({"verify": verify, "workflow": {"tier": "quick"}, "retry": {"limit": 0}}));
    let tests = format!(
        "import shop\ndef test_other():\n    assert shop.f() == 0\ndef test_cited():\n    {body}\n"
    );
    s.model.plays(
        Work,
        [builds("def f():\n    return g()\ng = int\n", &tests)],
    );
    s.model.plays(
        Final,
        [checklist(&["README.md", "test_shop.py::test_cited"])],
    );

    s.exits(0, "run greet");
    assert_eq!(
        (s.model.calls_of(Final).len(), proof(&s)),
        (1, (json!(state), json!(pinned)))
    );
}

cases! { a_cited_test:
    that_asserts("assert shop.f() == 0", "measured", true);
that_asks_only_for_something("assert shop.f() is not None", "attested", false);
    that_leans_on_its_neighbour("shop.f()", "attested", false);
}

fn is_unknown(budget_ms: u32, state: &str) {
    let s = shop(CHECK, "quick", 0);
    s.configure(json!({"verify": {"mutation": {"budgetMs": budget_ms}}}));
    s.model.plays(Work, [builds(CODE, HOLLOW)]);

    assert_eq!(
        s.exits(0, "run greet").contains("wrong versions"),
        budget_ms > 0
    );
    assert_eq!(proof(&s), (json!(state), Value::Null));
}

cases! { is_unknown:
    when_switched_off(0, "measured");
    when_time_runs_out(1, "attested");
}

#[test]
fn a_check_that_uses_a_build_gets_each_version_built() {
    let s = shop("python3 -S build/test_shop.py", "quick", 0);
    s.write(".gitignore", "build/\n");
    let build = "rm -rf build; mkdir build; cp *.py build || true";
    s.configure(json!({"verify": {"commands": [build]}}));
    s.model.plays(Work, [builds(CODE, REAL)]);

    s.exits(0, "run greet").has("failed before the work");
    assert_eq!(proof(&s), (json!("measured"), json!(true)));
    assert_eq!(s.read(&s.measured("/build/shop.py")), CODE);
}

#[test]
fn a_kill_leaves_no_wrong_version_or_its_build_in_use() {
    let stall = "test ! -f shop.py -o -f $RIG/wrong || git diff --quiet shop.py || \
                 { touch .coverage $RIG/wrong; sleep 500; }";
    let s = shop(
        &format!("{stall}; test ! -f .coverage && {CHECK}"),
        "quick",
        0,
    );
    s.model.plays(Work, [builds(CODE, HOLLOW)]);

    let mut run = s.start("run greet");
    s.reached("wrong");
    run.kill().and_then(|()| run.wait()).unwrap();
    s.exits(0, "run greet");
    assert_eq!(proof(&s), (json!("attested"), json!(false)));
    assert_eq!(s.read(".worktrees/greet/shop.py"), CODE);
}

fn a_version_that_throws(test: &str, state: &str, pinned: bool) {
    let s = shop(CHECK, "quick", 0);
    let code = "def label(cents):\n    text = format(cents, 'd')\n    return [text].pop\n";
    s.model.plays(Work, [builds(code, test)]);

    s.exits(0, "run greet");
    assert_eq!(proof(&s), (json!(state), json!(pinned)));
}

cases! { a_version_that_throws:
    is_caught_by_a_test_that_asserts("import shop\nassert shop.label(5)() == '5'\n", "measured", true);
    is_no_catch_for_one_that_does_not("import shop\nshop.label(5)()\n", "attested", false);
}

#[test]
fn a_test_that_asserts_nothing_cannot_hide_behind_a_large_change() {
    let s = shop(&format!("echo >> $RIG/runs; {CHECK}"), "quick", 0);
    let more: String = (0..500)
        .map(|n| format!("def f{n}():\n    return {n}\n"))
        .collect();
    s.model
        .plays(Work, [builds(&format!("{CODE}{more}"), HOLLOW)]);

    s.exits(0, "run greet");
    assert_eq!(proof(&s), (json!("attested"), json!(false)));
    assert!(s.read("../runs").len() < 20);
}
