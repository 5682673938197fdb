//! How the end of a step moves the state on.

use super::{Failure, Intake, Misses, Phase, State};
use crate::documents::conversation::Turn;
use crate::documents::verdict::{Verdict, blocked};
use crate::history::event::{StepOutcome, Topic};
use crate::proof::Proof;
use crate::proof::measurement::Checks;
use crate::text::bounded;

const MAX_WORDS: usize = 12_000;

impl State {
    pub(super) fn end_step(&mut self, outcome: &StepOutcome) {
        match outcome {
            StepOutcome::Ready | StepOutcome::Stopped => return,
            StepOutcome::Unreadable { complaint, reply } => return self.miss(complaint, reply),
            StepOutcome::Void { patch } => {
                self.misses.void += 1;
                self.misses.reply = format!("Its changes were undone and saved as {patch}");
                return;
            }
            StepOutcome::Drafted { reply, plan, complaint, thread } => {
                self.turns.push((Topic::Plan, Turn::architect(reply)));
                match &mut self.draft {
                    Some(talk) => {
                        talk.pending = complaint.is_some() && self.misses.unreadable == 0;
                        (talk.text, talk.thread) = (plan.clone().or(talk.text.take()), thread.clone());
                    }
                    None => self.proposal = plan.clone().filter(|_| complaint.is_none()),
                }
                if let Some(complaint) = complaint {
                    return self.miss(complaint, reply);
                }
            }
            StepOutcome::Interviewed { reply, prd, thread } => {
                self.turns.push((Topic::Intake, Turn::architect(reply)));
                if let Some(Intake { talk, last_prd, .. }) = &mut self.intake {
                    *last_prd = prd.clone().or(last_prd.take());
                    (talk.pending, talk.text, talk.thread) = (false, prd.clone().or(talk.text.take()), thread.clone());
                }
            }
            StepOutcome::Decomposed { files } => {
                if let Some(intake) = &mut self.intake {
                    intake.files = Some(files.clone());
                }
            }
            StepOutcome::Designed { note } => {
                (self.attempt.design, self.attempt.phase) = (Some(note.clone()), Phase::Work)
            }
            StepOutcome::Worked { reply } => {
                (self.attempt.handoff, self.attempt.phase) = (bounded(reply, MAX_WORDS / 3), Phase::Commit);
                if blocked(reply).is_some() {
                    (self.attempt.phase, self.unseen_work) = (Phase::Failed(Failure::Blocked), false);
                }
            }
            StepOutcome::Committed { commit, commits } => {
                (self.head, self.attempt.phase) = (commit.clone(), Phase::Verify);
                (self.uncommitted_work, self.unseen_work) = (false, false);
                if let Some(run) = &mut self.run {
                    run.commits = run.commits.saturating_add(*commits);
                }
            }
            StepOutcome::Rejected { feedback } => {
                self.unseen_work = false;
                self.fail(Failure::Implementation, feedback.clone());
            }
            StepOutcome::Measured(measurement) => self.measurement = Some(measurement.clone()),
            StepOutcome::Checked(checks) => self.checks = Some(checks.clone()),
            StepOutcome::Judged { verdict, reply, proof } => self.take_verdict(*verdict, reply, proof.as_ref()),
        }
        self.misses = Misses::default();
    }

    /// A PASS stands only if every measurement agrees.
    fn take_verdict(&mut self, verdict: Verdict, reply: &str, proof: Option<&Proof>) {
        self.attempt.judgement = bounded(reply, MAX_WORDS);
        let mut faults = Vec::new();
        match &self.measurement {
            Some(measurement) => faults.extend(measurement.faults()),
            None => faults.push("The commit was not measured.".to_owned()),
        }
        if let Some(proof) = proof {
            faults.extend(proof.missing().map(|missing| format!("{} is not proven: {}", missing.id, missing.evidence)));
            faults.extend(self.checks.iter().flat_map(Checks::faults));
            self.proof = Some(proof.clone());
        }
        if verdict == Verdict::Pass && faults.is_empty() {
            (self.attempt.phase, self.attempt.feedback) = (Phase::Verified, None);
            return;
        }
        let words = (verdict != Verdict::Pass).then(|| self.attempt.judgement.clone());
        let feedback = words.into_iter().chain([bounded(&faults.join("\n\n"), 2 * MAX_WORDS)]).collect::<Vec<_>>();
        let failure = if verdict == Verdict::FailPlan { Failure::Plan } else { Failure::Implementation };
        self.fail(failure, feedback.join("\n\n").trim().to_owned());
    }

    fn fail(&mut self, failure: Failure, feedback: String) {
        (self.attempt.phase, self.attempt.feedback) = (Phase::Failed(failure), Some(feedback));
    }

    fn miss(&mut self, complaint: &str, reply: &str) {
        self.misses.unreadable += 1;
        (self.misses.complaint, self.misses.reply) = (Some(complaint.to_owned()), reply.to_owned());
    }
}
