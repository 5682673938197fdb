//! The demo's scripted agent. It speaks enough of Pi's RPC mode, and knows only the demo's issue.

use std::fs;
use std::io::Write;

use diablo_conductor::{Error, Result};
use serde_json::{Value, json};

use crate::exit::Exit;

/// The first try forgets that punctuation leaves dashes at the ends. The judge shows that.
const FIRST_TRY: &str = include_str!("turns/slug-first.sh");
const SECOND_TRY: &str = include_str!("turns/slug-second.sh");
/// It fails on the old code and passes on the new, and on any wrong version of the new.
const WEAK_TEST: &str = include_str!("turns/test_punctuation-weak.sh");
const REAL_TEST: &str = include_str!("turns/test_punctuation-real.sh");
const COUNTEREXAMPLE: &str = include_str!("turns/test_ends.sh");

/// Every command succeeds, and one that holds a prompt gets a whole turn.
pub fn serve(arguments: &[String]) -> Result<Exit> {
    if arguments.iter().any(|argument| argument == "--version") {
        return Ok(Exit::Done);
    }

    let model = json!({"provider": "demo", "id": "scripted"});
    for line in std::io::stdin().lines().map_while(std::result::Result::ok) {
        let command: Value = serde_json::from_str(&line).unwrap_or_default();
        send(json!({
            "type": "response",
            "command": command["type"],
            "success": true,
            "data": {"model": model, "models": [model]},
        }));

        if let Some(prompt) = command["message"].as_str() {
            let reply = turn(prompt).map_err(|error| Error::failed(error.to_string()))?;
            send(json!({
                "type": "message_end",
                "message": {
                    "role": "assistant",
                    "stopReason": "stop",
                    "content": [{"type": "text", "text": reply}],
                },
            }));
            send(json!({"type": "agent_settled", "aborted": false}));
        }
    }

    Ok(Exit::Done)
}

fn send(record: Value) {
    let _ = writeln!(std::io::stdout(), "{record}");
}

/// Reports the write as a tool call, so that the live line shows it.
fn write(path: &str, text: &str) -> std::io::Result<()> {
    send(json!({"type": "tool_execution_start", "toolName": "write", "args": {"path": path}}));
    fs::write(path, text)
}

/// The prompt alone tells which role to play and which attempt this is.
fn turn(prompt: &str) -> std::io::Result<&'static str> {
    let plays = |role: &str| prompt.contains(&format!("# You are the {role}"));
    Ok(if !prompt.contains(".scratch/tidy-slugs.md") {
        "The demo's scripted agent knows one issue only.\n\
         BLOCKED: remove `agents` and `defaults` from diablo.config.json to use a real agent."
    } else if plays("Architect") {
        write(".plans/tidy-slugs-plan.md", include_str!("turns/plan.md"))?;
        "(Scripted.) One stage is enough. I assume that titles are ASCII."
    } else if plays("Planner, doing final") && fs::read_to_string("slug.sh")? == FIRST_TRY {
        let cases = std::env::var("DIABLO_CASES").map_err(std::io::Error::other)?;
        write(&format!("{cases}/ends.sh"), COUNTEREXAMPLE)?;
        include_str!("turns/final-case.md")
    } else if plays("Planner, doing final") {
        include_str!("turns/final.md")
    } else if plays("Planner") {
        "(Scripted.) Extend the pipeline in slug.sh, and give each behaviour a test file."
    } else if plays("Worker") && prompt.contains("ends.sh") {
        write("tests/test_ends.sh", COUNTEREXAMPLE)?;
        write("slug.sh", SECOND_TRY)?;
        "(Scripted.) Both ends are trimmed, and the judge's case is a test now."
    } else if plays("Worker") && prompt.contains("still passes when the new code is made wrong") {
        write("tests/test_punctuation.sh", REAL_TEST)?;
        "(Scripted.) The punctuation test asserts the whole slug."
    } else if plays("Worker") {
        write("tests/test_case.sh", include_str!("turns/test_case.sh"))?;
        write("tests/test_punctuation.sh", WEAK_TEST)?;
        write("README.md", include_str!("turns/README.md"))?;
        write("slug.sh", FIRST_TRY)?;
        "(Scripted.) slug.sh lowers the case and drops punctuation, with a test for each."
    } else {
        "(Scripted.) Both behaviours are built and tested.\nVERDICT: PASS"
    })
}
