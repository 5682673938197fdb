//! A judge shows its case with a command that Diablo runs.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

use diablo_rig::shop::*;

const EMPTY_CART: &str =
    "from postage import postage\nassert postage(0) == 0, f'charged {postage(0)}'\n";
const MENDED: &str =
    "def postage(total):\n    if total >= 50 or total == 0:\n        return 0\n    return 4\n";

/// With no wrong versions, which have no part in this.
fn judged_shop() -> Sandbox {
    let verify = json!({"commands": [PYTEST], "mutation": {"budgetMs": 0}});
    shop(json!({"retry": {"limit": 1}, "verify": verify}))
}

fn states(of: Value) -> Vec<Value> {
    of["counterexamples"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["state"].clone())
        .collect()
}

#[test]
fn one_that_fails_goes_to_the_worker_and_guards_the_merge() {
    let s = judged_shop();
    s.model
        .plays(Work, [builds(FREE, REAL), builds(MENDED, REAL)]);
    s.model
        .plays(Final, [finds(EMPTY_CART), checklist(&["postage.py"])]);

    s.exits(0, "run greet --direct");
    s.model
        .last_prompt(Work)
        .has("charged 4")
        .has("assert postage(0) == 0");
    assert_eq!(states(s.json("status greet")), ["fixed"]);

    s.write(".worktrees/greet/postage.py", FREE);
    s.sh("cd .worktrees/greet; git commit -qam Undo");
    assert_ne!(s.diablo("merge greet", "").0, Some(0));
    assert!(!s.exists("postage.py"));
}

#[test]
fn one_that_the_target_breaks_again_stops_the_merge_and_unproves_its_criterion() {
    let s = judged_shop();
    let case = format!("{EMPTY_CART}import os\nassert not os.path.exists('poison')\n");
    s.model
        .plays(Work, [builds(FREE, REAL), builds(MENDED, REAL)]);
    s.model
        .plays(Final, [finds(&case), checklist(&["postage.py"])]);
    s.exits(0, "run greet --direct");
    s.sh("touch poison; git add poison; git commit -qm poison");

    s.exits(1, "merge greet")
        .has("which is counter-example 1, on diablo/greet");

    s.exits(1, "update greet");
    assert_eq!(states(s.json("status greet")), ["confirmed"]);
    assert_eq!(s.json("status greet")["criteria"][0]["state"], "missing");

    s.exits(0, "run greet --drop-case 1");
    assert_eq!(s.json("status greet")["criteria"][0]["state"], "measured");
}

#[test]
fn no_judge_is_paid_while_it_fails_and_a_person_can_drop_it() {
    let s = judged_shop();
    s.model
        .plays(Final, [finds(EMPTY_CART), checklist(&["postage.py"])]);

    s.exits(1, "run greet --direct").has("--drop-case 1");
    assert_eq!(s.model.steps(), [Work, Final, Work]);

    let mut client = LspClient::start(&s, json!({}));
    client.open(ISSUE_PATH, &s.read(ISSUE_PATH));
    client.act(ISSUE_PATH, 0, "Drop counter-example 1");
    client
        .hears("window/showMessage", "Done")
        .has("Counter-example");
    assert_eq!(s.model.steps(), [Work, Final, Work, Final]);
    assert_eq!(states(s.json("status greet")), ["dropped"]);
}

fn is_disputed(ruling: &str, code: i32, state: &str) {
    let s = judged_shop();
    let passes = checklist(&["postage.py"]);
    s.model.plays(
        Work,
        [
            builds(FREE, REAL),
            say("DISPUTE: 1: an empty cart is not ordered"),
        ],
    );
    s.model.plays(
        Final,
        [
            finds(EMPTY_CART),
            say(format!("{ruling}\n\n{}", passes.text)),
        ],
    );

    s.exits(code, "run greet --direct");
    s.model.last_prompt(Final).has("is not ordered");
    assert_eq!(states(s.json("status greet")), [state]);
}

cases! { is_disputed:
    and_dropped_by_the_next_judge("DROP: 1: the issue does not ask for it", 0, "dropped");
    and_a_pass_alone_drops_nothing("", 1, "confirmed");
}

fn is_run_by_prove(script: &str, code: i32, state: &str, calls: usize) {
    let s = judged_shop();
    lay(&s, FREE, REAL);
    s.model.plays(Final, [finds(script)]);
    s.exits(0, "prove");
    assert!(s.model.calls().is_empty());

    let judged = "prove --judge --intent 'Nothing to post costs nothing'";
    s.exits(code, &format!("{judged} --markdown"))
        .has(script.lines().last().unwrap());
    assert_eq!(
        states(serde_json::from_str(&s.exits(code, &format!("{judged} --json"))).unwrap())[0],
        state
    );
    s.exits(if code == 1 { 1 } else { 0 }, "prove");
    assert_eq!(
        s.model.calls().len(),
        calls,
        "an unchanged tree is judged once"
    );
}

cases! { is_run_by_prove:
    failing_on_an_assertion(EMPTY_CART, 1, "confirmed", 1);
    #[ignore] failing_inside_the_projects_code("from postage import postage\npostage(None)\n", 1, "confirmed", 1);
    failing_in_itself("import unheard_of\n", 3, "unconfirmed", 2);
}

#[test]
fn one_that_pytest_runs_from_outside_the_project_is_confirmed() {
    let s = judged_shop();
    lay(&s, FREE, REAL);
    let mut judge =
        finds("from postage import postage\ndef test_empty():\n    assert postage(0) == 0\n");
    judge.text = judge.text.replace("PYTHONPATH=. python3", PYTEST);
    s.model.plays(Final, [judge]);

    s.exits(
        1,
        "prove --judge --intent 'Nothing to post costs nothing' --markdown",
    )
    .has("assert 4 == 0")
    .lacks("Permission denied");
}

#[test]
fn one_that_is_pasted_from_the_markdown_has_its_files_byte_for_byte() {
    let s = judged_shop();
    lay(&s, FREE, REAL);
    let data = [
        ("bare", "it's $HOME \\n  "),
        ("blank", "END_OF_CASE\n```\n\n"),
        ("windows", "é\t\\c\x1b[0m1\r\n\n"),
        ("empty", ""),
    ];
    data.iter()
        .for_each(|(name, text)| s.write(&format!("../data/{name}"), text));
    let judge = bash(format!(
        "cp -r $RIG/data $DIABLO_CASES; cd $DIABLO_CASES; {}",
        write_command("case.py", &format!("# Needs data.\n{EMPTY_CART}"))
    ))
    .then(&finds("").text);
    s.model.plays(Final, [judge]);

    let markdown = s.exits(1, "prove --judge --intent 'Free' --markdown");
    let script = markdown.split("````\n").nth(1).expect(&markdown);
    s.write("../pasted", script);

    let paste =
        "export TMPDIR=$RIG; . ../pasted 2>&1; echo exit $?; diff -r ../data $DIABLO_CASES/data";
    for shell in ["sh", "bash"] {
        s.sh(&format!("{shell} -c '{paste}'"))
            .has("charged 4")
            .has("exit 1");
    }
    s.write("postage.py", MENDED);
    s.sh("TMPDIR=$RIG sh ../pasted");
}
