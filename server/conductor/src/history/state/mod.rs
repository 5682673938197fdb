//! Everything known about an issue, as a fold of its log.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::event::{
    Branch, Event, FrozenPlan, FrozenStage, Gate, Halt, Record, RunCommand, Status, Step, StepKind, StepOutcome,
    Thread, Topic,
};
use super::usage::Usage;
use crate::documents::conversation::Turn;
use crate::documents::verdict::{Verdict, blocked};
use crate::proof::measurement::{Checks, Measurement};
use crate::proof::{Acceptance, Proof};
use crate::text::bounded;
use crate::{CriterionId, Role, Tier};

const MAX_WORDS: usize = 12_000;

/// Where the current stage, or final verification, stands.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Start,
    Work,
    Commit,
    Verify,
    Failed(Failure),
    Verified,
    AtGate(Gate),
    Approved,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    Implementation,
    Plan,
    Blocked,
}

/// The work on the current stage, or on final verification.
#[derive(Debug, Clone, Default)]
pub(crate) struct Attempt {
    pub phase: Phase,
    pub retries: u32,
    /// The commit that it began from.
    pub since: String,
    pub design: Option<String>,
    /// Why the last try failed.
    pub feedback: Option<String>,
    /// The Worker's closing words, and the judge's.
    pub handoff: String,
    pub judgement: String,
    pub approved_commit: Option<String>,
}

/// Replies that could not be used, since the last one that could.
#[derive(Debug, Clone, Default)]
pub(crate) struct Misses {
    pub unreadable: u32,
    pub void: u32,
    pub complaint: Option<String>,
    pub reply: String,
}

/// A negotiation or an intake.
#[derive(Debug, Clone, Default)]
pub(crate) struct Talk {
    /// The Architect speaks next.
    pub pending: bool,
    /// The plan or PRD as the Architect last wrote it.
    pub text: Option<String>,
    pub thread: Option<Thread>,
    /// Why the person is asked, when they did not start it.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Intake {
    pub talk: Talk,
    /// As the Architect last wrote it, even if it was rejected.
    pub last_prd: Option<String>,
    pub approved_prd: Option<String>,
    pub files: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub id: String,
    pub opened: Timestamp,
    pub commits: u32,
    pub retries: u32,
}

/// What counts against the limits. `approve` carries it on; `run` and `verify` start it again.
#[derive(Debug, Clone, Default)]
pub(crate) struct Spent {
    pub steps: u64,
    pub active_ms: u64,
    pub usage: Usage,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct State {
    status: Status,
    pub updated: Option<Timestamp>,
    /// The id of the process that started the last step.
    pub stepped_by: String,
    /// The run that has opened and not closed.
    pub run: Option<Run>,
    pub tier: Option<Tier>,
    pub models: BTreeMap<Role, String>,
    verify_config: serde_json::Value,
    /// `verify` judges the issue as it stands and calls no Worker.
    pub verify_only: bool,
    pub spent: Spent,
    pub usage: Usage,
    pub steps: u32,
    pub in_flight: Option<(Step, Timestamp)>,
    pub misses: Misses,

    pub branch: Option<Branch>,
    /// The last commit that the conductor took in.
    pub head: String,
    /// A Worker has been at work since `head`, and the guards have not passed what it did.
    pub unguarded: bool,
    /// The Worker now at work found the changes of an earlier one.
    pub resumed_work: bool,

    pub turns: Vec<(Topic, Turn)>,
    pub intake: Option<Intake>,
    pub draft: Option<Talk>,
    /// An auto-plan that is written and not frozen yet.
    pub proposal: Option<String>,
    pub frozen: Option<FrozenPlan>,

    /// The Worker's closing words, by the key of each stage that passed.
    pub passed: BTreeMap<String, String>,
    stage_index: usize,
    pub attempt: Attempt,
    pub notes: Vec<String>,
    pub measurement: Option<Measurement>,
    pub checks: Option<Checks>,
    pub proof: Option<Proof>,
    pub accepted: BTreeMap<CriterionId, Acceptance>,

    pub halt: Option<Halt>,
    pub done: Option<String>,
    /// Done, with `autoMerge` not yet tried.
    pub integrating: bool,
    pub merged: bool,
    pub merge_failure: Option<String>,
}

impl State {
    pub fn status(&self) -> Status {
        if self.draft.is_some() { Status::Open } else { self.status }
    }

