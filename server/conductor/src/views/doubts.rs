//! What a careful person would want to see before merging.

use diablo_base::text::headline;
use serde::Serialize;

use super::snapshot::IssueSnapshot;
use crate::{CaseState, Status};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    pub text: String,
}

/// The gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DoubtKind {
    Conflict,
    Counterexample,
    ChangedBehaviour,
    Caveat,
    UnjudgedCommit,
    Uncommitted,
    Comment,
    UnseenMessage,
    Survivors,
    Attested,
}

impl DoubtKind {
    /// Whether a merge from an editor asks first.
    pub fn holds_up_a_merge(self) -> bool {
        !matches!(
            self,
            Self::Conflict | Self::Caveat | Self::Survivors | Self::Attested
        )
    }
}

/// A headline with the first doubt, unless it tells of that itself.
pub(super) fn after(headline: &str, status: Status, doubts: &[Doubt]) -> String {
    let is_news = |doubt: &&Doubt| {
        status == Status::Done && !matches!(doubt.kind, DoubtKind::Conflict | DoubtKind::Attested)
    };
    match doubts.first().filter(is_news) {
        Some(doubt) => format!("{headline}. {}", doubt.text),
        None => headline.to_owned(),
    }
}

impl IssueSnapshot {
    pub(super) fn doubts(&self, attested: &str) -> Vec<Doubt> {
        use DoubtKind::*;
        let (state, mut doubts) = (&self.state, Vec::new());
        let mut add = |kind, text: String| {
            doubts.push(Doubt {
                kind,
                text: headline(&text, 400),
            })
        };

        if !self.conflicts.is_empty() {
            add(
                Conflict,
                format!(
                    "It conflicts with the target in {}",
                    self.conflicts.join(", ")
                ),
            );
        }
        for case in state
            .evidence
            .counterexamples
            .iter()
            .filter(|case| case.state != CaseState::Fixed)
        {
            add(Counterexample, format!("Counter-example {case}"));
        }
        for changed in state
            .evidence
            .changed_behaviour()
            .filter(|one| !one.allowed)
        {
            add(ChangedBehaviour, format!("Changed behaviour: {changed}"));
        }
        for caveat in state.caveats.iter() {
            add(Caveat, format!("Caveat from the {caveat}"));
        }
        for commit in &self.unjudged {
            add(
                UnjudgedCommit,
                format!("An unjudged commit came after the proof: {commit}"),
            );
        }
        if !self.uncommitted.is_empty() {
            add(
                Uncommitted,
                format!(
                    "The worktree has uncommitted edits, which a merge leaves out: {}",
                    self.uncommitted.join(", ")
                ),
            );
        }
        for comment in self.comments.iter() {
            add(
                Comment,
                format!(
                    "An open comment on {}:{}: {}",
                    comment.path, comment.line, comment.text
                ),
            );
        }
        for words in state
            .dialogue
            .missed_by_worker
            .iter()
            .chain(&self.queued)
            .filter(|_| !self.running)
        {
            add(
                UnseenMessage,
                format!("No Worker has seen your message: {words}"),
            );
        }
        if let Some((first, others)) = state
            .pinning()
            .and_then(|found| found.survivors.split_first())
        {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(", and {} more", others.len())
            };
            add(
                Survivors,
                format!("A wrong version survived at {first}{more}"),
            );
        }

        if !attested.is_empty() {
            add(
                Attested,
                format!("Only a model's word stands for {attested}"),
            );
        }
        doubts
    }
}
