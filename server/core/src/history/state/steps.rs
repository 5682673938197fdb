//! How the start and the end of a step move the state on.

use diablo_base::evidence::{Checks, Counterexample, Pinning, Proof, Surroundings};
use diablo_base::id::CommitId;
use diablo_base::text::bounded;

use super::planning::Unfrozen;
use super::runs::{UnreadableReply, Unusable};
use super::work::Edits;
use super::{Failure, InFlight, Phase, Rewriting, State};
use crate::Tier;
use crate::checks::WorkersCheck;
use crate::documents::conversation::Turn;
use crate::documents::verdict::{Verdict, blocked};
use crate::history::event::{
    Judgement, Record, Step, StepEnd, StepKind, StepOutcome, Thread, Topic,
};

/// The most bytes of a judge's words that go on to the next actor.
const MAX_WORDS: usize = 12_000;

impl State {
    pub(super) fn start_step(&mut self, step: &Step, record: &Record) {
        self.steps.latest = step.step;
        self.steps.in_flight = Some(InFlight {
            step: step.clone(),
            started: record.ts,
            run_id: record.run_id.clone(),
        });
        self.runs.spent.steps += u64::from(step.role.is_some());
        self.dialogue.unheard &= step.role.is_none();

        if step.kind == StepKind::Work {
            self.work.edits = Edits::Unguarded;
            self.dialogue.missed_by_worker.clear();
            if self.attempt.phase != Phase::Start {
                self.attempt.phase = Phase::Work;
            }
            self.attempt.held = None;
            self.attempt.rewrite = Rewriting::Allowed;
        }
    }

    pub(super) fn end_step(&mut self, end: &StepEnd) {
        let spent = &mut self.runs.spent;
        spent.active_ms = spent
            .active_ms
            .saturating_add(end.wall_ms.saturating_sub(end.waited_ms));
        spent.usage += end.usage;
        self.steps.usage += end.usage;
        if let Some(flight) = self.steps.in_flight.take() {
            self.caveats.take(&flight.step, end);
            self.threads.end_step(&flight.step, end);
        }

        if let StepOutcome::Judged(judgement @ Judgement { proof: Some(_), .. }) = &end.outcome {
            self.evidence.take_ruling(judgement);
        }
        match &end.outcome {
            StepOutcome::Ready | StepOutcome::Stopped => return,
            StepOutcome::Unreadable { complaint, reply } => {
                return self.note_unreadable(complaint, reply);
            }
            StepOutcome::Void { patch } => return self.steps.unusable.void.push(patch.clone()),
            StepOutcome::Drafted {
                reply,
                plan,
                complaint,
                thread,
            } => {
                self.dialogue
                    .turns
                    .push((Topic::Plan, Turn::architect(reply)));
                self.take_plan(plan.clone(), complaint.is_none(), thread.clone());
                if let Some(complaint) = complaint {
                    return self.note_unreadable(complaint, reply);
                }
            }
            StepOutcome::Interviewed { reply, prd, thread } => {
                self.dialogue
                    .turns
                    .push((Topic::Intake, Turn::architect(reply)));
                self.take_prd(prd.clone(), thread.clone());
            }
            StepOutcome::Decomposed { files } => {
                if let Some(intake) = &mut self.dialogue.intake {
                    intake.files = Some(files.clone());
                }
            }
            StepOutcome::Designed { note } => {
                self.attempt.design = Some(note.clone());
                self.attempt.phase = Phase::Work;
            }
            StepOutcome::Worked {
                reply,
                checks,
                untouched,
            } => {
                self.take_handoff(reply, checks);
                if *untouched && blocked(reply).is_some() {
                    self.work.edits = Edits::None;
                }
            }
            StepOutcome::Committed { commit, commits } => self.take_commit(commit, *commits),
            StepOutcome::Rejected { feedback } => {
                self.work.mark_guarded();
                self.attempt.fail(Failure::Implementation, feedback.clone());
            }
            StepOutcome::Measured(found) => {
                self.evidence.measurement = Some(found.clone());
                self.attempt.held = None;
                self.take_results(&found.surroundings, found.faults(), found.is_denied());
            }
            StepOutcome::Checked(found) => {
                self.evidence.checks = Some(found.clone());
                self.evidence.take_reruns(&found.counterexamples);
                (self.evidence.pinning, self.attempt.held) = (None, None);
                if !found.findings.is_empty() {
                    let mut criteria = found.findings.clone();
                    criteria.sort_by_key(|finding| finding.id);
                    self.evidence.proof = Some(Proof {
                        commit: found.commit.clone(),
                        criteria,
                        changed_behaviour: Vec::new(),
                    });
                }
                if let Some(proof) = &mut self.evidence.proof {
                    proof.refute(&self.evidence.counterexamples);
                }
                self.take_results(&found.surroundings, found.faults(), found.is_denied());
            }
            StepOutcome::Pinned(found) => self.take_pins(found),
            StepOutcome::Judged(
                judgement @ Judgement {
                    verdict: Verdict::Pass,
                    proof: Some(proof),
                    ..
                },
            ) if proof.has_untried_tests()
                && proof.missing().next().is_none()
                && self.evidence.failing_cases().next().is_none()
                && !self.evidence.is_red() =>
            {
                self.attempt.held = Some(judgement.clone());
            }
            StepOutcome::Judged(judgement) => self.take_verdict(judgement),
        }
        self.steps.unusable = Unusable::default();
    }

