//! What became of the words that a person sent to a run.

use serde::Serialize;

use super::snapshot::IssueSnapshot;

#[derive(Debug, Clone, Serialize)]
pub struct Message {
    pub text: String,
    pub state: Delivery,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// The next Worker gets it, if the issue has another.
    Queued,
    Delivered,
    /// The work ended with no Worker having had it.
    Unseen,
}

impl IssueSnapshot {
    pub(super) fn messages(&self) -> Vec<Message> {
        let dialogue = &self.state.dialogue;
        let has_ended = !self.running && self.state.lifecycle.done().is_some();
        let undelivered = if has_ended {
            Delivery::Unseen
        } else {
            Delivery::Queued
        };

        let delivered = dialogue.steered.len() - dialogue.missed_by_worker.len();
        let texts = dialogue
            .steered
            .iter()
            .map(|(_, text)| text)
            .chain(&self.queued);
        let messages = texts.enumerate().map(|(at, text)| Message {
            text: text.clone(),
            state: if at < delivered {
                Delivery::Delivered
            } else {
                undelivered
            },
        });
        messages.collect()
    }
}
