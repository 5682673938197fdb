//! The language server through plain LSP, with what no real editor would send.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

const DIAGNOSTICS: &str = "textDocument/publishDiagnostics";
const MESSAGE: &str = "window/showMessage";
const CONVERSATION: &str = ".diablo/greet/conversation.md";

fn editor(s: &Sandbox, text: &str) -> LspClient {
    let literals = json!({"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}});
    let mut client = LspClient::start(s, json!({"textDocument": {"codeAction": literals}}));
    client.open(ISSUE_PATH, text);
    client
}

/// It has no capabilities at all.
fn bare_editor(s: &Sandbox) -> LspClient {
    let mut client = LspClient::start(s, json!({}));
    client.open(ISSUE_PATH, ISSUE);
    client
}

#[test]
fn writing_gets_diagnostics_fixes_completion_and_symbols_and_writes_nothing() {
    let s = Sandbox::new();
    s.write(".scratch/wave.md", ISSUE);
    let mut client = editor(&s, &format!("{ISSUE}- [ ] 😀 No id\n\nBlocked by: "));
    client.hears(DIAGNOSTICS, "ac-no-id").has("ac-open");
    client
        .action(ISSUE_PATH, 6, "Add id AC-003")
        .to_string()
        .has("\"character\":6");
    client
        .at("completion", ISSUE_PATH, 7, 0)
        .to_string()
        .has("- [ ] AC-003: ");
    client
        .at("completion", ISSUE_PATH, 8, 12)
        .to_string()
        .has("wave")
        .lacks("greet");
    client
        .at("documentSymbol", ISSUE_PATH, 0, 0)
        .to_string()
        .has("AC-002: The README is kept");
    assert_eq!(
        client.request("workspace/symbol", json!({"query": "hello"}))["result"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    client.open("diablo.config.json", "{\"gaet\": 1}");
    client.hears(DIAGNOSTICS, "Did you mean `gate`?");
    client.open("README.md", "- [ ] AC-1");
    assert_eq!(client.at("codeAction", "README.md", 0, 0), Value::Null);

    let run = client.action(ISSUE_PATH, 0, "Run with tier quick")["command"].take();
    client.request("workspace/executeCommand", run);
    client.hears(MESSAGE, "unsaved");
    assert!(!s.exists(".diablo"));
}

#[test]
fn nothing_that_an_editor_sends_ends_or_stalls_it() {
    let s = Sandbox::new();
    let mut client = bare_editor(&s);
    for frame in [
        &b"{"[..],
        b"\xff\xfe",
        b"[]",
        b"null",
        b"{\"id\": 1.5}",
        b"{\"jsonrpc\":\"2.0\",\"id\":99,\"result\":1}",
    ] {
        client.send_frame(frame);
    }
    for (method, params) in [
        ("nonsense", json!({})),
        ("textDocument/hover", json!(7)),
        ("diablo/diff", json!({"root": "/", "issue": "../x"})),
        ("workspace/executeCommand", json!({"command": "diablo.run"})),
    ] {
        assert!(
            client.request(method, params)["error"].is_object(),
            "{method}"
        );
    }
    for text in [
        "",
        "\u{feff}",
        "\r\r😀\0",
        &"> ".repeat(50_000),
        &"x".repeat(3_000_000),
        &format!("{ISSUE}```\n- [ ] AC-9"),
    ] {
        for path in [
            ISSUE_PATH,
            CONVERSATION,
            "diablo.config.json",
            ".worktrees/greet/.plans/greet-plan.md",
            ".scratch/a b.md",
        ] {
            client.open(path, text);
            for method in [
                "hover",
                "definition",
                "completion",
                "codeAction",
                "codeLens",
                "inlayHint",
                "documentSymbol",
            ] {
                client.at(method, path, 2, 1);
                client.at(method, path, u32::MAX, u32::MAX);
            }
        }
    }
    client.request("shutdown", Value::Null);
    client.notify("exit", Value::Null);
    assert!(client.process.wait().unwrap().success());
}

#[test]
fn a_folder_that_is_no_repository_is_read_and_not_run() {
    let s = Sandbox::new();
    s.sh("rm -rf .git");
    let mut client = bare_editor(&s);
    client.hears(DIAGNOSTICS, "ac-open");
    client.act(ISSUE_PATH, 0, "Run with tier quick");
    client.hears(MESSAGE, "git init");
    drop(client.process.stdin.take());
    s.leaves_no_process();
}

#[test]
fn two_editors_follow_a_terminals_run_and_answer_its_gate_once() {
    let s = Sandbox::new();
    s.configure(json!({"gate": "approval"}));
    let (mut first, mut second) = (bare_editor(&s), bare_editor(&s));
    s.exits(3, "run greet");
    first.hears(DIAGNOSTICS, "Stage 1 - Greet waits");
    let late = second.action(ISSUE_PATH, 0, "Approve stage");
    first.act(ISSUE_PATH, 0, "Approve stage");
    second.hears(MESSAGE, "Final verification waits");
    second.request("workspace/executeCommand", late);
    second.hears(MESSAGE, "answered already");
    assert_eq!(s.events("gate-answer").len(), 1);
    first.hears(DIAGNOSTICS, "ac-attested");
    first
        .at("definition", ISSUE_PATH, 4, 0)
        .to_string()
        .has(".worktrees/greet/README.md");
}

#[test]
fn intake_goes_through_the_conversation_and_keeps_what_is_typed_meanwhile() {
    let s = Sandbox::new();
    s.write(ISSUE_PATH, "# Greet\n");
    let prd = format!(
        "until [ -e $RIG/go ]; do sleep 0.1; done; {}",
        write_command(".plans/greet-prd.md", "# PRD")
    );
    s.model.plays(
        Interview,
        [say("Greet whom?"), bash(prd).then("It is written.")],
    );
    s.model.plays(
        Decompose,
        [bash(write_command(".plans/issues/01-greet.md", ISSUE))],
    );
    let mut client = LspClient::start(&s, json!({}));
    client.open(ISSUE_PATH, "# Greet\n");
    client.act(ISSUE_PATH, 0, "Start intake");
    wait_until("the question", || {
        s.read(CONVERSATION).contains("Greet whom?")
    });
    s.sh(&format!("echo Everyone. >> {CONVERSATION}"));
    client.act(ISSUE_PATH, 0, "Send answer");
    client.hears(MESSAGE, "unsent: “Everyone.”");
    client.act(ISSUE_PATH, 0, "Send answer");
    wait_until("the answer's marker", || {
        s.read(CONVERSATION).contains("turn 2")
    });
    s.sh(&format!(
        "echo 'Half a thought' >> {CONVERSATION}; touch ../go"
    ));
    wait_until("the reply", || {
        s.read(CONVERSATION).contains("It is written.")
    });
    assert!(s.read(CONVERSATION).ends_with("Half a thought\n"));
    s.model.last_prompt(Interview).has("Everyone.");
    client.act(ISSUE_PATH, 0, "Approve PRD");
    client.hears(MESSAGE, "Half a thought");
    client.act(ISSUE_PATH, 0, "Approve PRD");
    client.action(ISSUE_PATH, 0, "Run with tier quick");
}

#[test]
fn a_run_is_cancelled_resumed_accepted_merged_and_cleaned_by_actions_alone() {
    let s = Sandbox::new();
    s.model.plays(
        Work,
        [bash("touch built $RIG/working; sleep 500"), say("Done.")],
    );
    s.model
        .plays(Final, [checklist(&["built", "ghost/none.rs"])]);
    let mut client = bare_editor(&s);
    client.act(ISSUE_PATH, 0, "Run with tier strict");
    client.hears(MESSAGE, "verify.commands");
    client.act(ISSUE_PATH, 0, "Run with tier quick");
    s.reached("working");
    client.act(ISSUE_PATH, 0, "Cancel run");
    client.act(ISSUE_PATH, 0, "Resume run");
    client.hears(MESSAGE, "Halted");
    client.act(ISSUE_PATH, 5, "Accept criterion");
    client.hears(DIAGNOSTICS, "ac-accepted");
    client.act(ISSUE_PATH, 0, "Resume run");
    client.act(ISSUE_PATH, 0, "Merge");
    client.hears(MESSAGE, "Merged");
    client.act(ISSUE_PATH, 0, "Clean up");
    wait_until("the clean-up", || !s.events("cleaned").is_empty());
    assert!(s.exists("built"));
}

/// The end can arrive after the message, and Helix clears its status line at an end with no words.
#[test]
fn the_end_of_a_progress_report_says_how_it_went() {
    let s = Sandbox::new();
    let mut client = LspClient::start(&s, json!({"window": {"workDoneProgress": true}}));
    client.open(ISSUE_PATH, ISSUE);
    client.act(ISSUE_PATH, 0, "Run with tier quick");
    client.hears(MESSAGE, "Done");

    let asked = client.hears("window/workDoneProgress/create", "greet");
    let id = serde_json::from_str::<serde_json::Value>(&asked).unwrap()["id"].take();
    client.send_frame(
        json!({"jsonrpc": "2.0", "id": id, "result": null})
            .to_string()
            .as_bytes(),
    );

    client
        .hears("$/progress", r#""kind":"end""#)
        .has("Done: 2 judged by a model");
}
