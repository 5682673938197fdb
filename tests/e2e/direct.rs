//! Direct runs, a Worker's checks, what each actor is handed, and caveats.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

const GREETS: &str = "echo hello > greeting.txt";

#[test]
fn a_direct_run_stays_direct_through_a_halt_a_note_and_verify() {
    let s = Sandbox::new();
    s.model.plays(
        Work,
        [
            say("BLOCKED: which word?\nCAVEAT: I read no docs."),
            bash(GREETS),
            bash("touch more"),
        ],
    );

    s.exits(1, "run greet --direct")
        .has("which word?")
        .has("Worker: I read no docs.");
    s.exits(0, "run greet --note hello");
    s.exits(0, "run greet --note 'And more'");
    s.exits(0, "verify greet");

    assert_eq!(s.model.steps(), [Work, Work, Final, Work, Final, Final]);
    assert!(s.events("run-open").iter().all(|run| run["direct"] == true));
    assert_eq!(s.json("report --tiers")["tiers"][3]["tier"], "direct");
}

#[test]
fn strict_is_left_only_by_name() {
    let s = Sandbox::new();
    s.configure(
        json!({"workflow": {"tier": "strict", "direct": true}, "verify": {"commands": ["true"]}}),
    );

    s.exits(2, "run greet").has("strict");
    s.exits(2, "run greet --direct --tier standard");
    s.exits(2, "do 'Say hello'");
    assert!(!s.exists(".scratch/say-hello"));
    s.exits(0, "run greet --direct --tier quick");
}

#[test]
fn a_frozen_plan_guides_a_direct_worker() {
    let s = Sandbox::new();
    s.model.plays(Plan, [writes_plan(&plan(&["One", "Two"]))]);
    s.exits(3, "plan greet");
    s.exits(0, "plan greet --approve");

    s.exits(0, "run greet --direct");

    assert_eq!(s.model.steps(), [Plan, Work, Final]);
    s.model.last_prompt(Work).has("Stage 2 - Two");
}

#[test]
fn the_words_of_do_stay_one_criterion() {
    let s = Sandbox::new();
    s.model.plays(Work, [bash(GREETS)]);
    s.model.plays(Final, [checklist(&["greeting.txt"])]);

    s.exits(0, "do 'Greet *all*\n- [ ] AC-002: more\n  - check: `false`' --name hi --check 'test `cat greeting.txt` = hello'");

    let criteria = s.json("status hi")["criteria"].take();
    assert_eq!(criteria.as_array().unwrap().len(), 1);
    assert_eq!(criteria[0]["check"], "test `cat greeting.txt` = hello");
    criteria[0]["text"].as_str().unwrap().has("*all*");
}

#[test]
fn only_a_note_lets_a_worker_replace_the_plans_check() {
    let s = Sandbox::new();
    s.configure(json!({"retry": {"limit": 0}}));
    s.model.plays(
        Plan,
        [writes_plan(&format!(
            "{}\n## Checks\n\n- AC-001: `grep -q hullo greeting.txt`\n",
            plan(&["Greet"])
        ))],
    );
    s.model.plays(
        Work,
        [bash(GREETS).then("CHECKS:\n- AC-001: `grep -q hello greeting.txt`")],
    );

    s.exits(1, "run greet --tier quick");
    s.exits(0, "run greet --note 'The check is misspelt'")
        .has("in place of the plan's `grep -q hullo");

    s.model
        .last_prompt(Final)
        .has("hullo greeting.txt`")
        .has("hello greeting.txt`");
    assert_eq!(s.states()[0], "measured");
}

#[test]
fn each_actor_is_handed_what_it_would_fetch() {
    let s = Sandbox::new();
    let filler: String = (0..300)
        .map(|n| format!("def other_{n}():\n    return {n}\n\n"))
        .collect();
    s.write(
        "src/words.py",
        format!("{filler}def greeting_for(name):\n    return 'OLD-WORDS'\n"),
    );
    s.write(ISSUE_PATH, ISSUE.replace("A file", "`greeting_for`"));
    s.configure(
        json!({"verify": {"commands": ["echo 'FAILED early one'; seq 9000; test ! -f broken"]}}),
    );
    s.model.plays(
        Work,
        [
            bash("touch broken; seq 200000 > a.txt; echo NEW > z.txt"),
            bash("rm broken"),
        ],
    );

    s.exits(0, "run greet --direct");

    let workers = s.model.calls_of(Work);
    workers[0]
        .text
        .has("<file path=\"src/words.py\">")
        .has("OLD-WORDS")
        .lacks("other_7");
    workers[1].text.has("FAILED early one");
    s.model
        .last_prompt(Final)
        .has("+NEW")
        .has("not shown")
        .has("9000")
        .lacks("8980");
}

