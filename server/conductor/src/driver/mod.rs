//! The one loop with effects: fold the log into a state, ask it for the next step, record that the step started,
//! perform it, and record how it ended. Resuming is the same loop.

mod actors;
pub(crate) mod brief;
mod commit;
mod guard;
mod measure;
mod merge;
mod old_tests;
mod planning;
mod provision;
mod pulse;
mod reports;
pub(crate) mod session;
mod turn;
mod workplace;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use brief::Material;
pub(crate) use commit::ISSUE_TRAILER;
pub(crate) use planning::{PRD, freeze};
use session::Session;

use crate::agent::cast::Cast;
use crate::git::checkout::Checkout;
use crate::history::event::{Event, Gate, Halt, Step, StepEnd, StepKind, StepOutcome};
use crate::history::next::{Goal, Next, next};
use crate::history::state::State;
use crate::text::{bounded, short_commit};
use crate::views::standing::base_of;
use crate::{Criterion, Error, ErrorKind, Outcome, Result};

/// Why a step could not end by itself.
enum Stop {
    Halt(Halt),
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Performed<T = StepOutcome> = Result<T, Stop>;

struct Driver<'a> {
    session: &'a mut Session,
    goal: Goal,
    material: Material,
    cast: &'a mut Cast,
    worktree: Checkout,
    /// The commit that the branch's work stands on.
    base: String,
    /// A checkout of the base, made when something is first measured there.
    bench: Option<Checkout>,
    fails_on_base: HashMap<String, bool>,
    /// How long the step in flight has waited for a provider.
    waited: Duration,
}

impl Session {
    /// Works until the goal is met or a person is needed.
    pub async fn drive(&mut self, goal: Goal, material: Material, mut cast: Cast) -> Result<Outcome> {
        let ended = async {
            let worktree = self.worktree().await?;
            let driver = Driver {
                session: &mut *self,
                goal,
                material,
                cast: &mut cast,
                worktree,
                base: String::new(),
                bench: None,
                fails_on_base: HashMap::new(),
                waited: Duration::ZERO,
            };
            driver.run().await
        };
        let ended = ended.await;
        cast.dismiss().await;
        let tidied = self.remove_checkout(&self.paths.scratch_checkout()).await;
        let halt = match ended {
            Ok(outcome) => return tidied.map(|()| outcome),
            Err(_) if self.launcher.cancel.is_cancelled() => return Ok(Outcome::Interrupted),
            Err(Stop::Error(error)) if error.kind == ErrorKind::Interrupted => return Ok(Outcome::Interrupted),
            Err(Stop::Halt(halt)) => halt,
            Err(Stop::Error(error)) => {
                let whole = error.to_string();
                let (cause, detail) = whole.split_once('\n').unwrap_or((&whole, ""));
                Halt::new(cause, detail, self.again(goal))
            }
        };
        match goal {
            Goal::Build(_) => self.record(Event::Halt(halt)).map(|()| Outcome::Halted),
            _ => {
                let cause = format!("{}\n{}", halt.cause, halt.detail);
                self.record(Event::TurnFailed { cause: cause.clone() })?;
                Err(Error::failed(cause).hint(format!("`{}` goes on from here.", self.again(goal))))
            }
        }
    }

    /// The command that takes the goal up again.
    fn again(&self, goal: Goal) -> String {
        let command = match goal {
            Goal::Build(_) if self.state().verify_only => "verify",
            Goal::Build(_) => "run",
            Goal::Negotiate => "plan",
            Goal::Intake => "intake",
        };
        format!("diablo {command} {}", self.id)
    }
}

