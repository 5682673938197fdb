//! Reviewing through plain LSP: nothing written is lost, and nothing is merged unseen.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

use diablo_rig::shop::*;

const DIAGNOSTICS: &str = "textDocument/publishDiagnostics";
const CONVERSATION: &str = ".diablo/greet/conversation.md";
const PATCH: &str = ".diablo/greet/changes.diff";

fn editor(s: &Sandbox) -> LspClient {
    let mut client = LspClient::start(s, json!({"window": {"showMessage": {}}}));
    client.open(ISSUE_PATH, &s.read(ISSUE_PATH));
    client
}

fn done() -> Sandbox {
    let s = Sandbox::new();
    s.model
        .plays(Work, [bash("printf 'one\\ntwo\\nthree\\n' > words.txt")]);
    s.exits(0, "run greet --direct");
    s
}

fn types(s: &Sandbox, client: &mut LspClient, words: &str) {
    client.request("workspace/executeCommand", json!({"command": "diablo.showConversation", "arguments": [{"root": s.root, "issue": "greet"}]}));
    client.open(
        CONVERSATION,
        &format!("{}\n{words}\n", s.read(CONVERSATION)),
    );
}

fn shows_typed_words_first(before: &str, title: &str, button: &str, hearer: Step) {
    let s = Sandbox::new();
    s.configure(json!({"gate": "approval"}));
    s.diablo(before, "");
    let (mut client, calls) = (editor(&s), s.model.calls_of(hearer).len());
    types(&s, &mut client, "Use French");

    client.act(ISSUE_PATH, 0, title);
    client.answers("Use French", button);
    if title == "Decline stage" {
        client.act(ISSUE_PATH, 0, "Resume run");
    }

    wait_until("the next turn", || s.model.calls_of(hearer).len() > calls);
    assert_eq!(
        s.model.last_prompt(hearer).contains("Use French"),
        button == "Send it"
    );
}

cases! { shows_typed_words_first:
    approve_plan("plan greet", "Approve plan", "Send it", Plan);
    run_and_send("status", "Run directly", "Send it", Work);
    run_and_leave("status", "Run directly", "Leave it and go on", Work);
    decline_stage("run greet", "Decline stage", "Send it", Work);
}

#[test]
fn hand_edits_to_a_draft_reach_the_architect() {
    let s = Sandbox::new();
    s.exits(3, "plan greet");
    s.sh(
        "perl -pi -e 's/It is built/It is built in French/' .worktrees/greet/.plans/greet-plan.md",
    );
    s.exits(3, "plan greet --say Shorter");
    s.model
        .last_prompt(Plan)
        .has("+- Objective: It is built in French");
}

#[test]
fn a_prd_keeps_hand_edits_and_can_be_approved_after_a_rejection() {
    let s = Sandbox::new();
    s.write(ISSUE_PATH, "# Greet\n");
    s.model.plays(
        Interview,
        [
            bash(write_command(".plans/greet-prd.md", "# PRD\n")),
            say("Noted."),
        ],
    );
    let files =
        ["01-a", "02-b"].map(|name| write_command(&format!(".plans/issues/{name}.md"), ISSUE));
    s.model.plays(Decompose, [bash(files.join("; "))]);
    s.diablo("intake greet", "");
    s.sh("echo In French. >> .scratch/greet/[Pp][Rr][Dd].md");
    s.diablo("intake greet --say More", "");
    s.model.last_prompt(Interview).has("+In French.");

    let mut client = editor(&s);
    client.hears(DIAGNOSTICS, "PRD waits").lacks("no-criteria");
    s.diablo("intake greet --reject", "");
    client.hears(DIAGNOSTICS, "Intake waits");
    client.act(ISSUE_PATH, 0, "Approve PRD");
    client.hears("window/showMessage", "01-a.md");
    client.hears("window/showMessage", "02-b.md");
    s.model.last_prompt(Decompose).has("In French.");
}

fn comments_in_an_old_diff(now: &str, expected: Value) {
    let s = done();
    let (mut client, patch) = (editor(&s), s.exits(0, "diff greet"));
    client.open(PATCH, &patch);
    s.write(".worktrees/greet/words.txt", now);

    let row = patch.lines().position(|line| line == "+three").unwrap();
    let mut action = client.action(PATCH, row as u32, "Comment on this line");
    action["arguments"][0]["note"] = json!("Spell it 3");
    client.request("workspace/executeCommand", action);
    client.hears("window/showMessage", "Kept");

    let comment = &s.json("status greet")["comments"][0];
    assert_eq!(
        json!([comment["line"], comment["lineText"], comment["outdated"]]),
        expected
    );
}

