//! The agents' hook events, and the forms in which they are answered.

use std::path::PathBuf;

use diablo_base::text::bounded;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Error, Result};

/// Claude Code cuts a reason at 10,000 characters.
const MOST_BYTES: usize = 8000;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct HookEvent {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    pub(super) prompt: Option<String>,
    // The rest are Cursor's.
    conversation_id: Option<String>,
    pub(super) generation_id: Option<String>,
    workspace_roots: Vec<PathBuf>,
    status: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Moment {
    Start,
    Prompt,
    Stop,
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub enum HookAnswer {
    Silent,
    /// The agent may stop, and the person reads this.
    Tell(String),
    SendBack(String),
}

impl HookEvent {
    pub fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::refused(
                format!("standard input is no hook event: {error}"),
                "An agent runs this. `diablo hook install <agent>` sets that up.",
            )
        })
    }

    pub fn folder(&self) -> PathBuf {
        let named = self
            .cwd
            .iter()
            .chain(&self.workspace_roots)
            .find(|folder| folder.is_dir());
        named.cloned().unwrap_or_else(|| ".".into())
    }

    pub(super) fn conversation(&self) -> String {
        self.conversation_id
            .clone()
            .or(self.session_id.clone())
            .unwrap_or_default()
    }

    pub(super) fn moment(&self) -> Moment {
        let has_finished = self
            .status
            .as_deref()
            .is_none_or(|status| status == "completed");
        match self.hook_event_name.as_str() {
            "SessionStart" | "sessionStart" => Moment::Start,
            "UserPromptSubmit" | "BeforeAgent" | "beforeSubmitPrompt" => Moment::Prompt,
            "Stop" | "AfterAgent" | "stop" if has_finished => Moment::Stop,
            _ => Moment::Other,
        }
    }

    pub fn reply(&self, answer: &HookAnswer) -> Value {
        match answer {
            HookAnswer::Silent if self.hook_event_name == "beforeSubmitPrompt" => {
                json!({"continue": true})
            }
            HookAnswer::Silent => json!({}),
            HookAnswer::Tell(words) => json!({"systemMessage": bounded(words, MOST_BYTES)}),
            HookAnswer::SendBack(words) if self.conversation_id.is_some() => {
                json!({"followup_message": bounded(words, MOST_BYTES)})
            }
            HookAnswer::SendBack(words) => {
                json!({"decision": "block", "reason": bounded(words, MOST_BYTES)})
            }
        }
    }
}
