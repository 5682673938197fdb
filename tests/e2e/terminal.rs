//! The interactive flows, in a real terminal.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

#[test]
fn an_issue_is_picked_negotiated_and_taken_through_its_gates() {
    let s = Sandbox::new();
    s.configure(json!({"verify": {"commands": ["true"]}}));
    s.model.plays(
        Plan,
        [
            writes_plan(&plan(&["Greet"])),
            say("I keep it: one stage is enough."),
        ],
    );
    s.model.plays(
        Work,
        [bash(
            "until [ -e $RIG/go ]; do sleep 0.1; done; touch built",
        )],
    );
    let terminal = Terminal::open(
        &s,
        100,
        100,
        "diablo plan && diablo run greet --tier strict",
    );
    terminal
        .shows("Not started")
        .press(&["Enter"])
        .shows("Challenge the plan");
    terminal
        .press(&["plit it.", "C-a", "S", "Enter"])
        .shows("I keep it")
        .enter("approve");
    s.model.last_prompt(Plan).has("Split it.");
    terminal.shows("bash : rig-call").shows("cost $").enter("n");
    s.write("../go", "");
    terminal
        .shows("Approve?")
        .enter("maybe")
        .shows("is no answer")
        .enter("y");
    terminal.shows("Final verification waits");
    wait_until("the last gate's question", || {
        terminal.screen().matches("Approve?").count() == 3
    });
    terminal
        .enter("n")
        .shows("What should change?")
        .enter("Louder.")
        .shows("[exit 1]");
    assert_eq!(s.events("gate-answer")[1]["note"], "Louder.");
}

#[test]
fn intake_is_left_with_ctrl_c_and_taken_up_again() {
    let s = Sandbox::new();
    s.model
        .plays(Interview, [say("Who buys them?"), say("Do they expire?")]);
    let terminal = Terminal::open(
        &s,
        100,
        40,
        "diablo intake cards; echo left $?; diablo intake cards",
    );
    terminal
        .shows("Answer in plain words")
        .press(&["C-c"])
        .shows("left 130");
    wait_until("the question again", || {
        terminal.screen().matches("Answer in plain words").count() == 2
    });
    terminal
        .enter("Shoppers.")
        .shows("Do they expire?")
        .press(&["C-d"])
        .shows("[exit 3]");
}

#[test]
fn tables_fit_a_narrow_terminal_and_no_color_is_obeyed() {
    let s = Sandbox::new();
    s.exits(0, "run greet --tier quick");
    let terminal = Terminal::open(&s, 30, 40, "NO_COLOR=1 diablo status");
    let screen = terminal.shows("[exit 0]").screen();
    assert!(
        screen
            .has("greet")
            .lines()
            .all(|line| line.trim_end().chars().count() <= 30),
        "{screen}"
    );
    terminal.tmux(&["capture-pane", "-p", "-e"]).lacks("\u{1b}");
}