cases! { comments_in_an_old_diff:
    follow_their_line("zero\none\ntwo\nthree\n", json!([4, "three", false]));
    or_are_marked_outdated("one\n", json!([3, "three", true]));
}

#[test]
fn a_comment_is_reworded_sent_from_the_diff_and_stays_with_its_answer() {
    let s = done();
    s.exits(0, "comment greet words.txt:1 Wrong");
    s.exits(0, "comment greet words.txt:2 Drop");
    s.exits(0, "comment greet --edit 1 'Add a fourth'");
    s.model.plays(
        Work,
        [bash("echo four >> words.txt").then("Done.\nCOMMENT 1: I added four.")],
    );
    let (mut client, file) = (editor(&s), ".worktrees/greet/words.txt");
    client.open(file, &s.read(file));

    client.act(file, 1, "Drop comment 2");
    client.hears("window/showMessage", "Dropped");
    client.act(file, 0, "Send the comments to a Worker");

    client
        .hears(DIAGNOSTICS, "Resolved: Add a fourth")
        .has("The Worker: I added four.");
    s.model
        .last_prompt(Work)
        .lacks("Wrong\n")
        .lacks("words.txt:2");
    client.act(ISSUE_PATH, 0, "Show changes since review");
    client.hears("window/showMessage", "changes.diff");
    s.read(PATCH).has("+four").lacks("+one");
}

#[test]
fn words_that_are_refused_are_kept() {
    let s = done();
    let mut client = editor(&s);
    let comment =
        json!({"root": s.root, "issue": "greet", "place": "ghost.txt:1", "note": "A long thought"});
    client.request(
        "workspace/executeCommand",
        json!({"command": "diablo.comment", "arguments": [comment]}),
    );
    client.hears("window/showMessage", "kept in the conversation");
    assert!(s.read(CONVERSATION).ends_with("A long thought\n"));
}

#[test]
fn a_message_after_the_last_worker_is_known_as_never_seen() {
    let s = Sandbox::new();
    let judge = checklist(&["README.md", "README.md"]);
    s.model.plays(
        Final,
        [
            bash("touch $RIG/judging; until test -f $RIG/go; do sleep 0.1; done").then(&judge.text),
            judge,
        ],
    );
    let mut run = s.start("run greet --direct");
    s.reached("judging");
    s.exits(0, "say greet 'Use French'");
    assert_eq!(s.json("status greet")["messages"][0]["state"], "queued");
    wait_until("the message", || !s.events("steered").is_empty());
    s.write("../go", "");
    assert!(run.wait().unwrap().success());

    let mut client = editor(&s);
    types(&s, &mut client, "");
    client.hears(DIAGNOSTICS, "Never seen");
    client.act(ISSUE_PATH, 0, "Send the unseen message to a Worker");
    wait_until("the delivery", || {
        s.json("status greet")["messages"][0]["state"] == "delivered"
    });
}