impl Driver<'_> {
    fn state(&self) -> &State {
        self.session.state()
    }

    fn next(&self) -> Next {
        next(self.state(), self.goal, &self.session.config.limits, &self.session.id)
    }

    async fn run(mut self) -> Performed<Outcome> {
        if !self.session.is_provisioned(&self.worktree) {
            match self.session.config.worktree.setup.is_empty() {
                true => self.session.provision(&self.worktree).await?,
                false => self.step(StepKind::Setup).await?,
            }
        }
        if matches!(self.goal, Goal::Build(_)) {
            self.take_in_changes_by_hand().await?;
        }
        self.base = self.base_under(&self.state().head);
        loop {
            if self.session.launcher.cancel.is_cancelled() {
                return Err(Error::interrupted().into());
            }
            match self.next() {
                Next::Step(kind) => self.step(kind).await?,
                Next::Freeze => self.freeze_proposal()?,
                Next::Retry => self.session.record(Event::Retry)?,
                Next::OpenGate => self.open_gate().await?,
                Next::PassStage => self.session.record(Event::StagePassed)?,
                Next::Finish => self.finish()?,
                Next::WriteIssues => self.write_issues()?,
                Next::Halt(halt) => return Err(Stop::Halt(halt)),
                Next::Wait => return Ok(Outcome::Waiting),
                Next::Done => return Ok(Outcome::Done),
            }
        }
    }

    fn describe(&self, kind: StepKind) -> Step {
        let (stage, title) = match (kind, self.state().stage()) {
            (StepKind::Setup, _) => (None, "Setup"),
            (StepKind::Plan | StepKind::Negotiate, _) => (None, "Planning"),
            (StepKind::Interview | StepKind::Decompose, _) => (None, "Intake"),
            (_, Some((number, stage))) => (Some(number), stage.title.as_str()),
            (_, None) => (None, "Final verification"),
        };
        Step { step: self.state().steps + 1, kind, role: kind.role(), stage, title: title.to_owned(), snapshot: None }
    }

    async fn step(&mut self, kind: StepKind) -> Performed<()> {
        let started = Instant::now();
        let may_be_dirty =
            self.state().uncommitted_work || kind == StepKind::Setup || !matches!(self.goal, Goal::Build(_));
        let snapshot = match kind {
            StepKind::Work | StepKind::Commit => None,
            _ if may_be_dirty => Some(self.worktree.snapshot().await?),
            _ => Some(self.worktree.clean_snapshot()?),
        };
        let step = Step { snapshot, ..self.describe(kind) };
        self.waited = Duration::ZERO;
        self.session.begin(&step)?;
        let performed = match kind {
            StepKind::Setup => {
                self.session.provision(&self.worktree).await.map(|()| StepOutcome::Ready).map_err(Stop::from)
            }
            StepKind::Plan | StepKind::Negotiate => self.draft_plan(&step).await,
            StepKind::Interview => self.interview(&step).await,
            StepKind::Decompose => self.decompose(&step).await,
            StepKind::Design => self.design(&step).await,
            StepKind::Work => self.work(&step).await,
            StepKind::Commit => self.commit(&step).await,
            StepKind::Measure => self.measure().await,
            StepKind::Check => self.check().await,
            StepKind::Verify | StepKind::Final => self.judge(&step).await,
        };
        let (outcome, stop) = match self.guard(&step, performed).await {
            Ok(outcome) => (outcome, Ok(())),
            Err(stop) => (StepOutcome::Stopped, Err(stop)),
        };
        let (wall_ms, waited_ms) = (started.elapsed().as_millis() as u64, self.waited.as_millis() as u64);
        let usage = self.session.pulse.step_usage();
        self.session.record(Event::StepEnd(StepEnd { step: step.step, wall_ms, waited_ms, usage, outcome }))?;
        stop
    }

    /// The commit that the work up to `head` stands on.
    fn base_under(&self, head: &str) -> String {
        self.state().branch.as_ref().map(|branch| base_of(&self.worktree.reader, branch, head)).unwrap_or_default()
    }

    /// The criteria that this run judges.
    fn criteria(&self) -> Vec<Criterion> {
        match self.state().frozen.as_ref().filter(|_| !self.state().verify_only) {
            Some(frozen) => frozen.criteria.clone(),
            None => self.material.issue.contract(),
        }
    }

    async fn open_gate(&mut self) -> Result<()> {
        let state = self.state();
        let (name, since) =
            state.stage().map_or(("final".into(), &self.base), |(n, _)| (format!("stage-{n}"), &state.attempt.since));
        let gate = Gate {
            id: format!("{name}@{}", short_commit(&state.head)),
            title: self.describe(StepKind::Verify).part(),
            diffstat: self.worktree.git.diffstat(since, &state.head).await?,
            verdict: bounded(&state.attempt.judgement, 4000),
        };
        self.session.record(Event::GateOpen(gate))
    }

    /// The done gate. The issue is read again, because a person may have changed it while the run went on.
    fn finish(&mut self) -> Performed<()> {
        let (id, head) = (self.session.id.clone(), self.state().head.clone());
        let issue = self.session.project.sound_issue(&id)?;
        let criteria = issue.contract();
        if criteria != self.criteria() {
            let detail =
                "The branch was judged against the criteria as they were. Have the plan cover them as they are.";
            return Err(Stop::Halt(Halt::new(
                "The criteria changed during the run",
                detail,
                format!("diablo plan {id}"),
            )));
        }
        let proof = self
            .state()
            .proof
            .as_ref()
            .filter(|proof| proof.commit == head && criteria.iter().all(|c| proof.proves(c)));
        let Some(proof) = proof else {
            return Err(Stop::Halt(Halt::new("The proof is out of date", "", format!("diablo verify {id}"))));
        };
        if let Err(error) = self.session.project.tick(&issue, |criterion| proof.proves(criterion)) {
            self.session.warn(format!("The boxes were not ticked: {}", error.cause))?;
        }
        crate::crash_point();
        Ok(self.session.record(Event::Done { commit: head })?)
    }
}
