//! Pi's RPC mode: JSON lines on standard input and output.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;

use diablo_base::pattern;
use diablo_core::history::usage::Usage;
use diablo_core::prompts::SYSTEM;
use diablo_host::process::sandbox::pi_folder;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::events::{AgentEvent, Ready, TurnEnd};
use super::spec::{Memory, Spec};
use super::trouble::{Signal, classify};

/// Pi keeps a session only for a conversation that is to be remembered.
pub(super) fn arguments(spec: &Spec, folder: &Path, memory: Memory) -> Vec<OsString> {
    let assignment = &spec.assignment;
    // The prompt carries the constitution, so Pi must not load it again.
    let mut arguments: Vec<OsString> = ["--mode", "rpc", "--no-context-files"]
        .map(Into::into)
        .into();
    let mut add = |flag: &str, value: OsString| arguments.extend([flag.into(), value]);
    add("--thinking", assignment.thinking.name().into());
    if let (Some(provider), Some(model)) = (&assignment.provider, &assignment.model) {
        add("--provider", provider.into());
        add("--model", model.into());
    }
    if !has_own_system_prompt(spec, folder) {
        add("--system-prompt", SYSTEM.trim_end().into());
    }

    match memory {
        // Such a role writes at most a new file, and a tool's description is paid for in every request.
        Memory::None => {
            arguments.extend(["--no-session", "--exclude-tools", "edit"].map(Into::into))
        }
        Memory::Kept { folder, resume, .. } => {
            add("--session-dir", folder.into());
            add(
                "--session-id",
                resume
                    .map_or_else(crate::store::journal::new_id, str::to_owned)
                    .into(),
            );
        }
    }
    arguments
}

fn has_own_system_prompt(spec: &Spec, folder: &Path) -> bool {
    let folders = [folder.join(".pi"), pi_folder()];
    folders
        .iter()
        .any(|folder| folder.join("SYSTEM.md").exists())
        || spec
            .launch
            .command
            .iter()
            .any(|word| word == "--system-prompt")
}

/// The fields that matter. The rest, such as a whole conversation in `agent_end`,
/// is skipped unread.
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
    entry: Value,
}

/// One Pi process, turned into [`AgentEvent`]s.
pub(super) struct Link {
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    keeps_session: bool,
    /// The start of a line whose reading was broken off.
    partial: Vec<u8>,
    events: VecDeque<AgentEvent>,
    /// The turn's latest assistant message.
    last: Value,
    /// Pi has retried since the last message that went well.
    has_retried: bool,
    /// Steering messages that have not come back as part of the conversation.
    unheard: Vec<String>,
}

impl Link {
    pub fn new(stdin: ChildStdin, stdout: ChildStdout, memory: Memory) -> Self {
        Self {
            stdin,
            stdout: BufReader::new(stdout),
            keeps_session: matches!(memory, Memory::Kept { .. }),
            partial: Vec::new(),
            events: VecDeque::new(),
            last: Value::Null,
            has_retried: false,
            unheard: Vec::new(),
        }
    }

    async fn send(&mut self, command: Value) -> Result<(), TurnEnd> {
        self.stdin
            .write_all(format!("{command}\n").as_bytes())
            .await
            .map_err(|_| TurnEnd::Exited)
    }

    /// The next line that can be read. Dialogs are cancelled on the way.
    async fn receive(&mut self) -> Result<Line, TurnEnd> {
        loop {
            if !self
                .stdout
                .read_until(b'\n', &mut self.partial)
                .await
                .is_ok_and(|read| read > 0)
            {
                return Err(TurnEnd::Exited);
            }

            // JavaScript can split a surrogate pair, and a lone half is no Unicode.
            let bytes = std::mem::take(&mut self.partial);
            let text = String::from_utf8_lossy(&bytes);
            let mended =
                || pattern!(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").replace_all(&text, r"\ufffd");
            let Ok(line) =
                serde_json::from_str::<Line>(&text).or_else(|_| serde_json::from_str(&mended()))
            else {
                continue;
            };

            let is_dialog = matches!(
                line.method.as_str(),
                Some("select" | "confirm" | "input" | "editor")
            );
            if line.r#type != "extension_ui_request" || !is_dialog {
                return Ok(line);
            }

            // Nobody is there to answer, and an open dialog blocks Pi for good.
            self.send(json!({"type": "extension_ui_response", "id": line.id, "cancelled": true}))
                .await?;
        }
    }