#[test]
fn a_yes_to_a_merge_counts_only_for_the_doubts_that_were_shown() {
    let s = done();
    s.sh("cd .worktrees/greet; echo four >> words.txt; git commit -qam 'By hand'");
    let mut client = editor(&s);
    client
        .hears(DIAGNOSTICS, "An unjudged commit")
        .has(r#""severity":2"#);

    client.act(ISSUE_PATH, 0, "Merge");
    s.exits(0, "comment greet words.txt:1 Wait");
    client.answers("By hand", "Merge anyway");
    assert!(!s.exists("words.txt"));

    client.answers("An open comment", "Merge anyway");
    wait_until("the merge", || s.exists("words.txt"));
}

#[test]
fn paid_work_is_announced_and_work_is_discarded_only_after_a_question() {
    let s = done();
    s.sh("touch theirs; git add theirs; git commit -qm Theirs; touch .worktrees/greet/mine.txt");
    let (mut client, calls) = (editor(&s), s.model.calls().len());

    client.act(ISSUE_PATH, 0, "Update from target");
    client.answers("costs tokens", "Not now");
    let words = json!({"root": s.root, "issue": "greet", "note": "Use French"});
    client.request(
        "workspace/executeCommand",
        json!({"command": "diablo.say", "arguments": [words]}),
    );
    client.answers("is not running", "Not now");
    s.read(CONVERSATION).has("Use French");

    client.act(ISSUE_PATH, 0, "Discard work");
    client.answers("with 1 commit; uncommitted edits to mine.txt", "Discard");
    client.action(ISSUE_PATH, 0, "Run directly");
    assert_eq!(
        (s.sh("git branch --list 'diablo/*'"), s.model.calls().len()),
        ("".into(), calls)
    );
}

#[test]
fn a_diff_holds_a_working_workers_edits_renames_and_binary_files() {
    let s = Sandbox::new();
    let work = "mv README.md READ.md; printf '\\0\\1' > logo.png; touch $RIG/working; sleep 500";
    s.model.plays(Work, [bash(work)]);
    let mut run = s.start("run greet --direct");
    s.reached("working");

    let diff = editor(&s).request("diablo/diff", json!({"root": s.root, "issue": "greet"}));
    s.exits(0, "cancel greet");
    run.wait().unwrap();

    let files = &diff["result"]["files"];
    assert_eq!(
        [&files[0]["renamedFrom"], &files[0]["path"]],
        ["README.md", "READ.md"],
        "{diff}"
    );
    files[1]["after"].to_string().has("A binary file: 2 bytes");
}

#[test]
fn a_title_does_not_outlive_its_cause() {
    let s = done();
    s.write("words.txt", "in the way");
    s.exits(1, "merge greet");
    s.exits(0, "status greet").has("not merged");
    s.sh("rm words.txt");
    s.exits(0, "status greet").lacks("not merged");

    s.model
        .plays(Final, [checklist(&["README.md", "ghost.rs"])]);
    s.exits(1, "run greet --note Again");
    let mut client = editor(&s);
    client
        .at("codeLens", ISSUE_PATH, 0, 0)
        .to_string()
        .has("Accept criterion");
    s.exits(0, "status").has("failed");
    s.exits(0, "accept greet AC-002");
    s.exits(0, "status").lacks("failed");
}

#[test]
fn a_missing_agent_and_a_damaged_log_show_with_an_action() {
    let mut s = Sandbox::new();
    s.set("DIABLO_PI_BIN", "/nowhere/pi");
    let mut client = editor(&s);
    client.hears(DIAGNOSTICS, "no-agent").has("/nowhere/pi");
    client.action(ISSUE_PATH, 0, "Check the setup");

    s.write(".diablo/greet/events.jsonl", "nonsense\nnonsense\n");
    client.act(ISSUE_PATH, 0, "Open the damaged log");
    client.hears("window/showMessage", "events.jsonl");
}

#[test]
fn a_changed_behaviour_is_allowed_by_an_action() {
    let s = shop(json!({"retry": {"limit": 0}}));
    let mills = "perl -pi -e 's/100/1000/; s/150/1500/' money.py test_money.py";
    s.model.plays(
        Work,
        [bash(format!(
            "{}; {mills}",
            builds(FREE, REAL).command.unwrap()
        ))],
    );
    s.exits(1, "run greet --direct");

    let (mut client, file) = (editor(&s), ".worktrees/greet/test_money.py");
    client.open(file, &s.read(file));
    client.hears(DIAGNOSTICS, "changed-behaviour");
    client.act(
        ISSUE_PATH,
        0,
        "Allow the change to test_money.py::test_cents",
    );
    client.hears("window/showMessage", "Done");
}

#[test]
fn my_changes_are_proven_in_my_own_files_until_i_edit_them() {
    let s = shop(json!({}));
    s.sh("git rm -rq .scratch diablo.config.json; git commit -qm Plain");
    lay(
        &s,
        FREE,
        &HOLLOW.replace("postage(80)", "assert postage(80) == 0"),
    );
    let mut client = LspClient::start(&s, json!({}));

    client.act("postage.py", 0, "Prove my changes");
    client
        .hears(DIAGNOSTICS, "total > 50")
        .has(&client.uri("postage.py"))
        .has("unreached");
    client.hears("window/showMessage", "Proven");

    s.write("postage.py", format!("# Soon\n{FREE}"));
    client.hears(DIAGNOSTICS, "stale").lacks("survivor");
}
