//! From a rough idea to issue files.

use diablo_rig::Step::*;
use diablo_rig::*;
use rustix::process::Signal;

fn writes_prd(text: &str) -> Reply {
    bash(write_command(".plans/cards-prd.md", text)).then("The PRD is written.")
}

fn writes_issues() -> Reply {
    let issue = |title| {
        format!(
            "# {title}\n\n## Acceptance criteria\n\n- [ ] AC-001: {title} works\n- [ ] It is tested\n"
        )
    };
    let files = ["01-buy", "02-redeem"]
        .map(|name| write_command(&format!(".plans/issues/{name}.md"), &issue(name)));
    bash(files.join("; "))
}

#[test]
fn only_an_approved_prd_becomes_issue_files() {
    let s = Sandbox::new();
    s.model.plays(
        Interview,
        [
            say("Who buys them?"),
            writes_prd("# Cards\nFirst."),
            writes_prd("# Cards\nSecond."),
        ],
    );
    s.model.plays(Decompose, [writes_issues()]);
    s.exits(3, "intake cards").has("Who buys them?");
    s.exits(2, "intake cards --approve").has("no PRD");
    s.answers(3, "intake cards", "Shoppers do.\n").has("First.");
    s.model
        .last_prompt(Interview)
        .has("Who buys them?")
        .has("Shoppers do.");
    assert_eq!(s.json("status cards")["waiting"], "prd");
    s.exits(3, "intake cards --reject --say 'They must expire.'");
    assert!(s.model.calls_of(Decompose).is_empty() && !s.exists(".scratch/cards/issues"));

    s.answers(0, "intake cards", "approve\n");
    s.model
        .last_prompt(Decompose)
        .has("Second.")
        .lacks("First.");
    s.exits(0, "check cards");
    assert_eq!(
        s.json("status cards")["criteria"].as_array().unwrap().len(),
        4,
        "the ids were made unique"
    );
    s.exits(2, "intake cards").has("criteria already");
}

#[test]
fn a_killed_intake_goes_on_with_the_answer_it_was_given() {
    let s = Sandbox::new();
    let endless = Reply {
        delay: std::time::Duration::MAX / 2,
        ..say("")
    };
    s.model.plays(
        Interview,
        [say("Who buys them?"), endless, say("Do they expire?")],
    );
    s.exits(3, "intake cards");
    let mut intake = s.start("intake cards --say 'Shoppers do.'");
    wait_until("the second turn", || s.model.calls().len() == 2);
    s.signal(intake.id(), Signal::KILL);
    intake.wait().unwrap();
    s.leaves_no_process();
    s.exits(3, "intake cards").has("Do they expire?");
    s.model.last_prompt(Interview).has("Shoppers do.");
}