    /// The first stage that has not passed, and its number. None once only final verification is left.
    pub fn stage(&self) -> Option<(usize, &FrozenStage)> {
        Some((self.stage_index + 1, self.frozen.as_ref()?.stages.get(self.stage_index)?))
    }

    pub fn gate(&self) -> Option<&Gate> {
        match &self.attempt.phase {
            Phase::AtGate(gate) if self.draft.is_none() => Some(gate),
            _ => None,
        }
    }

    pub fn apply(&mut self, record: &Record) {
        self.updated = Some(record.ts);
        match &record.event {
            Event::RunOpen { command, tier, models, config } => {
                self.run = Some(Run { id: record.run_id.clone(), opened: record.ts, commits: 0, retries: 0 });
                (self.tier, self.models) = (Some(*tier), models.clone());
                self.open_run(*command, &config["verify"]);
            }
            Event::RunClose { .. } => self.run = None,
            Event::BranchCut(branch) => self.cut(branch),
            Event::StepStart(step) => {
                (self.steps, self.stepped_by) = (step.step, record.run_id.clone());
                self.resumed_work = self.unguarded;
                self.unguarded |= step.kind == StepKind::Work;
                self.spent.steps += u64::from(step.role.is_some());
                self.in_flight = Some((step.clone(), record.ts));
            }
            Event::StepEnd { wall_ms, waited_ms, usage, outcome, .. } => {
                self.spent.active_ms = self.spent.active_ms.saturating_add(wall_ms.saturating_sub(*waited_ms));
                self.spent.usage += *usage;
                self.usage += *usage;
                self.in_flight = None;
                self.end_step(outcome);
            }
            Event::ProviderWait { .. } | Event::Warning { .. } => {}
            Event::TurnFailed { .. } => self.misses = Misses::default(),
            Event::Said { topic, text } => {
                self.turns.push((*topic, Turn::person(text)));
                self.misses = Misses::default();
                let talk = if *topic == Topic::Plan { self.draft.as_mut() } else { self.intake_talk() };
                talk.into_iter().for_each(|talk| talk.pending = true);
            }
            Event::PlanOpened { ask } => self.open_draft(Talk { pending: *ask, ..Talk::default() }),
            Event::PlanHeld { reason } => self.open_draft(Talk { reason: Some(reason.clone()), ..Talk::default() }),
            Event::PlanFrozen(plan) => self.freeze(plan),
            Event::PlanDiscarded => {
                self.draft = None;
                if self.frozen.is_none() {
                    (self.status, self.halt) = (Status::Open, None);
                }
            }
            Event::IntakeOpened => {
                self.intake = Some(Intake { talk: Talk { pending: true, ..Talk::default() }, ..Intake::default() });
            }
            Event::PrdAnswer { prd } => {
                self.misses = Misses::default();
                if let Some(intake) = &mut self.intake {
                    (intake.approved_prd, intake.talk.text) = (prd.clone(), None);
                }
            }
            Event::IntakeDone { .. } => self.intake = None,
            Event::OutsideChange { head } => self.take_outside_change(head),
            Event::Note { text } => self.take_note(text),
            Event::Retry => {
                self.attempt.retries += 1;
                self.attempt.phase = Phase::Work;
                self.run.iter_mut().for_each(|run| run.retries += 1);
            }
            Event::GateOpen(gate) => {
                (self.attempt.phase, self.status) = (Phase::AtGate(gate.clone()), Status::NeedsHuman)
            }
            Event::GateAnswer { approved: true, .. } => {
                (self.attempt.phase, self.status) = (Phase::Approved, Status::InProgress);
                self.attempt.approved_commit = Some(self.head.clone());
            }
            Event::GateAnswer { note, .. } => {
                note.iter().for_each(|note| self.take_note(note));
                self.attempt.feedback = Some("A person looked at the verified work and declined it.".into());
                (self.attempt.phase, self.attempt.retries, self.status) = (Phase::Work, 0, Status::InProgress);
            }
            Event::StagePassed => {
                if let Some(key) = self.stage().map(|(_, stage)| stage.key.clone()) {
                    self.passed.insert(key, std::mem::take(&mut self.attempt.handoff));
                }
                self.skip_passed_stages();
                self.begin_attempt();
            }
            Event::Accepted(acceptance) => self.accept(acceptance),
            Event::Halt(halt) => (self.halt, self.status) = (Some(halt.clone()), Status::NeedsHuman),
            Event::Done { commit } => {
                (self.done, self.status, self.integrating) = (Some(commit.clone()), Status::Done, true);
                self.attempt.phase = Phase::Approved;
            }
            Event::Merged { .. } => (self.merged, self.integrating, self.merge_failure) = (true, false, None),
            Event::MergeFailed { cause } => (self.integrating, self.merge_failure) = (false, Some(cause.clone())),
            Event::Cleaned { kept_branch: true } => {}
            Event::Cleaned { kept_branch: false } => self.clean(),
        }
    }

