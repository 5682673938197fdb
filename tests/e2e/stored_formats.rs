//! What an earlier release stored opens whole, and goes on from where it stopped.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

fn stored(fixture: &str) -> Sandbox {
    let s = Sandbox::new();
    s.sh(&format!(
        "from='{}'
        rm -rf .git .scratch *; git init -q -b main; git fast-import --quiet < \"$from/history.fi\"; git reset -q --hard
        for name in $(ls \"$from/checkout/.worktrees\" | grep -v gitignore); do git worktree add -q .worktrees/$name diablo/$name; done
        cp -R \"$from/checkout/.\" .; cp -R \"$from/answers\" $RIG
        for file in $(find . -name dot-gitignore); do mv $file ${{file%/*}}/.gitignore; done",
        source("tests/fixtures").join(fixture).display()
    ));
    s
}

fn format_1() -> Sandbox {
    stored("format-1")
}

/// A later release may add fields and reword a headline, and nothing else.
#[track_caller]
fn assert_kept(then: &Value, now: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| *name != "headline");
            kept.for_each(|(name, value)| {
                assert_kept(value, &now[name], &format!("{place}.{name}"))
            });
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), now.as_array().map(Vec::len), "{place}");
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| assert_kept(item, &now[at], &format!("{place}[{at}]")));
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

fn gives_the_same_status_and_reports(fixture: &str, tier: &str) {
    let s = stored(fixture);
    let answers = s.sh("ls $RIG/answers");
    assert!(answers.lines().count() >= 14);

    for file in answers.lines() {
        let (issue, command) = file.trim_end_matches(".json").rsplit_once('-').unwrap();
        let then = serde_json::from_str(&s.read(&format!("../answers/{file}"))).unwrap();
        let asked = format!("{command} {issue}");
        assert_kept(&then, &s.json(&asked), &asked);
    }
    s.exits(0, "report --tiers").has(tier);
}

cases! { gives_the_same_status_and_reports:
    format_1_opens_whole("format-1", "strict");
    format_1_with_its_later_events_opens_whole("format-1-92e3557", "standard");
}

fn goes_on_to_done(command: &str, steps: &[Step]) {
    let s = stored("format-1-92e3557");
    s.sh(r#"sed -i 's/"id":"second"/"id":"planner"},{"id":"worker"},{"id":"verifier"/' ~/.pi/agent/models.json"#);
    let builds = "n=$(basename $PWD); echo 'echo hello' > $n.sh; \
        echo \"sh $n.sh | grep -x hello\" > tests/$n.sh; [ $n != conflicted ] || echo Both > NOTES.md";
    s.model.plays(Work, [bash(builds)]);

    s.exits(0, command);

    let issue = command.split(' ').nth(1).unwrap();
    assert_eq!(s.json(&format!("status {issue}"))["status"], "done");
    assert_eq!(s.model.steps(), steps);
}

cases! { goes_on_to_done:
    with_an_unsent_comment("run updated", &[Work, Final]);
    from_a_question("run blocked --note Informal", &[Work, Final]);
    from_a_conflict("run conflicted", &[Work, Final]);
    from_a_gate("approve at-gate", &[Final]);
    from_a_denial("run denied", &[Final]);
    from_a_kill("run killed", &[Work, Final]);
    from_a_failed_verdict("run halted", &[Work, Final]);
}

fn goes_on(command: &str, input: &str, steps: &[Step]) -> Sandbox {
    let s = format_1();
    s.answers(0, command, input);
    assert_eq!(s.model.steps(), steps);
    s
}

#[test]
fn format_1_merges_what_was_done() {
    goes_on("merge done", "", &[])
        .read("done-1.txt")
        .has("hello");
}

#[test]
fn format_1_goes_on_from_a_gate() {
    let s = goes_on("approve at-gate", "y\ny\n", &[Design, Work, Verify, Final]);
    assert_eq!(s.json("status at-gate")["tier"], "strict");
}

#[test]
fn format_1_goes_on_from_a_halt_with_its_feedback() {
    goes_on("run halted", "", &[Work, Verify, Final])
        .model
        .last_prompt(Work)
        .has("The greeting is rude.");
}

#[test]
fn format_1_repeats_only_the_step_that_was_killed() {
    goes_on("run killed", "", &[Verify, Final]);
}

#[test]
fn format_1_goes_on_with_a_negotiation() {
    let s = goes_on("plan draft", "Be brief.\napprove\n", &[Plan]);
    s.model
        .last_prompt(Plan)
        .has("Why two stages?")
        .has("Be brief.");
}

#[test]
fn format_1_turns_a_waiting_prd_into_issue_files() {
    let s = format_1();
    s.model.plays(
        Decompose,
        [bash(write_command(".plans/issues/01-greet.md", ISSUE))],
    );
    s.exits(0, "intake idea --approve");
    s.model.last_prompt(Decompose).has("Visitors are greeted.");
    s.exits(0, "check");
}

#[test]
fn what_the_typescript_diablo_stored_runs_once_its_criteria_have_ids() {
    let s = Sandbox::new();
    s.write(
        ISSUE_PATH,
        ISSUE.replace("AC-001: ", "").replace("AC-002: ", ""),
    );
    s.configure(json!({"default_provider": "rig", "default_model": "second", "verify": {"commands": ["true"]}}));
    s.sh("git worktree add -q -b diablo/greet .worktrees/greet");
    s.write(
        ".worktrees/greet/.plans/greet-plan.md",
        plan(&["Greet", "Verification"]),
    );
    s.write(
        ".diablo/greet/state.json",
        r#"{"status": "planned", "updatedAt": "2026-07-01T10:00:00.000Z"}"#,
    );
    s.write(
        ".diablo/greet/run.lock",
        json!({"pid": std::process::id()}).to_string(),
    );

    s.exits(2, "run greet").has("--fix");
    s.exits(0, "check --fix");
    s.answers(0, "run greet --tier strict", "y\ny\n");
    assert_eq!(s.model.steps(), [Design, Work, Verify, Final]);
    assert!(s.model.calls().iter().all(|call| call.model == "second"));
}