    /// In a negotiation, an unusable plan gets one more turn before the person is asked.
    fn take_plan(&mut self, text: Option<String>, usable: bool, thread: Option<Thread>) {
        match self.plan.draft_mut() {
            Some(draft) => {
                draft.pending = !usable && self.steps.unusable.unreadable.is_empty();
                draft.text = text.or(draft.text.take());
                draft.thread = thread;
            }
            None => self.plan.unfrozen = text.filter(|_| usable).map(Unfrozen::Proposal),
        }
    }

    fn take_prd(&mut self, text: Option<String>, thread: Option<Thread>) {
        let Some(intake) = &mut self.dialogue.intake else {
            return;
        };

        intake.discussion.pending = false;
        intake.discussion.thread = thread;
        if text.is_some() {
            intake.last_prd.clone_from(&text);
            intake.discussion.text = text;
        }
    }

    fn take_handoff(&mut self, reply: &str, checks: &[WorkersCheck]) {
        let earlier = std::mem::replace(&mut self.attempt.handoff, bounded(reply, MAX_WORDS / 3));
        self.attempt
            .earlier_handoffs
            .extend((!earlier.is_empty()).then(|| bounded(&earlier, 1200)));
        self.evidence.take_disputes(reply);
        self.dialogue.take_answers(reply);
        if let Some(question) = blocked(reply) {
            self.dialogue
                .turns
                .push((Topic::Note, Turn::worker(&question)));
            self.attempt.phase = Phase::Failed(Failure::Blocked);
            self.work.mark_guarded();
        } else {
            self.attempt.phase = Phase::Commit;
            self.attempt.feedback = None;
        }

        let evidence = &mut self.evidence;
        for check in checks {
            if !evidence.workers_checks.contains(check) {
                evidence
                    .workers_checks
                    .retain(|earlier| earlier.id != check.id);
                evidence.workers_checks.push(check.clone());
                evidence.checks = None;
            }
        }
    }

    fn take_commit(&mut self, commit: &CommitId, commits: u32) {
        self.work.head = commit.clone();
        self.work.edits = Edits::None;
        self.work.update = None;
        self.runs.was_done = None;
        self.attempt.phase = Phase::Verify;

        // The same commit may come back, and no judge is asked about one that fails.
        if self.stage().is_none() {
            self.evidence.measurement.take_if(|found| !found.passed());
            let has_a_case = self.evidence.failing_cases().next().is_some();
            self.evidence
                .checks
                .take_if(|found| has_a_case || !found.passed());
        }

        // A hook may have undone the commands' change, and then the same commit is measured again.
        if self.attempt.rewrite.pending().is_some() {
            self.attempt.rewrite = Rewriting::Used;
            self.evidence.measurement = None;
            self.evidence.checks = None;
        }

        if let Some(run) = &mut self.runs.open {
            run.commits = run.commits.saturating_add(commits);
        }
    }