    fn intake_talk(&mut self) -> Option<&mut Talk> {
        self.intake.as_mut().map(|intake| &mut intake.talk)
    }

    fn begin_attempt(&mut self) {
        self.attempt = Attempt { since: self.head.clone(), ..Attempt::default() };
    }

    fn skip_passed_stages(&mut self) {
        while self.stage().is_some_and(|(_, stage)| self.passed.contains_key(&stage.key)) {
            self.stage_index += 1;
        }
    }

    fn reopen(&mut self) {
        (self.done, self.integrating, self.merge_failure, self.halt) = (None, false, None, None);
        self.status = Status::InProgress;
    }

    fn open_run(&mut self, command: RunCommand, verify_config: &serde_json::Value) {
        // A failure may have come from the machine, which a person can mend between runs.
        let renew = command == RunCommand::Verify || *verify_config != self.verify_config;
        self.measurement.take_if(|measurement| renew || !measurement.passed());
        self.checks.take_if(|checks| renew || !checks.passed());
        self.verify_config = verify_config.clone();
        self.misses = Misses::default();
        match (command, &self.attempt.phase) {
            (RunCommand::Approve, _) => return self.reopen(),
            (RunCommand::Verify, Phase::Commit) => {}
            (RunCommand::Verify, _) => self.attempt.phase = if self.unguarded { Phase::Commit } else { Phase::Verify },
            (RunCommand::Run, Phase::Failed(_)) => (self.attempt.phase, self.attempt.retries) = (Phase::Work, 0),
            (RunCommand::Run, _) => {}
        }
        self.verify_only = command == RunCommand::Verify;
        self.spent = Spent::default();
        self.reopen();
    }

    /// A new branch holds none of the old one's work.
    fn cut(&mut self, branch: &Branch) {
        self.branch = Some(branch.clone());
        self.head = branch.base.clone();
        self.passed.clear();
        (self.stage_index, self.unguarded, self.proof, self.merged) = (0, false, None, false);
        self.begin_attempt();
    }

    /// Work that was thrown away unmerged leaves the issue as if it had never run.
    fn clean(&mut self) {
        if !self.merged {
            let Self { updated, usage, steps, turns, intake, .. } = std::mem::take(self);
            *self = Self { updated, usage, steps, turns, intake, ..Self::default() };
        }
    }

