//! Pi's RPC mode: JSON lines on standard input and output.

use std::ffi::OsString;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::trouble::classify;
use super::{Activity, Listener, Memory, Ready, TurnEnd};
use crate::config::roles::Casting;
use crate::history::usage::Usage;

pub(super) fn arguments(casting: &Casting, memory: Memory) -> Vec<OsString> {
    // The prompt carries the constitution, so Pi must not load it again.
    let mut arguments: Vec<OsString> = ["--mode", "rpc", "--no-context-files"].map(Into::into).into();
    let mut add = |flag: &str, value: OsString| arguments.extend([flag.into(), value]);
    add("--thinking", format!("{:?}", casting.thinking).to_lowercase().into());
    if let (Some(provider), Some(model)) = (&casting.provider, &casting.model) {
        add("--provider", provider.into());
        add("--model", model.into());
    }
    match memory {
        Memory::None => arguments.push("--no-session".into()),
        Memory::Kept { folder, resume } => {
            add("--session-dir", folder.into());
            add("--session-id", resume.map_or_else(crate::store::journal::new_id, str::to_owned).into());
        }
    }
    arguments
}

/// The fields that matter. The rest, such as a whole conversation in `agent_end`, is skipped unread.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    r#type: String,
    id: Value,
    command: Value,
    success: Value,
    error: Value,
    data: Value,
    message: Value,
    tool_name: Value,
    args: Value,
    aborted: Value,
    method: Value,
    result: Value,
    error_message: Value,
}

pub(super) struct Link {
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    keeps_session: bool,
}

impl Link {
    pub fn new(stdin: ChildStdin, stdout: ChildStdout, memory: Memory) -> Self {
        Self { stdin, stdout: BufReader::new(stdout), keeps_session: matches!(memory, Memory::Kept { .. }) }
    }

    async fn send(&mut self, command: Value) -> Result<(), TurnEnd> {
        self.stdin.write_all(format!("{command}\n").as_bytes()).await.map_err(|_| TurnEnd::Exited)
    }

    async fn receive(&mut self) -> Result<Line, TurnEnd> {
        loop {
            let mut bytes = Vec::new();
            if !self.stdout.read_until(b'\n', &mut bytes).await.is_ok_and(|read| read > 0) {
                return Err(TurnEnd::Exited);
            }
            // JavaScript can split a surrogate pair, and a lone half is no Unicode.
            let text = String::from_utf8_lossy(&bytes);
            let mended = || pattern!(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").replace_all(&text, r"\ufffd");
            let Ok(line) = serde_json::from_str::<Line>(&text).or_else(|_| serde_json::from_str(&mended())) else {
                continue;
            };
            let is_dialog = matches!(line.method.as_str(), Some("select" | "confirm" | "input" | "editor"));
            if line.r#type != "extension_ui_request" || !is_dialog {
                return Ok(line);
            }
            // Nobody is there to answer, and an open dialog blocks Pi for good.
            self.send(json!({"type": "extension_ui_response", "id": line.id, "cancelled": true})).await?;
        }
    }

    pub async fn request(&mut self, command: &str) -> Result<Value, TurnEnd> {
        self.send(json!({"type": command, "id": command})).await?;
        loop {
            let line = self.receive().await?;
            if line.r#type == "response" && line.command == command {
                return if line.success == true { Ok(line.data) } else { Err(TurnEnd::Failed(words(&line.error))) };
            }
        }
    }

    pub async fn ready(&mut self) -> Result<Ready, TurnEnd> {
        let state = self.request("get_state").await?;
        let thread = state["sessionId"].as_str().filter(|_| self.keeps_session).map(str::to_owned);
        Ok(Ready { remembers: thread.is_some() && state["messageCount"].as_u64() > Some(1), thread, reads: &[] })
    }

    pub async fn prompt(&mut self, text: &str, listener: Listener<'_>) -> TurnEnd {
        self.turn(text, listener).await.unwrap_or_else(|end| end)
    }

    async fn turn(&mut self, text: &str, listener: Listener<'_>) -> Result<TurnEnd, TurnEnd> {
        self.send(json!({"type": "prompt", "id": "prompt", "message": text})).await?;
        let mut tell = |activity| if listener(activity).is_break() { Err(TurnEnd::Stopped) } else { Ok(()) };
        let mut last = Value::Null;
        loop {
            let line = self.receive().await?;
            match line.r#type.as_str() {
                "response" if line.success == false => return Ok(classify(&words(&line.error))),
                "response" if line.data["disposition"] == "handled" => {
                    return Ok(TurnEnd::Failed("A Pi extension took the prompt, so no model saw it.".into()));
                }
                "tool_execution_start" => {
                    let subject = ["command", "path", "pattern"].iter().find_map(|key| line.args[key].as_str());
                    tell(Activity::Tool(format!("{} {}", words(&line.tool_name), subject.unwrap_or_default())))?;
                }
                "auto_retry_start" => tell(Activity::Tool(format!("retrying after: {}", words(&line.error_message))))?,
                "compaction_end" if line.result["usage"].is_object() => {
                    tell(Activity::Spent { usage: usage(&line.result["usage"]), more: true })?;
                }
                "message_end" if line.message["role"] != "user" => {
                    tell(Activity::Record(line.message.to_string()))?;
                    if line.message["role"] == "assistant" {
                        last = line.message;
                        tell(Activity::Spent { usage: usage(&last["usage"]), more: last["stopReason"] != "stop" })?;
                    }
                }
                "agent_settled" => return Ok(ending(&last, line.aborted == true)),
                _ => {}
            }
        }
    }
}

fn words(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Pi reports 0 for a model whose prices it does not know.
fn usage(usage: &Value) -> Usage {
    match usage["totalTokens"].as_u64().filter(|tokens| *tokens > 0) {
        None => Usage::default(),
        tokens => Usage::reported(tokens, usage["cost"]["total"].as_f64().filter(|cost| *cost > 0.0)),
    }
}

/// Pi exits 0 and keeps partial text whatever happened, so only the last message's stop reason counts.
fn ending(last: &Value, aborted: bool) -> TurnEnd {
    let parts = last["content"].as_array().into_iter().flatten().filter(|part| part["type"] == "text");
    let text = parts.filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n");
    match last["stopReason"].as_str() {
        _ if aborted => TurnEnd::Failed("Pi aborted the turn.".into()),
        Some("stop") => TurnEnd::Reply(text),
        Some("length") => TurnEnd::CutOff(text),
        Some("error") => classify(&words(&last["errorMessage"])),
        reason => TurnEnd::Failed(format!("Pi ended the turn without a reply ({}).", reason.unwrap_or("no message"))),
    }
}
