//! Answers that are only recorded: declining a gate, and vouching for a criterion.

use diablo_base::evidence::Acceptance;
use diablo_base::{Action, hint};
use diablo_core::history::event::Event;

use super::checked_message;
use crate::store::issues::Issues;
use crate::{Conductor, CriterionId, Error, IssueId, IssueSnapshot, Result};

/// The id of the gate that an answer is for. A late or second answer is refused.
pub(super) fn waiting_gate(snapshot: &IssueSnapshot, meant: Option<&str>) -> Result<String> {
    let id = &snapshot.id;
    match snapshot.state.gate() {
        Some(gate) if meant.is_none_or(|meant| meant == gate.id) => Ok(gate.id.clone()),
        Some(gate) => Err(Error::refused(
            format!(
                "that gate has been answered already; {} is waiting now",
                gate.title
            ),
            hint!(id, "Look at it with ", Action::Status, "."),
        )),
        None if snapshot.has_draft() => Err(Error::refused(
            format!("{id} is not at a gate; its draft plan waits for approval"),
            hint!(id, "Use ", Action::ApprovePlan, "."),
        )),
        None => Err(Error::refused(
            format!("{id} is not waiting at a gate; it may have been answered already"),
            hint!(id, "See ", Action::Status, "."),
        )),
    }
}

part! {
    /// A person's answers to a gate and to a criterion.
    pub Answers of Conductor
}

impl Answers<'_> {
    /// The next run has the work redone, with the note.
    pub async fn decline(
        &self,
        id: &IssueId,
        gate: Option<&str>,
        note: Option<&str>,
    ) -> Result<()> {
        let snapshot = self.idle(id).await?;
        let answer = Event::GateAnswer {
            gate: waiting_gate(&snapshot, gate)?,
            approved: false,
            note: note.map(checked_message).transpose()?,
        };
        self.session(&snapshot, self.config()?)
            .await?
            .record(answer)
    }

    /// Vouches for a criterion in its present wording.
    pub async fn accept(
        &self,
        id: &IssueId,
        criterion: CriterionId,
        note: Option<&str>,
    ) -> Result<()> {
        let (issue, snapshot) = (Issues(&self.project).sound_issue(id)?, self.idle(id).await?);
        let criteria = issue.contract();
        let Some(meant) = criteria.iter().find(|known| known.id == criterion) else {
            let known = CriterionId::list(criteria.iter().map(|known| known.id));
            return Err(Error::refused(
                format!("{id} has no {criterion}"),
                format!("Its criteria are {known}."),
            ));
        };

        let (proof, fingerprint) = (snapshot.state.evidence.proof.as_ref(), meant.fingerprint());
        let finding = proof
            .and_then(|proof| proof.of(criterion))
            .filter(|finding| finding.fingerprint == fingerprint);
        // Before the first proof, final verification is still to come and will run the check.
        if proof.is_some() && finding.is_none() && meant.check.is_some() {
            return Err(Error::refused(
                format!("{criterion} cannot be accepted before its check has run"),
                hint!(id, "Use ", Action::Verify, "."),
            ));
        } else if let Some(finding) = finding.filter(|finding| finding.check_failed) {
            let hint = hint!(
                id,
                "Make it pass or change the check, then use ",
                Action::Verify,
                "."
            );
            return Err(Error::refused(
                format!("{criterion} cannot be accepted while {}", finding.evidence),
                hint,
            ));
        }

        let acceptance = Acceptance {
            id: criterion,
            fingerprint,
            note: note.map(checked_message).transpose()?,
        };
        self.session(&snapshot, self.config()?)
            .await?
            .record(Event::Accepted(acceptance))
    }
}
