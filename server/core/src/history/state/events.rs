//! How each event moves the state on.

use diablo_base::Error;
use diablo_base::id::CommitId;
use serde_json::json;

use super::planning::Unfrozen;
use super::runs::{Run, Settings, Spent, Unusable};
use super::{Attempt, Discussion, Failure, Intake, Landing, Lifecycle, Phase, Stages, State, Work};
use crate::documents::conversation::Turn;
use crate::history::event::{Branch, Event, FrozenPlan, Record, RunCommand, RunOpen, Topic};

impl State {
    pub fn apply(&mut self, record: &Record) {
        self.updated = Some(record.ts);
        if !matches!(record.event, Event::Warning { .. }) {
            self.dialogue.failure = None;
        }

        match &record.event {
            Event::RunOpen(opening) => self.open_run(opening, record),
            Event::RunClose { .. } => {
                self.runs.open = None;
                self.keep_done();
            }
            Event::BranchCut(branch) => self.cut(branch),
            Event::BaseMeasured(found) => self.evidence.baseline = Some(found.clone()),
            Event::StepStart(step) => self.start_step(step, record),
            Event::StepEnd(end) => self.end_step(end),
            Event::ProviderWait { .. } | Event::Warning { .. } => {}
            Event::TurnFailed { cause } => {
                self.steps.unusable = Unusable::default();
                self.dialogue.failure = Some(cause.clone());
            }

            Event::Said { topic, text } => self.hear(*topic, text),
            Event::PlanOpened { ask } => self.open_draft(*ask, None),
            Event::PlanHeld { reason } => self.open_draft(false, Some(reason.clone())),
            Event::PlanFrozen(plan) => self.freeze(plan),
            Event::PlanDiscarded => self.discard_draft(),
            Event::IntakeOpened => {
                let discussion = Discussion {
                    pending: true,
                    ..Discussion::default()
                };
                self.dialogue.intake = Some(Intake {
                    discussion,
                    ..Intake::default()
                });
            }
            Event::PrdAnswer { prd } => self.answer_prd(prd.clone()),
            Event::IntakeDone { .. } | Event::IntakeDiscarded => self.dialogue.intake = None,

            Event::OutsideChange { head, base } => {
                if let Some((branch, base)) = self.work.branch.as_mut().zip(base.as_ref()) {
                    branch.base.clone_from(base);
                }
                self.take_outside_change(head);
            }
            Event::Note { text } => self.take_note(text),
            Event::Steered { id, text } => self.take_message(id, text),
            Event::CommentsSent { ids, text } => self.take_comments(ids, text),
            Event::Updating(update) => self.begin_update(update),
            Event::Updated => self.work.update = None,
            Event::Retargeted { target } => {
                if let Some(branch) = &mut self.work.branch {
                    branch.target.clone_from(target);
                }
            }
            Event::Conversation { thread } => {
                if let Some(flight) = &self.steps.in_flight {
                    self.threads.open(&flight.step, thread.clone());
                }
            }
            Event::Retry => self.retry(),
            Event::GateOpen(gate) => {
                self.attempt.phase = Phase::AtGate(gate.clone());
                self.lifecycle = Lifecycle::AtGate;
            }
            Event::GateAnswer { approved: true, .. } => self.approve(),
            Event::GateAnswer { note, .. } => self.decline(note.as_deref()),
            Event::StagePassed => self.pass_stage(),
            Event::Accepted(acceptance) => self.accept(acceptance),

            Event::Halt(halt) => {
                self.threads.halt(&halt.cause);
                self.lifecycle = Lifecycle::Halted(halt.clone());
            }
            Event::Done { commit } => self.finish(commit),
            Event::Merged { commit, .. } => self.lifecycle.land(Landing::Merged(commit.clone())),
            Event::MergeFailed { cause, hint, stamp } => {
                let error = Error {
                    hint: hint.clone(),
                    ..Error::failed(cause)
                };
                self.lifecycle.land(Landing::Failed(error));
                self.work.failed_merge_stamp.clone_from(stamp);
            }
            Event::Cleaned { kept_branch: true } => {}
            Event::Cleaned { kept_branch: false } => self.clean(),
        }
    }

