//! The limits on a turn's time and cost, and the waiting out of a provider.

use std::time::Duration;

use diablo_base::pattern;
use diablo_core::history::event::Event;
use diablo_core::history::halt::{Limit, Reason};
use diablo_host::process::awake::{self, Stopwatch};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::Turn;
use crate::Usage;
use crate::context::Context;
use crate::driver::stop::{Performed, Stop};

/// The nearer of the step's and the run's time limits.
pub(super) struct Deadline {
    left: Duration,
    limit: Limit,
    cancel: CancellationToken,
}

impl Deadline {
    pub async fn keep<T>(self, work: impl Future<Output = T>) -> Performed<T> {
        let ended = self
            .cancel
            .run_until_cancelled(awake::within(self.left, work))
            .await;
        ended
            .ok_or(Stop::Interrupted)?
            .ok_or_else(|| Reason::Limit(self.limit).into())
    }
}

impl Turn<'_> {
    /// Waiting for a provider counts against neither limit.
    pub(super) fn deadline(&self) -> Deadline {
        let limits = &self.context().config.limits;
        let (step, run) = (limits.step_timeout_ms.get(), limits.run_budget_ms.get());
        let spent = if self.goal.is_build() {
            self.state().runs.spent.active_ms
        } else {
            0
        };
        let (left, limit) = match run.saturating_sub(spent) {
            left if left <= step => (left, Limit::RunBudgetMs(run)),
            _ => (step, Limit::StepTimeoutMs(step)),
        };

        let used = self.started.elapsed().saturating_sub(*self.waited);
        let cancel = self.context().launcher.cancel.clone();
        Deadline {
            left: Duration::from_millis(left).saturating_sub(used),
            limit,
            cancel,
        }
    }

    /// A `reset` that lies past the limit is not waited for at all.
    pub(super) async fn wait_for_provider(
        &mut self,
        backoff: Duration,
        reset: Option<Timestamp>,
        error: String,
    ) -> Performed<()> {
        let Context {
            config,
            launcher,
            step,
            ..
        } = self.context().clone();
        let waited_ms = config.limits.provider_wait_ms;
        let room = Duration::from_millis(waited_ms).saturating_sub(*self.waited);
        let left_until = |time: Timestamp| {
            time.duration_since(Timestamp::now())
                .try_into()
                .unwrap_or(Duration::ZERO)
        };

        let stated = reset.map_or(Duration::ZERO, left_until);
        if let Some(reset) = reset.filter(|_| stated > room) {
            let error = format!(
                "It said to try again at {}.\n{error}",
                reset.strftime("%F %H:%M UTC")
            );
            return Err(Reason::ProviderDown { waited_ms, error }.into());
        } else if room.is_zero() {
            return Err(Reason::ProviderDown { waited_ms, error }.into());
        }

        // Started first, so that the last wait uses up all the room and none is left for a burst.
        let began = Stopwatch::start();
        let until = Timestamp::now() + backoff.max(stated).min(room);
        self.session.record(Event::ProviderWait { until, error })?;
        step.retry_at(Some(until));

        // By the wall's clock, since the provider's goes on while this machine sleeps.
        let pause = async {
            while !left_until(until).is_zero() {
                tokio::time::sleep(left_until(until).min(Duration::from_secs(1))).await;
            }
        };
        let slept = launcher.cancel.run_until_cancelled(pause).await;
        *self.waited += began.elapsed();
        step.retry_at(None);
        slept.ok_or(Stop::Interrupted)
    }

    /// What this step may still cost.
    pub(super) fn budget_usd(&self) -> Option<f64> {
        let spent = self
            .state()
            .runs
            .spent
            .usage
            .cost_usd
            .filter(|_| self.goal.is_build());
        Some(self.context().config.limits.max_cost_usd? - spent.unwrap_or(0.0))
    }

    /// A turn that has just ended is kept whatever it cost; the limit then stops the next one.
    pub(super) fn charge(&self, usage: Usage, more: bool) -> Performed<()> {
        let step = &self.context().step;
        let cost_was_known =
            !self.state().runs.spent.usage.cost_unknown && !step.step_usage().cost_unknown;
        step.spend(usage);
        let Some(limit) = self.context().config.limits.max_cost_usd else {
            return Ok(());
        };

        if cost_was_known && usage.cost_unknown {
            step.warn(format!(
                "{} reports no cost, so limits.maxCostUsd cannot hold",
                self.step.label()
            ));
        }
        if more && step.step_usage().cost_usd >= self.budget_usd() {
            return Err(Reason::Limit(Limit::MaxCostUsd(limit)).into());
        }
        Ok(())
    }

    /// An agent that was given the budget reports reaching it as an error.
    pub(super) fn blame(&self, error: String) -> Reason {
        match self.context().config.limits.max_cost_usd {
            Some(limit) if pattern!(r"(?i)max(?:imum)?.budget").is_match(&error) => {
                Reason::Limit(Limit::MaxCostUsd(limit))
            }
            _ => Reason::AgentError {
                role: self.role(),
                error,
            },
        }
    }
}