    /// A stage's failure goes on to its Verifier, who can tell whose fault it is.
    fn take_results(
        &mut self,
        surroundings: &Surroundings,
        faults: impl Iterator<Item = String>,
        is_denied: bool,
    ) {
        let (faults, is_stage): (Vec<_>, _) = (faults.collect(), self.stage().is_some());
        self.runs.was_done.take_if(|_| !faults.is_empty());
        let (attempt, faults) = (
            &mut self.attempt,
            bounded(&faults.join("\n\n"), 2 * MAX_WORDS),
        );

        match (&surroundings.rewrite, &attempt.rewrite) {
            _ if is_denied => attempt.fail(Failure::Environment, faults),
            (Some(rewrite), Rewriting::Allowed) => {
                attempt.rewrite = Rewriting::Pending(rewrite.clone())
            }
            (Some(_), _) => {
                let feedback = format!(
                    "{faults}\nTheir first change was committed, and they changed files again. \
                     Make them leave tracked files alone, or have git ignore what they generate."
                );
                attempt.fail(Failure::Implementation, feedback);
            }
            (None, _) if attempt.remeasuring && !faults.is_empty() => {
                attempt.feedback = Some(faults);
                attempt.return_to_worker();
            }
            (None, _) if !faults.is_empty() && !is_stage => {
                attempt.fail(Failure::Implementation, faults)
            }
            (None, _) => {}
        }
    }

    fn take_pins(&mut self, found: &Pinning) {
        match &mut self.evidence.pinning {
            Some(earlier) if earlier.commit == found.commit => earlier.extend(found),
            pinning => *pinning = Some(found.clone()),
        }

        if let Some(mut judgement) = self.attempt.held.take() {
            let is_strict = self.runs.tier() == Some(Tier::Strict);
            judgement
                .proof
                .iter_mut()
                .for_each(|proof| proof.take_pins(found, is_strict));
            self.take_verdict(&judgement);
        }
    }

    /// A PASS stands only if every measurement agrees.
    fn take_verdict(
        &mut self,
        Judgement {
            verdict,
            reply,
            proof,
            ..
        }: &Judgement,
    ) {
        self.attempt.judgement = bounded(reply, MAX_WORDS);
        self.runs
            .was_done
            .take_if(|_| *verdict != Verdict::FailEnvironment || self.evidence.is_red());
        self.attempt.remeasuring = false;

        let mut faults: Vec<_> = match &self.evidence.measurement {
            Some(measurement) => measurement.faults().collect(),
            None => vec!["The commit was not measured.".to_owned()],
        };
        if let Some(proof) = proof {
            let missing = proof.missing();
            faults.extend(missing.map(|one| format!("{} is not proven: {}", one.id, one.evidence)));
            faults.extend(self.evidence.checks.iter().flat_map(Checks::faults));
            let unexplained = proof
                .changed_behaviour
                .iter()
                .filter(|one| !one.is_explained());
            faults.extend(unexplained.map(|one| one.fault()));
            faults.extend(self.evidence.failing_cases().map(Counterexample::describe));

            let mut proof = proof.clone();
            proof.refute(&self.evidence.counterexamples);
            self.evidence.proof = Some(proof);
        }

        let (failure, words) = match verdict {
            Verdict::Pass if faults.is_empty() => {
                self.attempt.phase = Phase::Verified;
                self.dialogue.settled_notes = self.dialogue.notes.len();
                self.attempt.feedback = None;
                return;
            }
            Verdict::Pass => (Failure::Implementation, ""),
            Verdict::FailEnvironment => (Failure::Environment, &*self.attempt.judgement),
            Verdict::FailImplementation => (Failure::Implementation, &*self.attempt.judgement),
            Verdict::FailPlan => (Failure::Plan, &*self.attempt.judgement),
        };
        let feedback = format!(
            "{words}\n\n{}",
            bounded(&faults.join("\n\n"), 2 * MAX_WORDS)
        );
        self.attempt.fail(failure, feedback.trim().to_owned());
    }

    fn note_unreadable(&mut self, complaint: &str, reply: &str) {
        let (complaint, reply) = (complaint.to_owned(), reply.to_owned());
        self.steps
            .unusable
            .unreadable
            .push(UnreadableReply { complaint, reply });
    }
}
