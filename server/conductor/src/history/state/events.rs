//! How each event moves the state on.

use super::{Attempt, Failure, Intake, Misses, Phase, Run, Spent, State, Talk};
use crate::documents::conversation::Turn;
use crate::history::event::{Branch, Event, FrozenPlan, Record, RunCommand, Status, StepEnd, StepKind, Topic};
use crate::proof::Acceptance;

impl State {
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
                self.resumed_work = self.uncommitted_work;
                self.uncommitted_work |= step.kind == StepKind::Work;
                self.unseen_work |= step.kind == StepKind::Work;
                self.spent.steps += u64::from(step.role.is_some());
                self.in_flight = Some((step.clone(), record.ts));
            }
            Event::StepEnd(StepEnd { wall_ms, waited_ms, usage, outcome, .. }) => {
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
                if let Some(talk) = talk {
                    talk.pending = true;
                }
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
                if let Some(run) = &mut self.run {
                    run.retries += 1;
                }
            }
            Event::GateOpen(gate) => {
                (self.attempt.phase, self.status) = (Phase::AtGate(gate.clone()), Status::NeedsHuman)
            }
            Event::GateAnswer { approved: true, .. } => {
                (self.attempt.phase, self.status) = (Phase::Approved, Status::InProgress);
                self.attempt.approved_commit = Some(self.head.clone());
            }
            Event::GateAnswer { note, .. } => {
                if let Some(note) = note {
                    self.take_note(note);
                }
                self.attempt.feedback = Some("A person looked at the verified work and declined it.".into());
                self.attempt.declined = true;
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
            Event::Merged { commit, .. } => {
                (self.merged, self.integrating, self.merge_failure) = (Some(commit.clone()), false, None)
            }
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
        (self.attempt.declined, self.merged) = (false, None);
        self.misses = Misses::default();
        match (command, &self.attempt.phase) {
            (RunCommand::Approve, _) => return self.reopen(),
            (RunCommand::Verify, Phase::Commit) => {}
            (RunCommand::Verify, _) => {
                self.attempt.phase = if self.uncommitted_work { Phase::Commit } else { Phase::Verify }
            }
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
        (self.stage_index, self.proof, self.merged) = (0, None, None);
        (self.uncommitted_work, self.unseen_work) = (false, false);
        self.begin_attempt();
    }

    /// Work that was thrown away unmerged leaves the issue as if it had never run.
    fn clean(&mut self) {
        if self.merged.is_none() {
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
            (self.measurement, self.checks, self.merged) = (None, None, None);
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
            if let Some(halt) = &mut self.halt {
                (halt.cause, halt.detail) =
                    ("Final verification has yet to see what you accepted".into(), String::new());
            }
        }
    }
}