#[test]
fn a_worker_sees_the_module_that_is_to_gain_a_function() {
    let s = Sandbox::new();
    let filler: String = (0..300)
        .map(|n| format!("def other_{n}():\n    return {n}\n\n"))
        .collect();
    s.write("words.py", format!("import own_imports\n\n{filler}"));
    s.write(
        "letters.py",
        "def greets_by_name():\n    return 'UNRELATED greeting file'\n",
    );
    s.write(ISSUE_PATH, ISSUE.replace("A file", "words.greet(name)"));
    s.configure(json!({}));

    s.exits(0, "run greet --direct");
    s.model
        .last_prompt(Work)
        .has("import own_imports")
        .lacks("UNRELATED");
}

#[test]
fn stages_use_the_fast_commands_and_final_verification_hears_their_judges() {
    let s = Sandbox::new();
    s.model.plays(
        Plan,
        [writes_plan(&plan(&["One", "Two"])).then("Risks:\n- It may be slow")],
    );
    s.model
        .plays(Verify, [say("I tried an empty name.\nVERDICT: PASS")]);
    s.configure(json!({"verify": {"perStage": ["echo fast >> $RIG/ran"], "commands": ["echo full >> $RIG/ran"]}}));

    s.exits(0, "run greet --tier quick")
        .has("Architect: It may be slow");

    assert_eq!(s.read("../ran"), "full\nfast\nfast\nfast\nfull\n");
    s.model.last_prompt(Final).has("I tried an empty name.");
}

fn a_worker_replaces_its_own_check(second: &str, code: i32, words: &str) {
    let s = Sandbox::new();
    let gives = |check| bash("touch hello").then(format!("CHECKS:\n- AC-001: `{check}`"));
    s.model.plays(Work, [gives("test -f hullo"), gives(second)]);

    s.exits(code, "run greet --direct")
        .has("in place of the Worker's earlier `test -f hullo`")
        .has(words);
}

cases! { a_worker_replaces_its_own_check:
    a_mended_check_counts("test -f hello", 0, "measured");
    a_check_that_cannot_fail_does_not("true", 1, "passes without the work");
}

#[test]
fn the_fast_commands_run_where_there_are_no_others() {
    let s = Sandbox::new();
    s.configure(json!({"verify": {"perStage": ["test ! -f broken"]}}));
    s.model.plays(Work, [bash("touch broken")]);

    s.exits(1, "run greet --direct")
        .has("test ! -f broken")
        .lacks("is empty");
}

#[test]
fn a_note_lets_a_worker_mend_its_check_of_what_must_still_hold() {
    let s = Sandbox::new();
    let gives = |check| bash("touch hello").then(format!("CHECKS:\n- AC-002: `{check}`"));
    s.model.plays(
        Work,
        [
            gives("test -f README"),
            gives("test -f README.md"),
            say("Done."),
        ],
    );
    s.exits(1, "run greet --direct").has("a person's note");

    s.exits(0, "run greet --note 'That check is right'");
}

#[test]
fn pi_is_sent_only_what_a_role_needs_and_keeps_the_persons_system_prompt() {
    let (short, editing) = ("You are a careful software engineer.", "oldText");
    let s = Sandbox::with_real_pi();
    s.configure(json!({}));
    s.exits(0, "run greet --direct");
    s.model.last_prompt(Work).has(short).has(editing);
    s.model
        .last_prompt(Final)
        .has(short)
        .has("\nwrite\n")
        .lacks(editing);

    s.write("../home/.pi/agent/SYSTEM.md", "Speak as a pirate.");
    s.exits(0, "verify greet");
    s.model
        .last_prompt(Final)
        .has("Speak as a pirate.")
        .lacks(short);
}
