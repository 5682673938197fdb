//! The one loop with effects: fold the log into a state, ask it for the next step, record that the
//! step started, perform it, and record how it ended. Resuming is the same loop.

use std::time::Duration;

use diablo_base::hint;
use diablo_base::id::CommitId;
use diablo_core::history::event::{Event, Step, StepEnd, StepKind, StepOutcome};
use diablo_core::history::next::{Goal, Next, next};
use diablo_host::git::checkout::Checkout;
use diablo_host::process::awake::Stopwatch;
use diablo_proof::Lab;

use super::base_run::BaseRun;
use super::brief::Material;
use super::session::Session;
use super::stop::{Performed, Stop};
use super::turn::Turn;
use super::{
    Outcome, architect, branch, commit, judging, oversight, proving, settle, update, worker,
};
use crate::agents::AgentPool;
use crate::guards::Guards;
use crate::store::forks::Forks;
use crate::workspace::Workspace;
use crate::{Error, Result, Status};

/// Works until the goal is met or a person is needed.
pub(crate) async fn drive(
    session: &mut Session,
    goal: Goal,
    material: Material,
    mut agents: AgentPool,
) -> Result<Outcome> {
    let context = session.context.clone();
    let workspace = Workspace::new(&context);

    let ended = async {
        let worktree = branch::open_worktree(session, &workspace).await?;
        let driver = Driver {
            guards: Guards::new(&context, &worktree),
            lab: context.lab(),
            session: &mut *session,
            agents: &mut agents,
            workspace: &workspace,
            worktree,
            goal,
            material,
        };
        driver.run().await
    };
    let ended = ended.await;
    agents.dismiss().await;

    let reason = match ended {
        Ok(outcome) => return Ok(outcome),
        Err(Stop::Halt(reason)) if !context.launcher.cancel.is_cancelled() => reason,
        Err(_) => return Ok(Outcome::Interrupted),
    };
    let again = goal.action(session.state());
    let halt = reason.into_halt(&context.id, again);
    let cause = format!("{}\n{}", halt.cause, halt.detail);

    let recorded = session.record(match goal {
        Goal::Build(_) => Event::Halt(halt),
        _ => Event::TurnFailed {
            cause: cause.clone(),
        },
    });
    match recorded {
        Ok(()) if goal.is_build() && session.state().closing_status() == Status::Done => {
            Err(Error::failed(cause).hint(format!(
                "No verdict was reached, so {} is still done.",
                context.id
            )))
        }
        Ok(()) if goal.is_build() => Ok(Outcome::Halted),
        Ok(()) => Err(Error::failed(cause).hint(hint!(context.id, again, " goes on from here."))),
        // The log's failure must not hide why the run stopped.
        Err(error) => Err(Error::failed(cause).hint(error.to_string())),
    }
}

/// Holds the parts. Nothing outside this file sees them together.
struct Driver<'a> {
    session: &'a mut Session,
    agents: &'a mut AgentPool,
    workspace: &'a Workspace,
    guards: Guards,
    lab: Lab,
    worktree: Checkout,
    goal: Goal,
    material: Material,
}