    /// Lines that come before the response are dropped, so this is not for use during a turn.
    pub async fn request(&mut self, command: &str) -> Result<Value, TurnEnd> {
        self.send(json!({"type": command, "id": command})).await?;
        loop {
            let line = self.receive().await?;
            if line.r#type == "response" && line.command == command {
                return if line.success == true {
                    Ok(line.data)
                } else {
                    Err(TurnEnd::Failed(words(&line.error)))
                };
            }
        }
    }

    pub async fn ready(&mut self) -> Result<Ready, TurnEnd> {
        let state = self.request("get_state").await?;
        let thread = state["sessionId"]
            .as_str()
            .filter(|_| self.keeps_session)
            .map(str::to_owned);
        Ok(Ready {
            remembers: thread.is_some() && state["messageCount"].as_u64() > Some(1),
            thread,
            reads: &[],
        })
    }

    pub async fn send_prompt(&mut self, text: &str) {
        self.last = Value::Null;
        if let Err(end) = self
            .send(json!({"type": "prompt", "id": "prompt", "message": text}))
            .await
        {
            self.events.push_back(AgentEvent::Ended(end));
        }
    }

    pub async fn steer(&mut self, message: &str) {
        self.unheard.push(message.to_owned());
        // If Pi has died, its next event says so.
        let _ = self
            .send(json!({"type": "steer", "message": message}))
            .await;
    }

    /// A message that came as the turn ended would stay in Pi's queue.
    pub async fn take_unheard(&mut self) -> Vec<String> {
        if !self.unheard.is_empty() {
            let _ = self.request("clear_queue").await;
        }
        std::mem::take(&mut self.unheard)
    }

    pub async fn next_event(&mut self) -> AgentEvent {
        loop {
            if let Some(event) = self.events.pop_front() {
                return event;
            }

            match self.receive().await {
                Ok(line) => self.translate(line),
                Err(end) => return AgentEvent::Ended(end),
            }
        }
    }

    /// A turn ends only when Pi settles, refuses the prompt, or hands it to an extension.
    fn translate(&mut self, line: Line) {
        let mut tell = |event| self.events.push_back(event);
        match line.r#type.as_str() {
            "response" if line.command == "steer" => {}
            "response" if line.success == false => tell(AgentEvent::Ended(classify(
                &words(&line.error),
                Signal::default(),
            ))),
            "response" if line.data["disposition"] == "handled" => {
                let cause = "A Pi extension took the prompt, so no model saw it.";
                tell(AgentEvent::Ended(TurnEnd::Failed(cause.into())));
            }
            "tool_execution_start" => {
                let subject = ["command", "path", "pattern"]
                    .iter()
                    .find_map(|key| line.args[key].as_str());
                tell(AgentEvent::ToolCall(format!(
                    "{} {}",
                    words(&line.tool_name),
                    subject.unwrap_or_default()
                )));
            }
            "auto_retry_start" => {
                self.has_retried = true;
                tell(AgentEvent::Trouble(words(&line.error_message)));
            }
            "compaction_end" if line.result["usage"].is_object() => {
                tell(AgentEvent::Usage {
                    usage: usage(&line.result["usage"]),
                    more: true,
                });
            }
            "entry_appended" if line.entry["type"] == "usage" => {
                tell(AgentEvent::Usage {
                    usage: usage(&line.entry["usage"]),
                    more: true,
                });
            }
            "message_end" if line.message["role"] == "assistant" => {
                let more = line.message["stopReason"] != "stop";
                tell(AgentEvent::Record(line.message.to_string()));
                tell(AgentEvent::Text(text_of(&line.message)));
                tell(AgentEvent::Usage {
                    usage: usage(&line.message["usage"]),
                    more,
                });
                self.has_retried &= line.message["stopReason"] == "error";
                self.last = line.message;
            }
            "message_end" if line.message["role"] == "user" => {
                let heard = line.message["content"]
                    .as_str()
                    .map_or_else(|| text_of(&line.message), str::to_owned);
                self.unheard.retain(|message| !heard.contains(message));
                if self.last["stopReason"] == "stop" {
                    tell(AgentEvent::Finished(text_of(&self.last)));
                }
            }
            "message_end" => {
                tell(AgentEvent::Record(line.message.to_string()));
                if line.message["usage"].is_object() {
                    tell(AgentEvent::Usage {
                        usage: usage(&line.message["usage"]),
                        more: true,
                    });
                }
            }
            "agent_settled" => tell(AgentEvent::Ended(ending(
                &self.last,
                line.aborted == true,
                std::mem::take(&mut self.has_retried),
            ))),
            _ => {}
        }
    }
}

fn words(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn text_of(message: &Value) -> String {
    let parts = message["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|part| part["type"] == "text");
    parts
        .filter_map(|part| part["text"].as_str())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Pi reports 0 for a model whose prices it does not know.
fn usage(usage: &Value) -> Usage {
    match usage["totalTokens"].as_u64().filter(|tokens| *tokens > 0) {
        None => Usage::default(),
        tokens => Usage::reported(
            tokens,
            usage["cost"]["total"].as_f64().filter(|cost| *cost > 0.0),
        ),
    }
}

/// Pi exits 0 and keeps partial text whatever happened,
/// so only the last message's stop reason counts.
fn ending(last: &Value, aborted: bool, is_passing: bool) -> TurnEnd {
    let text = text_of(last);
    match last["stopReason"].as_str() {
        _ if aborted => TurnEnd::Failed("Pi aborted the turn.".into()),
        // Some routers answer with nothing at all when the provider behind them is down.
        Some("stop") if text.is_empty() && last["usage"]["totalTokens"] == 0 => {
            TurnEnd::Unavailable {
                error: "The provider sent an empty reply.".into(),
                until: None,
            }
        }
        Some("stop") => TurnEnd::Reply(text),
        Some("length") => TurnEnd::CutOff(text),
        Some("error") => classify(
            &words(&last["errorMessage"]),
            Signal {
                is_passing,
                resets_at: None,
            },
        ),
        reason => TurnEnd::Failed(format!(
            "Pi ended the turn without a reply ({}).",
            reason.unwrap_or("no message")
        )),
    }
}
