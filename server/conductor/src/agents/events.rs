//! What an agent says, whatever its protocol.

use crate::Usage;

/// An agent that can take its prompt.
#[derive(Debug, Default)]
pub(crate) struct Ready {
    pub thread: Option<String>,
    /// It has the earlier turns of the conversation.
    pub remembers: bool,
    /// It reads the first of these files that exists by itself.
    pub reads: &'static [&'static str],
}

#[derive(Debug)]
pub(crate) enum AgentEvent {
    /// One of the model's messages, whole.
    Text(String),
    /// A reply that would have ended the turn, had no message been waiting.
    Finished(String),
    /// A tool's name and its subject.
    ToolCall(String),
    /// `more` is whether further requests will follow.
    Usage { usage: Usage, more: bool },
    /// An error that the agent is retrying by itself.
    Trouble(String),
    /// A line of JSON for the transcript.
    Record(String),
    /// The last event of a turn.
    Ended(TurnEnd),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum TurnEnd {
    /// The last message of a turn that ended normally.
    Reply(String),
    /// The model ran out of room, so its words cannot be trusted to be whole.
    CutOff(String),
    /// A rate limit, an overload or a lost connection.
    Unavailable {
        error: String,
        /// When the provider said that it would be over.
        until: Option<jiff::Timestamp>,
    },
    Failed(String),
    Exited,
}