impl Driver<'_> {
    async fn run(mut self) -> Performed<Outcome> {
        let (context, mut base_run) = (self.session.context.clone(), BaseRun::default());
        if !self.workspace.is_ready(&self.worktree) {
            match context.config.worktree.setup.is_empty() {
                true => {
                    self.workspace
                        .provisioner(&self.worktree)
                        .make_ready(&self.base())
                        .await?
                }
                false => self.step(StepKind::Setup).await?,
            }
        }
        self.workspace
            .provisioner(&self.worktree)
            .redirect_links()?;
        if self.goal.is_build() {
            update::apply(self.session, &self.worktree).await?;
            commit::take_in_changes_by_hand(
                self.session,
                &self.worktree,
                &self.guards,
                &self.material.issue,
            )
            .await?;
        }

        while !context.launcher.cancel.is_cancelled() {
            self.session.take_messages()?;
            match next(self.session.state(), self.goal, &context.config.limits) {
                Next::Step(kind) => {
                    if self.goal.is_build() {
                        let base = self.base();
                        base_run
                            .clear(self.session, kind, &base, &self.material.issue)
                            .await?;
                    }
                    base_run.beside(self.step(kind)).await?;
                }
                Next::Freeze => {
                    let protected = self.guards.protected(&self.base());
                    settle::freeze_proposal(self.session, &self.material.issue, &protected)?;
                }
                Next::Retry => self.session.record(Event::Retry)?,
                Next::OpenGate => {
                    let base = self.base();
                    settle::open_gate(self.session, &self.worktree.git, &base).await?;
                }
                Next::PassStage => self.session.record(Event::StagePassed)?,
                Next::Finish => settle::finish(self.session, &self.material.issue)?,
                Next::WriteIssues => settle::write_issues(self.session)?,
                Next::Halt(reason) => return Err(reason.into()),
                Next::Wait => return Ok(Outcome::Waiting),
                Next::Done => return Ok(Outcome::Done),
            }
        }
        Err(Stop::Interrupted)
    }

    async fn step(&mut self, kind: StepKind) -> Performed<()> {
        let (started, state) = (Stopwatch::start(), self.session.state());
        let may_be_dirty =
            state.work.has_uncommitted_edits() || kind == StepKind::Setup || !self.goal.is_build();
        let snapshot = match kind {
            StepKind::Work
            | StepKind::Commit
            | StepKind::Measure
            | StepKind::Check
            | StepKind::Pin => None,
            _ if may_be_dirty => Some(self.worktree.snapshot().await?),
            _ => Some(self.worktree.clean_snapshot()?),
        };
        let step = Step {
            snapshot,
            ..state.describe(kind)
        };
        self.session.begin(&step)?;

        let mut waited = Duration::ZERO;
        let performed = self.perform(&step, &mut waited).await;
        let (outcome, stop) = match oversight::review(
            self.session,
            &self.guards,
            self.goal,
            &step,
            performed,
        )
        .await
        {
            Ok(outcome) => (outcome, Ok(())),
            Err(stop) => (StepOutcome::Stopped, Err(stop)),
        };

        let recorded = self.session.record(Event::StepEnd(StepEnd {
            step: step.step,
            wall_ms: started.elapsed().as_millis() as u64,
            waited_ms: waited.as_millis() as u64,
            usage: self.session.context.step.step_usage(),
            caveats: self.session.context.step.take_caveats(),
            outcome,
        }));
        stop.and(recorded.map_err(Stop::from))
    }

    /// `waited` gets the time spent waiting for a provider.
    async fn perform(&mut self, step: &Step, waited: &mut Duration) -> Performed {
        let (state, reader) = (self.session.state(), &self.worktree.reader);
        let outcome = match step.kind {
            StepKind::Setup => {
                self.workspace
                    .provisioner(&self.worktree)
                    .make_ready(&self.base())
                    .await?;
                StepOutcome::Ready
            }
            StepKind::Commit => {
                commit::commit(
                    self.session,
                    &self.worktree,
                    &self.guards,
                    step,
                    &self.material.issue,
                )
                .await?
            }
            StepKind::Check if reader.tree(&state.work.head) == reader.tree(&self.base()) => {
                StepOutcome::Rejected {
                    feedback: "The branch is the same as its base, so nothing has been built."
                        .into(),
                }
            }
            StepKind::Measure | StepKind::Check | StepKind::Pin => {
                let context = &self.session.context;
                let subject = proving::subject(context, state, &self.material.issue, self.base());
                proving::take_step(context, state, &self.lab, &subject).await?
            }
            StepKind::Plan | StepKind::Negotiate => {
                architect::draft_plan(self.turn(step, waited)).await?
            }
            StepKind::Interview => architect::interview(self.turn(step, waited)).await?,
            StepKind::Decompose => architect::decompose(self.turn(step, waited)).await?,
            StepKind::Design => worker::design(self.turn(step, waited)).await?,
            StepKind::Work => worker::work(self.turn(step, waited)).await?,
            StepKind::Verify | StepKind::Final => {
                let lab = self.lab.clone();
                judging::judge(self.turn(step, waited), &lab).await?
            }
        };
        Ok(outcome)
    }

    fn turn<'t>(&'t mut self, step: &'t Step, waited: &'t mut Duration) -> Turn<'t> {
        Turn::new(
            self.session,
            self.agents,
            &self.worktree,
            &self.material,
            self.goal,
            step,
            waited,
        )
    }

    fn base(&self) -> CommitId {
        let state = self.session.state();
        self.worktree.reader.base_under(state, &state.work.head)
    }
}
