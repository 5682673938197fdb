//! Negotiation, gates and requests for changes.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

const PLAN: &str = ".worktrees/greet/.plans/greet-plan.md";

#[test]
fn the_architect_remembers_across_processes_and_approval_freezes_the_bytes() {
    let s = Sandbox::new();
    let replies = [
        writes_plan(&plan(&["Greet"])).then("I assume English."),
        writes_plan(&plan(&["Greet in French"])),
    ];
    s.model.plays(Plan, replies);
    s.exits(3, "plan greet")
        .has("Stage 1 - Greet")
        .has("I assume English.");
    s.exits(2, "run greet").has("draft");
    s.write(
        PLAN,
        s.read(PLAN)
            .replace("- Dependency", ">> Why one file?\n- Dependency"),
    );
    s.exits(2, "plan greet --approve").has(">> ");
    s.exits(3, "plan greet --say 'Use French.'")
        .has("+## Stage 1 - Greet in French");
    let prompt = s.model.last_prompt(Plan);
    prompt
        .has("I assume English.")
        .has("Use French.")
        .has("Target Files: notes.txt\": Why one file?");
    assert_eq!(prompt.matches("# You are the Architect").count(), 1);

    s.write(PLAN, s.read(PLAN) + "\nMy own words.\n");
    s.exits(0, "plan greet --approve");
    assert_eq!(s.read(".diablo/greet/frozen-plan.md"), s.read(PLAN));
    s.write(PLAN, s.read(PLAN) + "More.\n");
    s.exits(2, "run greet").has("edited");
    s.exits(0, "plan greet --discard");
    s.exits(0, "run greet --tier quick");
    assert_eq!(s.model.steps(), [Plan, Plan, Work, Verify, Final]);
    s.model
        .last_prompt(Work)
        .has("My own words.")
        .lacks("More.\n");
}

#[test]
fn an_amended_plan_keeps_its_passed_stages() {
    let s = Sandbox::new();
    s.model.plays(
        Plan,
        [
            writes_plan(&plan(&["One", "Two"])),
            writes_plan(&plan(&["One", "Other"])),
        ],
    );
    s.model.plays(
        Verify,
        [
            say("VERDICT: PASS"),
            say("Two cannot work.\nVERDICT: FAIL [plan]"),
            say("VERDICT: PASS"),
        ],
    );
    s.exits(1, "run greet --tier quick");
    s.exits(2, "run greet").has("plan is at fault");
    s.answers(0, "plan greet", "approve\n");
    s.model.last_prompt(Plan).has("Two cannot work.");
    s.exits(0, "run greet");
    assert_eq!(s.model.steps()[5..], [Plan, Work, Verify, Final]);
}

#[test]
fn gates_wait_with_nothing_running_and_are_answered_once() {
    let s = Sandbox::new();
    s.configure(json!({"gate": "approval"}));
    s.exits(3, "run greet")
        .has("greet-1.txt")
        .has("VERDICT: PASS");
    s.leaves_no_process();
    s.answers(3, "run greet", "perhaps\n");
    s.exits(0, "decline greet --note 'Say hi instead.'");
    s.exits(2, "approve greet").has("not waiting");

    s.model.plays(Work, [bash("echo hi >> greet-1.txt")]);
    s.exits(3, "run greet");
    s.model.last_prompt(Work).has("Say hi instead.");
    let gate = s.json("status greet")["gate"]["id"].to_string();
    s.exits(3, &format!("approve greet --gate {gate}"));
    s.exits(2, &format!("approve greet --gate {gate}"))
        .has("answered already");
    s.answers(0, "run greet", "y\n");

    s.answers(0, "run greet --note 'Twice, please.'", "y\n");
    assert_eq!(s.sh("git show diablo/greet:greet-1.txt"), "hello\nhi\nhi");
}

#[test]
fn refactor_writes_an_issue_and_plans_it_with_its_own_skill() {
    let s = Sandbox::new();
    s.write(
        "skills/improve-codebase-architecture/SKILL.md",
        "---\nname: x\n---\nFind the seams first.",
    );
    s.configure(json!({"skillsDir": "skills"}));
    s.model.decides(Final, |call| {
        checklist(&vec![
            "README.md";
            call.find("The criteria are (.*)")
                .unwrap()
                .split(',')
                .count()
        ])
    });
    s.exits(0, "refactor src/money --tier quick").has("Done");
    s.model
        .last_prompt(Plan)
        .has("Find the seams first.")
        .has("src/money")
        .lacks("name: x");
    s.read(".scratch/refactor-src-money/issue.md")
        .has("[x] AC-001");
}