    fn open_run(&mut self, opening: &RunOpen, record: &Record) {
        let RunOpen {
            command,
            tier,
            direct,
            confined,
            allow_change,
            drop_cases,
            target,
            here,
            is_wish,
            models,
            config,
        } = opening;
        self.runs
            .allowed_changes
            .extend(allow_change.iter().cloned());
        self.runs.target = target.clone().or(self.runs.target.take());
        self.runs.here = here.clone().or(self.runs.here.take());
        self.runs.is_wish |= is_wish;
        self.evidence.drop_cases(drop_cases);
        self.runs.confined = Some(*confined && self.runs.confined != Some(false));

        // The stages that are left become one piece of work.
        if *direct && self.stage().is_some() {
            self.begin_attempt();
        }

        let measured_with = json!([
            config["verify"],
            config["worktree"],
            config["env"],
            config["limits"]["stepTimeoutMs"]
        ]);
        let sandbox = Some(&config["sandbox"]).filter(|_| *confined);
        let measured_with = json!([measured_with, sandbox]);
        let same_config = self
            .runs
            .settings
            .as_ref()
            .is_some_and(|last| last.measured_with == measured_with);

        // A failure may have come from the machine, which a person can mend between runs.
        let blames_machine = self.attempt.phase == Phase::Failed(Failure::Environment);
        let may_be_mended = blames_machine
            || !drop_cases.is_empty()
            || (!allow_change.is_empty()
                && self
                    .evidence
                    .changed_behaviour()
                    .any(|one| !one.is_explained()))
            || (!same_config && self.evidence.is_red());
        let renew = *command == RunCommand::Verify || !same_config || blames_machine;
        self.evidence
            .baseline
            .take_if(|base| blames_machine && base.failures().next().is_some());
        self.evidence
            .measurement
            .take_if(|measurement| renew || !measurement.passed());
        self.evidence
            .checks
            .take_if(|checks| renew || *direct || !checks.passed());

        let verify_only = match command {
            RunCommand::Run => false,
            RunCommand::Verify => true,
            RunCommand::Approve => self.runs.verify_only(),
        };
        self.runs.settings = Some(Settings {
            tier: *tier,
            direct: *direct,
            models: models.clone(),
            verify_only,
            measured_with,
        });
        self.runs.open = Some(Run {
            id: record.run_id.clone(),
            opened: record.ts,
            commits: 0,
            retries: 0,
        });
        if *command != RunCommand::Approve {
            self.runs.spent = Spent::default();
        }

        let before = std::mem::replace(&mut self.lifecycle, Lifecycle::InProgress);
        self.runs.was_done =
            Some(before).filter(|before| *command == RunCommand::Verify && before.done().is_some());
        self.steps.unusable = Unusable::default();
        self.runs.verify_halt = None;
        self.attempt.declined = false;
        match (command, &self.attempt.phase) {
            (RunCommand::Verify, _) => {
                self.attempt.phase = Phase::Verify;
                self.attempt.remeasuring = false;
            }
            (RunCommand::Run, Phase::Failed(Failure::Environment | Failure::Implementation))
                if may_be_mended =>
            {
                self.attempt.phase = Phase::Verify;
                self.attempt.retries = 0;
                self.attempt.remeasuring = true;
            }
            (RunCommand::Run, Phase::Failed(_)) => self.attempt.return_to_worker(),
            _ => {}
        }
    }

    /// A `verify` that ends with no verdict has taken nothing from the proof.
    pub fn keep_done(&mut self) {
        if let Some(done) = self.runs.was_done.take() {
            self.runs.verify_halt = self.lifecycle.halt().cloned();
            self.lifecycle = done;
            self.attempt.phase = Phase::Approved;
        }
    }

    /// A new branch holds none of the old one's work.
    fn cut(&mut self, branch: &Branch) {
        self.work = Work {
            branch: Some(branch.clone()),
            head: branch.base.clone(),
            ..Work::default()
        };
        self.stages = Stages::default();
        self.evidence.proof = None;
        self.evidence.workers_checks.clear();
        self.evidence.counterexamples.clear();
        self.begin_attempt();
    }

    fn finish(&mut self, commit: &CommitId) {
        self.lifecycle = Lifecycle::Done {
            commit: commit.clone(),
            landing: Landing::Untried,
        };
        self.attempt.phase = Phase::Approved;

        // A direct run has built every stage of its guide.
        for stage in self.plan.frozen.iter().flat_map(|plan| &plan.stages) {
            self.stages.passed.entry(stage.key.clone()).or_default();
        }
        self.stages.index = self
            .plan
            .frozen
            .as_ref()
            .map_or(0, |plan| plan.stages.len());
    }

    fn begin_attempt(&mut self) {
        self.threads.forget();
        self.attempt = Attempt {
            since: self.work.head.clone(),
            ..Attempt::default()
        };
    }

