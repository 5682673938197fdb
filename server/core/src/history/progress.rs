//! The progress file, and the shorter text that Telegram gets.

use std::collections::VecDeque;

use diablo_base::text::markdown_text;

use super::narrate::Entry;
use super::state::{InFlight, State};
use crate::IssueId;

const RECENT: usize = 60;

/// Keeps only the latest events, so the file stays short however long the log is.
pub struct Progress {
    id: IssueId,
    recent: VecDeque<String>,
}

impl Progress {
    pub fn new(id: &IssueId) -> Self {
        Self {
            id: id.clone(),
            recent: VecDeque::new(),
        }
    }

    pub fn note(&mut self, entry: &Entry) {
        let time = entry.event["ts"]
            .as_str()
            .and_then(|ts| ts.get(11..19))
            .unwrap_or_default();

        self.recent.extend(
            entry
                .text
                .iter()
                .map(|text| format!("- {time} {}\n", markdown_text(text))),
        );
        self.recent
            .drain(..self.recent.len().saturating_sub(RECENT));
    }

    pub fn render(&self, state: &State) -> String {
        let mut text = format!("# {}: {}\n\n", self.id, state.status());

        text.extend(
            state
                .steps
                .in_flight
                .iter()
                .map(|InFlight { step, .. }| format!("Now: {}\n\n", markdown_text(&step.label()))),
        );

        text.extend(parts(state).map(|(passed, title)| {
            format!(
                "- [{}] {}\n",
                if passed { 'x' } else { ' ' },
                markdown_text(&title)
            )
        }));

        text.push_str("\n## Latest events (UTC)\n\n");
        text.extend(self.recent.iter().map(String::as_str));
        text
    }
}

/// Each stage and then final verification, with whether it has passed.
fn parts(state: &State) -> impl Iterator<Item = (bool, String)> {
    let stages = state
        .plan
        .frozen
        .iter()
        .flat_map(|plan| &plan.stages)
        .zip(1..);
    let stages = stages.map(|(stage, number): (_, u32)| {
        (
            state.stages.passed.contains_key(&stage.key),
            format!("Stage {number} - {}", stage.title),
        )
    });
    stages.chain(state.plan.frozen.iter().map(|_| {
        (
            state.lifecycle.done().is_some(),
            "Final verification".to_owned(),
        )
    }))
}

/// Plain text for Telegram, with no list of events.
pub fn message(id: &IssueId, state: &State) -> String {
    let mut lines = vec![format!("{id}: {}", state.status())];

    lines.extend(
        state
            .steps
            .in_flight
            .iter()
            .map(|InFlight { step, .. }| format!("Now: {}", step.label())),
    );
    lines.extend(
        Some(state.steps.usage.to_string())
            .filter(|cost| !cost.is_empty())
            .map(|cost| format!("Cost: {cost}")),
    );
    lines.extend(
        parts(state).map(|(passed, title)| format!("{} {title}", if passed { '✓' } else { '·' })),
    );

    lines.join("\n")
}
