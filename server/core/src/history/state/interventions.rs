//! How the state moves when a person steps in: notes, answers, acceptances and changes to the branch.

use diablo_base::evidence::Acceptance;
use diablo_base::id::CommitId;

use super::{Failure, Lifecycle, Phase, Rewriting, State};
use crate::documents::conversation::Turn;
use crate::history::event::{StepKind, Topic, Update};

impl State {
    pub(super) fn take_message(&mut self, id: &str, text: &str) {
        self.dialogue.steered.push((id.to_owned(), text.to_owned()));
        self.dialogue.notes.push(text.to_owned());
        self.dialogue.turns.push((Topic::Note, Turn::person(text)));
        self.dialogue.unheard = self.steps.in_flight.is_none();

        let flight = self.steps.in_flight.as_ref();
        if flight.is_none_or(|flight| flight.step.kind != StepKind::Work) {
            self.dialogue.missed_by_worker.push(text.to_owned());
        }
    }

    pub(super) fn take_comments(&mut self, ids: &[u32], text: &str) {
        let place = self.dialogue.notes.len();
        self.dialogue
            .comments
            .extend(ids.iter().map(|id| (*id, place)));
        self.take_note(text);
    }

    /// From here on the work stands on the target's commit, so none of that counts as the work.
    pub(super) fn begin_update(&mut self, update: &Update) {
        if let Some(branch) = &mut self.work.branch {
            branch.base = update.base.clone();
        }
        self.attempt.since = update.base.clone();
        self.take_outside_change(&update.state.head);
        self.work.update = Some(update.clone());

        if !update.conflicts.is_empty() {
            self.threads.forget();
            self.attempt.return_to_worker();
        }
        if !matches!(self.lifecycle, Lifecycle::Open | Lifecycle::Planned) {
            self.lifecycle = Lifecycle::InProgress;
        }
    }

    /// A stage that has not begun keeps its design step; anything later goes back to the Worker.
    pub(super) fn take_note(&mut self, text: &str) {
        self.work.reviewed = Some(self.work.head.clone()).filter(|head| !head.is_empty());
        self.dialogue.notes.push(text.to_owned());
        self.dialogue.turns.push((Topic::Note, Turn::person(text)));
        self.lifecycle = Lifecycle::InProgress;

        let has_begun = self.stage().is_none() || self.attempt.phase != Phase::Start;
        if self.can_build() && has_begun {
            self.attempt.return_to_worker();
        }
    }

    pub(super) fn approve(&mut self) {
        self.work.reviewed = Some(self.work.head.clone());
        self.attempt.phase = Phase::Approved;
        self.attempt.approved_commit = Some(self.work.head.clone());
        self.lifecycle = Lifecycle::InProgress;
    }

    pub(super) fn decline(&mut self, note: Option<&str>) {
        if let Some(note) = note {
            self.take_note(note);
        }

        self.attempt.feedback =
            Some("A person looked at the verified work and declined it.".into());
        self.attempt.declined = true;
        self.work.reviewed = Some(self.work.head.clone());
        self.attempt.return_to_worker();
        self.lifecycle = Lifecycle::InProgress;
    }

    /// A person's own changes are verified like any others.
    pub(super) fn take_outside_change(&mut self, head: &CommitId) {
        self.work.head = head.clone();
        self.runs.was_done = None;
        self.attempt.rewrite = Rewriting::Allowed;

        let awaits_worker = match self.attempt.phase {
            Phase::Work | Phase::Failed(Failure::Blocked) => true,
            Phase::Start => !self.is_built(),
            _ => false,
        };
        if !awaits_worker && self.can_build() {
            self.attempt.phase = Phase::Verify;
        }
    }

    /// Once the person has vouched for all that was missing, no Worker is needed.
    pub(super) fn accept(&mut self, acceptance: &Acceptance) {
        let evidence = &mut self.evidence;
        evidence.accepted.insert(acceptance.id, acceptance.clone());
        let nothing_left = evidence.proof.as_ref().is_some_and(|proof| {
            proof
                .missing()
                .all(|finding| evidence.accepted.contains_key(&finding.id))
        });

        let failed = self.attempt.phase == Phase::Failed(Failure::Implementation);
        if nothing_left && failed && self.stage().is_none() {
            self.attempt.phase = Phase::Verify;
            if let Lifecycle::Halted(halt) = &mut self.lifecycle {
                halt.cause = "Final verification has yet to see what you accepted".into();
                halt.brief.clone_from(&halt.cause);
                halt.detail.clear();
            }
        }
    }
}
