//! Requests that the protocol's crate has no type for, and what its errors mean.

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::{Agent, Error, UntypedMessage};
use serde_json::Value;

use crate::agents::events::TurnEnd;
use crate::agents::trouble::{Signal, classify};

/// Sends at once. Only the answer is awaited.
pub(super) fn untyped(
    connection: &ConnectionTo<Agent>,
    method: &str,
    params: Value,
) -> impl Future<Output = Result<Value, Error>> + use<> {
    let sent = UntypedMessage::new(method, params)
        .map(|request| connection.send_request(request).block_task());
    async { sent?.await }
}

pub(super) fn words(error: &Error) -> String {
    error.data.as_ref().map_or_else(
        || error.message.clone(),
        |data| format!("{} {data}", error.message),
    )
}

/// The error that Codex reports beside an `end_turn`.
pub(super) fn typed_failure(meta: &Value) -> Option<TurnEnd> {
    let failure = meta.pointer("/jetbrains/air/sessionFailure")?;
    let mut actions = failure["actions"].as_array().into_iter().flatten();
    let is_passing = actions.any(|action| action == "retry") && failure["category"] != "service";

    Some(classify(
        failure["title"].as_str()?,
        Signal {
            is_passing,
            resets_at: None,
        },
    ))
}

/// A closed connection means that the agent exited, whatever the error says.
pub(super) fn trouble(connection: &ConnectionTo<Agent>, error: &Error, signal: Signal) -> TurnEnd {
    match i32::from(error.code) {
        _ if connection.is_incoming_closed()
            || agent_client_protocol::is_incoming_transport_closed(error) =>
        {
            TurnEnd::Exited
        }
        // Some agents pass the provider's HTTP status on as the code.
        status @ 400..600 => classify(&format!("{status} {}", words(error)), signal),
        _ => classify(&words(error), signal),
    }
}
