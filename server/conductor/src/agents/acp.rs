//! The Agent Client Protocol. Its crate changes fast, so only this module knows it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, InitializeRequest, LoadSessionRequest, NewSessionRequest, PermissionOptionKind,
    PromptRequest, PromptResponse, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, SessionNotification, SessionUpdate,
    SetSessionConfigOptionRequest, StopReason, TextContent,
};
use agent_client_protocol::{Agent, ByteStreams, Client, Error, UntypedMessage};
use diablo_core::history::usage::Usage;
use futures::future::BoxFuture;
use serde_json::json;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::events::{AgentEvent, Ready, TurnEnd};
use super::spec::Memory;
use super::trouble::classify;

/// One session with an ACP agent, turned into [`AgentEvent`]s.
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
    /// The answer to the prompt that is under way.
    response: Option<BoxFuture<'static, Result<PromptResponse, Error>>>,
    reply: Reply,
    events: VecDeque<AgentEvent>,
}

impl Link {
    pub fn new(
        stdin: ChildStdin,
        stdout: ChildStdout,
        folder: &Path,
        model: Option<String>,
        memory: Memory,
    ) -> Self {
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
                async move |request: RequestPermissionRequest, responder, _| {
                    responder.respond(allow_once(&request))
                },
                agent_client_protocol::on_receive_request!(),
            );

        let transport = ByteStreams::new(stdin.compat_write(), stdout.compat());
        tokio::spawn(client.connect_with(
            transport,
            async move |connection: ConnectionTo<Agent>| {
                let _ = connected.send(connection.clone());
                connection.incoming_closed().await;
                Ok(())
            },
        ));

