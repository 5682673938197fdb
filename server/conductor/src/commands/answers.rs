//! Answers that are only recorded: declining a gate, and vouching for a criterion.

use super::spoken;
use crate::history::event::Event;
use crate::proof::Acceptance;
use crate::{Conductor, CriterionId, Error, IssueId, Result, Standing};

/// The id of the gate that an answer is for. A late or second answer is refused.
pub(super) fn waiting_gate(standing: &Standing, meant: Option<&str>) -> Result<String> {
    let id = &standing.id;
    match standing.state.gate() {
        Some(gate) if meant.is_none_or(|meant| meant == gate.id) => Ok(gate.id.clone()),
        Some(gate) => Err(Error::refused(
            format!("that gate has been answered already; {} is waiting now", gate.title),
            format!("Look at it with `diablo status {id}`."),
        )),
        None if standing.has_draft() => Err(Error::refused(
            format!("{id} waits for its plan, not at a gate"),
            format!("Use `diablo plan {id} --approve`."),
        )),
        None => Err(Error::refused(
            format!("{id} is not waiting at a gate; it may have been answered already"),
            format!("See `diablo status {id}`."),
        )),
    }
}

impl Conductor {
    /// The next run has the work redone, with the note.
    pub async fn decline(&self, id: &IssueId, gate: Option<&str>, note: Option<&str>) -> Result<()> {
        let standing = self.idle(id).await?;
        let answer = Event::GateAnswer {
            gate: waiting_gate(&standing, gate)?,
            approved: false,
            note: note.map(spoken).transpose()?,
        };
        self.session(&standing, self.project.config()?).await?.record(answer)
    }

    /// Vouches for a criterion in its present wording.
    pub async fn accept(&self, id: &IssueId, criterion: CriterionId, note: Option<&str>) -> Result<()> {
        let (issue, standing) = (self.project.sound_issue(id)?, self.idle(id).await?);
        let criteria = issue.contract();
        let Some(fingerprint) = criteria.iter().find(|known| known.id == criterion).map(|known| known.fingerprint())
        else {
            let known = CriterionId::list(criteria.iter().map(|known| known.id));
            return Err(Error::refused(format!("{id} has no {criterion}"), format!("Its criteria are {known}.")));
        };
        let finding = standing.state.proof.as_ref().and_then(|proof| proof.of(criterion));
        if let Some(finding) = finding.filter(|finding| finding.check_failed && finding.fingerprint == fingerprint) {
            let hint = format!("Make it pass or change the check, then run `diablo verify {id}`.");
            return Err(Error::refused(format!("{criterion} cannot be accepted while {}", finding.evidence), hint));
        }
        let acceptance = Acceptance { id: criterion, fingerprint, note: note.map(spoken).transpose()? };
        self.session(&standing, self.project.config()?).await?.record(Event::Accepted(acceptance))
    }
}
