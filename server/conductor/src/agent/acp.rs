//! The Agent Client Protocol. Its crate changes fast, so only this module knows it.

use std::path::{Path, PathBuf};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, InitializeRequest, LoadSessionRequest, NewSessionRequest, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome,
    SessionNotification, SessionUpdate, SetSessionConfigOptionRequest, StopReason, TextContent,
};
use agent_client_protocol::{Agent, ByteStreams, Client, Error, UntypedMessage};
use serde_json::json;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::trouble::classify;
use super::{Activity, Listener, Memory, Ready, TurnEnd};
use crate::history::usage::Usage;

pub(super) struct Link {
    connecting: oneshot::Receiver<ConnectionTo<Agent>>,
    connection: Option<ConnectionTo<Agent>>,
    updates: mpsc::UnboundedReceiver<SessionUpdate>,
    folder: PathBuf,
    model: Option<String>,
    resume: Option<String>,
    session: String,
    /// pi-acp says this as a message of its own, sometimes only once the first turn has begun.
    greeting: Option<String>,
    /// Agents report the cost of the whole session so far.
    cost_so_far: f64,
}

impl Link {
    pub fn new(stdin: ChildStdin, stdout: ChildStdout, folder: &Path, model: Option<String>, memory: Memory) -> Self {
        let (send_update, updates) = mpsc::unbounded_channel();
        let (connected, connecting) = oneshot::channel();
        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    let _ = send_update.send(notification.update);
                    Ok(())
                },
                agent_client_protocol::on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| responder.respond(allow_once(&request)),
                agent_client_protocol::on_receive_request!(),
            );
        let transport = ByteStreams::new(stdin.compat_write(), stdout.compat());
        tokio::spawn(client.connect_with(transport, async move |connection: ConnectionTo<Agent>| {
            let _ = connected.send(connection.clone());
            connection.incoming_closed().await;
            Ok(())
        }));
        let resume = match memory {
            Memory::Kept { resume, .. } => resume.map(str::to_owned),
            Memory::None => None,
        };
        let (folder, session) = (folder.to_owned(), String::new());
        Self { connecting, connection: None, updates, folder, model, resume, session, greeting: None, cost_so_far: 0.0 }
    }

    pub async fn ready(&mut self) -> Result<Ready, TurnEnd> {
        let connection = (&mut self.connecting).await.map_err(|_| TurnEnd::Exited)?;
        self.connection = Some(connection.clone());
        let failed = |error| trouble(&connection, &error);
        let hello =
            connection.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await.map_err(failed)?;
        let mut remembers = false;
        if let Some(id) = self.resume.clone().filter(|_| hello.agent_capabilities.load_session) {
            remembers =
                connection.send_request(LoadSessionRequest::new(id.clone(), &self.folder)).block_task().await.is_ok();
            self.session = id;
        }
        if !remembers {
            let session =
                connection.send_request(NewSessionRequest::new(&self.folder)).block_task().await.map_err(failed)?;
            self.session = session.session_id.to_string();
            self.greeting = json!(session.meta)["piAcp"]["startupInfo"].as_str().map(str::to_owned);
        }
        if let Some(model) = &self.model {
            let option = SetSessionConfigOptionRequest::new(self.session.clone(), "model", model.as_str());
            if let Err(refusal) = connection.send_request(option).block_task().await {
                // Gemini CLI knows only the older request.
                let older =
                    UntypedMessage::new("session/set_model", json!({"sessionId": self.session, "modelId": model}));
                let named = |_| TurnEnd::Failed(format!("It does not take the model `{model}`: {}", words(&refusal)));
                connection.send_request(older.map_err(failed)?).block_task().await.map_err(named)?;
            }
        }
        let name = hello.agent_info.map(|info| info.name.to_lowercase()).unwrap_or_default();
        let reads: &[&str] = match name {
            _ if name.contains("claude") => &["CLAUDE.md"],
            _ if name.contains("codex") => &["AGENTS.md"],
            _ if name.contains("pi-acp") || name.contains("opencode") => &["AGENTS.md", "CLAUDE.md"],
            _ => &[],
        };
        Ok(Ready { thread: Some(self.session.clone()), remembers, reads })
    }

    pub async fn prompt(&mut self, text: &str, listener: Listener<'_>) -> TurnEnd {
        let Some(connection) = self.connection.clone() else { return TurnEnd::Exited };
        // Greetings, and the replay of a loaded session, are no part of the reply.
        while self.updates.try_recv().is_ok() {}
        let request = PromptRequest::new(self.session.clone(), vec![ContentBlock::Text(TextContent::new(text))]);
        let mut response = std::pin::pin!(connection.send_request(request).block_task());
        let mut reply = Reply::default();
        let response = loop {
            tokio::select! {
                biased;
                Some(update) = self.updates.recv() => {
                    if self.activities(update, &mut reply).into_iter().any(|activity| listener(activity).is_break()) {
                        return TurnEnd::Stopped;
                    }
                }
                response = &mut response => break response,
            }
        };
        let tokens =
            response.as_ref().ok().and_then(|response| response.usage.as_ref()).map(|usage| usage.total_tokens);
        let usage = Usage { tokens, cost_usd: None, cost_unknown: self.cost_so_far == 0.0 };
        let _ = listener(Activity::Spent { usage, more: false });
        let _ = listener(Activity::Record(json!({"reply": reply.text}).to_string()));
        match response.map(|response| response.stop_reason) {
            Err(error) => trouble(&connection, &error),
            Ok(StopReason::EndTurn) if reply.text.trim().is_empty() && !reply.used_tools => TurnEnd::Failed(
                "It ended the turn with no reply, which some agents do when their key is refused.".into(),
            ),
            Ok(StopReason::EndTurn) => TurnEnd::Reply(reply.text),
            Ok(StopReason::MaxTokens | StopReason::MaxTurnRequests) => TurnEnd::CutOff(reply.text),
            Ok(reason) => TurnEnd::Failed(format!("It ended the turn with {reason:?}.\n{}", reply.text)),
        }
    }

    fn activities(&mut self, update: SessionUpdate, reply: &mut Reply) -> Vec<Activity> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let id = chunk.message_id.map(|id| id.to_string());
                // A warning in a message of its own must not run into the verdict's line.
                if std::mem::replace(&mut reply.message, id) != reply.message && !reply.text.is_empty() {
                    reply.text.push_str("\n\n");
                }
                if let ContentBlock::Text(content) = chunk.content
                    && self.greeting.as_ref() != Some(&content.text)
                {
                    reply.text.push_str(&content.text);
                }
                Vec::new()
            }
            SessionUpdate::ToolCall(call) => {
                // Only the words after the last tool are the turn's last message.
                let said = std::mem::replace(reply, Reply { used_tools: true, ..Reply::default() }).text;
                vec![Activity::Record(json!({"said": said, "tool": call}).to_string()), Activity::Tool(call.title)]
            }
            // Some agents learn what a call is only after they have announced it.
            SessionUpdate::ToolCallUpdate(update) => {
                let record = Activity::Record(json!({"tool": update}).to_string());
                [record].into_iter().chain(update.fields.title.map(Activity::Tool)).collect()
            }
            SessionUpdate::UsageUpdate(update) => {
                let total = update.cost.filter(|cost| cost.currency == "USD" && cost.amount > self.cost_so_far);
                let added = total.map(|cost| cost.amount - std::mem::replace(&mut self.cost_so_far, cost.amount));
                let more = reply.text.is_empty();
                added
                    .map(|cost| Activity::Spent { usage: Usage::reported(None, Some(cost)), more })
                    .into_iter()
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Default)]
struct Reply {
    text: String,
    message: Option<String>,
    used_tools: bool,
}

/// A run is unattended. Allowing once leaves no lasting rule in the user's settings.
fn allow_once(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    let option = request.options.iter().find(|option| option.kind == PermissionOptionKind::AllowOnce);
    RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    }))
}

fn words(error: &Error) -> String {
    error.data.as_ref().map_or_else(|| error.message.clone(), |data| format!("{} {data}", error.message))
}

fn trouble(connection: &ConnectionTo<Agent>, error: &Error) -> TurnEnd {
    match i32::from(error.code) {
        _ if connection.is_incoming_closed() || agent_client_protocol::is_incoming_transport_closed(error) => {
            TurnEnd::Exited
        }
        // Some agents pass the provider's HTTP status on as the code.
        status @ 400..600 => classify(&format!("{status} {}", words(error))),
        _ => classify(&words(error)),
    }
}