        let resume = match memory {
            Memory::Kept { resume, .. } => resume.map(str::to_owned),
            Memory::None => None,
        };
        let (folder, session) = (folder.to_owned(), String::new());
        Self {
            connecting,
            connection: None,
            updates,
            folder,
            model,
            resume,
            session,
            greeting: None,
            cost_so_far: 0.0,
            response: None,
            reply: Reply::default(),
            events: VecDeque::new(),
        }
    }

    /// Loads the earlier session if the agent can, or else opens a new one, and sets the model.
    pub async fn ready(&mut self) -> Result<Ready, TurnEnd> {
        let connection = (&mut self.connecting).await.map_err(|_| TurnEnd::Exited)?;
        self.connection = Some(connection.clone());
        let failed = |error| trouble(&connection, &error);
        let hello = connection
            .send_request(InitializeRequest::new(ProtocolVersion::V1))
            .block_task()
            .await
            .map_err(failed)?;

        let mut remembers = false;
        if let Some(id) = self
            .resume
            .clone()
            .filter(|_| hello.agent_capabilities.load_session)
        {
            remembers = connection
                .send_request(LoadSessionRequest::new(id.clone(), &self.folder))
                .block_task()
                .await
                .is_ok();
            self.session = id;
        }

        if !remembers {
            let session = connection
                .send_request(NewSessionRequest::new(&self.folder))
                .block_task()
                .await
                .map_err(failed)?;
            self.session = session.session_id.to_string();
            self.greeting = json!(session.meta)["piAcp"]["startupInfo"]
                .as_str()
                .map(str::to_owned);
        }

        if let Some(model) = &self.model {
            let option =
                SetSessionConfigOptionRequest::new(self.session.clone(), "model", model.as_str());
            if let Err(refusal) = connection.send_request(option).block_task().await {
                // Gemini CLI knows only the older request.
                let older = UntypedMessage::new(
                    "session/set_model",
                    json!({"sessionId": self.session, "modelId": model}),
                );
                let named = |_| {
                    TurnEnd::Failed(format!(
                        "It does not take the model `{model}`: {}",
                        words(&refusal)
                    ))
                };
                connection
                    .send_request(older.map_err(failed)?)
                    .block_task()
                    .await
                    .map_err(named)?;
            }
        }

        let name = hello
            .agent_info
            .map(|info| info.name.to_lowercase())
            .unwrap_or_default();
        let reads: &[&str] = match name {
            _ if name.contains("claude") => &["CLAUDE.md"],
            _ if name.contains("codex") => &["AGENTS.md"],
            _ if name.contains("pi-acp") || name.contains("opencode") => {
                &["AGENTS.md", "CLAUDE.md"]
            }
            _ => &[],
        };

        Ok(Ready {
            thread: Some(self.session.clone()),
            remembers,
            reads,
        })
    }

    pub fn send_prompt(&mut self, text: &str) {
        // Greetings, and the replay of a loaded session, are no part of the reply.
        while self.updates.try_recv().is_ok() {}
        self.reply = Reply::default();

        let request = PromptRequest::new(
            self.session.clone(),
            vec![ContentBlock::Text(TextContent::new(text))],
        );
        if let Some(connection) = &self.connection {
            self.response = Some(Box::pin(connection.send_request(request).block_task()));
        }
    }

    /// Updates that have arrived are taken before the response, so the reply is whole at the end.
    pub async fn next_event(&mut self) -> AgentEvent {
        loop {
            if let Some(event) = self.events.pop_front() {
                return event;
            }

            let Some(response) = &mut self.response else {
                return AgentEvent::Ended(TurnEnd::Exited);
            };
            tokio::select! {
                biased;
                Some(update) = self.updates.recv() => self.translate(update),
                response = response => self.end_turn(response),
            }
        }
    }

    /// Queues the turn's usage and text, and last of all how it ended.
    fn end_turn(&mut self, response: Result<PromptResponse, Error>) {
        self.response = None;
        let Reply {
            text, used_tools, ..
        } = std::mem::take(&mut self.reply);

        let tokens = response
            .as_ref()
            .ok()
            .and_then(|response| Some(response.usage.as_ref()?.total_tokens));
        self.events.extend([
            AgentEvent::Usage {
                usage: Usage::of_tokens(tokens, self.cost_so_far == 0.0),
                more: false,
            },
            AgentEvent::Record(json!({"reply": text}).to_string()),
            AgentEvent::Text(text.clone()),
        ]);

        let end = match response.map(|response| response.stop_reason) {
            Err(error) => self
                .connection
                .as_ref()
                .map_or(TurnEnd::Exited, |open| trouble(open, &error)),
            Ok(StopReason::EndTurn) if text.trim().is_empty() && !used_tools => TurnEnd::Failed(
                "It ended the turn with no reply, which some agents do when their key is refused."
                    .into(),
            ),
            Ok(StopReason::EndTurn) => TurnEnd::Reply(text),
            Ok(StopReason::MaxTokens | StopReason::MaxTurnRequests) => TurnEnd::CutOff(text),
            Ok(reason) => TurnEnd::Failed(format!("It ended the turn with {reason:?}.\n{text}")),
        };
        self.events.push_back(AgentEvent::Ended(end));
    }

    fn translate(&mut self, update: SessionUpdate) {
        let reply = &mut self.reply;
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                // A warning in a message of its own must not run into the verdict's line.
                let id = chunk.message_id.map(|id| id.to_string());
                if std::mem::replace(&mut reply.message, id) != reply.message
                    && !reply.text.is_empty()
                {
                    reply.text.push_str("\n\n");
                }

                if let ContentBlock::Text(content) = chunk.content
                    && self.greeting.as_ref() != Some(&content.text)
                {
                    reply.text.push_str(&content.text);
                }
            }
            SessionUpdate::ToolCall(call) => {
                // Only the words after the last tool are the turn's last message.
                let said = std::mem::replace(
                    reply,
                    Reply {
                        used_tools: true,
                        ..Reply::default()
                    },
                )
                .text;
                let record = AgentEvent::Record(json!({"said": said, "tool": call}).to_string());
                self.events.extend([
                    record,
                    AgentEvent::Text(said),
                    AgentEvent::ToolCall(call.title),
                ]);
            }
            // Some agents learn what a call is only after they have announced it.
            SessionUpdate::ToolCallUpdate(update) => {
                self.events
                    .push_back(AgentEvent::Record(json!({"tool": update}).to_string()));
                self.events
                    .extend(update.fields.title.map(AgentEvent::ToolCall));
            }
            SessionUpdate::UsageUpdate(update) => {
                if let Some(total) = update
                    .cost
                    .filter(|cost| cost.currency == "USD" && cost.amount > self.cost_so_far)
                {
                    let added =
                        total.amount - std::mem::replace(&mut self.cost_so_far, total.amount);
                    let usage = Usage::reported(None, Some(added));
                    self.events.push_back(AgentEvent::Usage {
                        usage,
                        more: reply.text.is_empty(),
                    });
                }
            }
            _ => {}
        }
    }
}

/// What the agent has said since its last tool call.
#[derive(Default)]
struct Reply {
    text: String,
    message: Option<String>,
    used_tools: bool,
}

/// A run is unattended. Allowing once leaves no lasting rule in the user's settings.
fn allow_once(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    let option = request
        .options
        .iter()
        .find(|option| option.kind == PermissionOptionKind::AllowOnce);
    RequestPermissionResponse::new(
        option.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            ))
        }),
    )
}

fn words(error: &Error) -> String {
    error.data.as_ref().map_or_else(
        || error.message.clone(),
        |data| format!("{} {data}", error.message),
    )
}

/// A closed connection means that the agent exited, whatever the error says.
fn trouble(connection: &ConnectionTo<Agent>, error: &Error) -> TurnEnd {
    match i32::from(error.code) {
        _ if connection.is_incoming_closed()
            || agent_client_protocol::is_incoming_transport_closed(error) =>
        {
            TurnEnd::Exited
        }
        // Some agents pass the provider's HTTP status on as the code.
        status @ 400..600 => classify(&format!("{status} {}", words(error))),
        _ => classify(&words(error)),
    }
}