    fn open_draft(&mut self, talk: Talk) {
        let text = self.proposal.take().or_else(|| self.frozen.as_ref().map(|frozen| frozen.text.clone()));
        self.draft = Some(Talk { text, ..talk });
        (self.misses, self.spent) = Default::default();
    }

    fn freeze(&mut self, plan: &FrozenPlan) {
        let stage_before = self.stage().map(|(_, stage)| stage.key.clone());
        let before = self.frozen.replace(plan.clone());
        let unchanged = before.is_some_and(|before| before.text == plan.text && before.criteria == plan.criteria);
        (self.draft, self.proposal, self.stage_index) = (None, None, 0);
        self.skip_passed_stages();
        let stage = self.stage().map(|(_, stage)| stage.key.clone());
        if !unchanged {
            (self.measurement, self.checks, self.merged) = (None, None, false);
            if stage.is_none() || stage != stage_before {
                self.begin_attempt();
            }
        }
        if self.attempt.phase == Phase::Failed(Failure::Plan) {
            self.attempt.phase = Phase::Work;
        }
        if self.run.is_none() && !(unchanged && self.done.is_some()) && self.gate().is_none() {
            self.reopen();
            self.status = Status::Planned;
        }
    }

    fn take_note(&mut self, text: &str) {
        self.notes.push(text.to_owned());
        self.turns.push((Topic::Note, Turn::person(text)));
        self.reopen();
        if self.frozen.is_some() && (self.stage().is_none() || self.attempt.phase != Phase::Start) {
            (self.attempt.phase, self.attempt.retries) = (Phase::Work, 0);
        }
    }

    /// A person's own changes are verified like any others.
    fn take_outside_change(&mut self, head: &str) {
        self.head = head.to_owned();
        let awaits_worker =
            self.attempt.phase == Phase::Work || (self.attempt.phase == Phase::Start && self.stage().is_some());
        if !awaits_worker && self.frozen.is_some() {
            self.attempt.phase = Phase::Verify;
        }
    }

    fn accept(&mut self, acceptance: &Acceptance) {
        self.accepted.insert(acceptance.id, acceptance.clone());
        let nothing_left =
            self.proof.as_ref().is_some_and(|proof| proof.missing().all(|c| self.accepted.contains_key(&c.id)));
        if nothing_left && self.stage().is_none() && self.attempt.phase == Phase::Failed(Failure::Implementation) {
            self.attempt.phase = Phase::Verify;
        }
    }

    fn fail(&mut self, failure: Failure, feedback: String) {
        (self.attempt.phase, self.attempt.feedback) = (Phase::Failed(failure), Some(feedback));
    }

    fn miss(&mut self, complaint: &str, reply: &str) {
        self.misses.unreadable += 1;
        (self.misses.complaint, self.misses.reply) = (Some(complaint.to_owned()), reply.to_owned());
    }

    fn end_step(&mut self, outcome: &StepOutcome) {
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
                self.intake.iter_mut().for_each(|intake| intake.files = Some(files.clone()))
            }
            StepOutcome::Designed { note } => {
                (self.attempt.design, self.attempt.phase) = (Some(note.clone()), Phase::Work)
            }
            StepOutcome::Worked { reply } => {
                (self.attempt.handoff, self.attempt.phase) = (bounded(reply, MAX_WORDS / 3), Phase::Commit);
                if blocked(reply).is_some() {
                    self.attempt.phase = Phase::Failed(Failure::Blocked);
                }
            }
            StepOutcome::Committed { commit, commits } => {
                (self.head, self.unguarded, self.attempt.phase) = (commit.clone(), false, Phase::Verify);
                self.run.iter_mut().for_each(|run| run.commits = run.commits.saturating_add(*commits));
            }
            StepOutcome::Rejected { feedback } => self.fail(Failure::Implementation, feedback.clone()),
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
}
