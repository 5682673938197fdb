//! The Agent Client Protocol. Its crate changes fast, so only this module knows it.

mod opening;
mod wire;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, PermissionOptionKind, PromptRequest, PromptResponse,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionNotification, SessionUpdate, StopReason, TextContent,
    ToolCallStatus,
};
use agent_client_protocol::{Agent, ByteStreams, Client, Error};
use diablo_core::history::usage::Usage;
use futures::future::{BoxFuture, FutureExt, OptionFuture};
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::events::{AgentEvent, TurnEnd};
use super::spec::{Memory, Spec};
use super::trouble::Signal;
use wire::{trouble, typed_failure, untyped};

type Answer = BoxFuture<'static, Result<Value, Error>>;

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
    is_claude: bool,
    running_tokens: RunningTokens,
    /// The part of that which earlier steps have counted.
    counted_before: f64,
    is_codex: bool,
    can_steer: bool,
    /// Each steering message of this turn, with the agent's answer if it can be steered.
    steering: Vec<(String, Option<Answer>)>,
    /// Gemini CLI forgets a prompt whose first request failed.
    pub has_answered: bool,
    signal: Signal,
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
        spec: &Spec,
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

        let (resume, counted_before) = match memory {
            Memory::Kept {
                resume,
                counted_usd,
                ..
            } => (resume.map(str::to_owned), counted_usd),
            Memory::None => (None, 0.0),
        };
        let (folder, session) = (folder.to_owned(), String::new());
        Self {
            connecting,
            connection: None,
            updates,
            folder,
            model: spec.assignment.model.clone(),
            resume,
            session,
            counted_before,
            is_codex: spec
                .launch
                .command
                .iter()
                .any(|word| word.contains("codex")),
            can_steer: false,
            steering: Vec::new(),
            has_answered: false,
            signal: Signal::default(),
            greeting: None,
            cost_so_far: 0.0,
            running_tokens: RunningTokens::default(),
            is_claude: spec
                .launch
                .command
                .iter()
                .any(|word| word.contains("claude")),
            response: None,
            reply: Reply::default(),
            events: VecDeque::new(),
        }
    }

    pub fn send_prompt(&mut self, text: &str) {
        // Greetings, and the replay of a loaded session, are no part of the reply.
        while self.updates.try_recv().is_ok() {}
        (self.reply, self.signal) = Default::default();

        let request = PromptRequest::new(
            self.session.clone(),
            vec![ContentBlock::Text(TextContent::new(text))],
        );
        if let Some(connection) = &self.connection {
            self.response = Some(Box::pin(connection.send_request(request).block_task()));
        }
    }

    /// An agent that cannot be steered is interrupted, and gets the message as its next prompt.
    pub fn steer(&mut self, message: &str) {
        let Some(connection) = &self.connection else {
            return;
        };
        let params = json!({
            "sessionId": self.session,
            "prompt": [{"type": "text", "text": message}],
            "_meta": {"steering": {"idleBehavior": "promptRequired"}},
        });

        let answer = self
            .can_steer
            .then(|| untyped(connection, "_session/steering", params).boxed());
        if answer.is_none() {
            let _ = connection.send_notification(CancelNotification::new(self.session.clone()));
        }
        self.steering.push((message.to_owned(), answer));
    }

    pub async fn take_unheard(&mut self) -> Vec<String> {
        let mut unheard = Vec::new();
        for (message, answer) in std::mem::take(&mut self.steering) {
            let answer = OptionFuture::from(answer).await.and_then(Result::ok);
            if answer.is_none_or(|answer| answer["outcome"] != "injected") {
                unheard.push(message);
            }
        }
        unheard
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
        let counted = std::mem::take(&mut self.running_tokens).of_turn;
        let tokens = tokens.map(|total| total.saturating_sub(counted));
        self.events.extend([
            AgentEvent::Usage {
                usage: Usage::of_tokens(tokens, self.cost_so_far == 0.0),
                more: false,
            },
            AgentEvent::Record(json!({"reply": text}).to_string()),
            AgentEvent::Text(text.clone()),
        ]);

        let failure = response
            .as_ref()
            .ok()
            .and_then(|response| typed_failure(&json!(response.meta)));
        let end = match response.map(|response| response.stop_reason) {
            _ if let Some(end) = failure => end,
            Err(error) => self
                .connection
                .as_ref()
                .map_or(TurnEnd::Exited, |open| trouble(open, &error, self.signal)),
            Ok(StopReason::Cancelled) if !self.steering.is_empty() => TurnEnd::Reply(text),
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
                self.has_answered = true;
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
                if matches!(
                    update.fields.status,
                    Some(ToolCallStatus::Completed | ToolCallStatus::Failed)
                ) {
                    self.running_tokens.of_request = 0;
                }
                self.events
                    .push_back(AgentEvent::Record(json!({"tool": update}).to_string()));
                self.events
                    .extend(update.fields.title.map(AgentEvent::ToolCall));
            }
            SessionUpdate::UsageUpdate(update) => {
                let limit = &json!(update.meta)["_claude/rateLimit"];
                if limit["status"] == "rejected" {
                    let time = limit["resetsAt"].as_i64().map(jiff::Timestamp::from_second);
                    self.signal.resets_at = time.and_then(Result::ok);
                }

                if self.is_claude && update.cost.is_none() {
                    let usage =
                        Usage::of_tokens(Some(self.running_tokens.added_by(update.used)), false);
                    self.events
                        .push_back(AgentEvent::Usage { usage, more: true });
                }

                if let Some(total) = update
                    .cost
                    .filter(|cost| cost.currency == "USD" && cost.amount > self.cost_so_far)
                {
                    let earlier = Some(std::mem::take(&mut self.counted_before))
                        .filter(|earlier| *earlier < total.amount);
                    let added = total.amount
                        - std::mem::replace(&mut self.cost_so_far, total.amount)
                        - earlier.unwrap_or(0.0);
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

/// Claude Code gives a turn's tokens only at its end, which an interrupted turn never has. Until
/// then it says how large the current request is.
#[derive(Default)]
struct RunningTokens {
    of_request: u64,
    of_turn: u64,
}

impl RunningTokens {
    fn added_by(&mut self, used: u64) -> u64 {
        let added = used.saturating_sub(self.of_request);
        self.of_request += added;
        self.of_turn += added;
        added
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