    fn skip_passed_stages(&mut self) {
        while self
            .stage()
            .is_some_and(|(_, stage)| self.stages.passed.contains_key(&stage.key))
        {
            self.stages.index += 1;
        }
    }

    fn pass_stage(&mut self) {
        if let Some(key) = self.stage().map(|(_, stage)| stage.key.clone()) {
            self.stages.ranges.insert(
                key.clone(),
                (self.attempt.since.clone(), self.work.head.clone()),
            );
            self.stages
                .findings
                .insert(key.clone(), std::mem::take(&mut self.attempt.judgement));
            self.stages
                .passed
                .insert(key, std::mem::take(&mut self.attempt.handoff));
        }
        self.skip_passed_stages();
        self.begin_attempt();
    }

    fn retry(&mut self) {
        if let Some(unpinned) = self.unpinned_feedback() {
            let failure = self
                .attempt
                .feedback
                .take()
                .filter(|_| matches!(self.attempt.phase, Phase::Failed(_)));
            self.attempt.feedback = Some(
                failure
                    .into_iter()
                    .chain([unpinned])
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            );
            self.attempt.told_of_unpinned = true;
        }

        self.attempt.retries += 1;
        self.attempt.phase = Phase::Work;
        if let Some(run) = &mut self.runs.open {
            run.retries += 1;
        }
    }

    /// Work that was thrown away unmerged leaves the issue as if it had never run.
    fn clean(&mut self) {
        if self.lifecycle.merged().is_some() {
            return;
        }

        let before = std::mem::take(self);
        self.updated = before.updated;
        self.runs.is_wish = before.runs.is_wish;
        self.steps.latest = before.steps.latest;
        self.steps.usage = before.steps.usage;
        self.dialogue.turns = before.dialogue.turns;
        self.dialogue.intake = before.dialogue.intake;
        // Their notes are gone, and a later note must not take the place of one.
        let sent = before.dialogue.comments.into_keys();
        self.dialogue.comments = sent.map(|id| (id, usize::MAX)).collect();
    }

    fn hear(&mut self, topic: Topic, text: &str) {
        self.dialogue.turns.push((topic, Turn::person(text)));
        self.steps.unusable = Unusable::default();

        let discussion = match topic {
            Topic::Plan => self.plan.draft_mut(),
            _ => self
                .dialogue
                .intake
                .as_mut()
                .map(|intake| &mut intake.discussion),
        };
        if let Some(discussion) = discussion {
            discussion.pending = true;
        }
    }

    fn answer_prd(&mut self, approved: Option<String>) {
        self.steps.unusable = Unusable::default();
        if let Some(intake) = &mut self.dialogue.intake {
            intake.approved_prd = approved;
            intake.discussion.text = None;
        }
    }

    fn open_draft(&mut self, pending: bool, reason: Option<String>) {
        let frozen = self.plan.frozen.as_ref().map(|plan| &plan.text);
        let text = self.plan.proposal().or(frozen).cloned();

        self.plan.unfrozen = Some(Unfrozen::Draft(Discussion {
            pending,
            text,
            thread: None,
            reason,
        }));
        self.steps.unusable = Unusable::default();
        self.runs.spent = Spent::default();
    }

    fn discard_draft(&mut self) {
        self.plan.unfrozen = None;
        if self.plan.frozen.is_none() {
            self.lifecycle = Lifecycle::Open;
        }
    }

    /// Stages whose words are unchanged stay passed, and the current one keeps its attempt.
    pub fn freeze(&mut self, plan: &FrozenPlan) {
        let current = |state: &Self| state.stage().map(|(_, stage)| stage.key.clone());
        let stage_before = current(self);
        let before = self.plan.frozen.replace(plan.clone());
        let unchanged = before
            .is_some_and(|before| before.text == plan.text && before.criteria == plan.criteria);

        self.plan.unfrozen = None;
        self.stages.index = 0;
        self.skip_passed_stages();

        if !unchanged {
            self.threads.forget();
            self.evidence.measurement = None;
            self.evidence.checks = None;
            if stage_before.is_none() || current(self) != stage_before {
                self.begin_attempt();
            }
        }
        if self.attempt.phase == Phase::Failed(Failure::Plan) {
            self.attempt.phase = Phase::Work;
        }

        let stays_done = unchanged && self.lifecycle.done().is_some();
        if self.runs.open.is_none() && !stays_done && self.gate().is_none() {
            self.lifecycle = Lifecycle::Planned;
        }
    }
}
