//! Measures the base beside the first steps, so that a broken command costs nothing and a slow one
//! holds up only the Worker.

use std::time::Duration;

use diablo_base::evidence::Baseline;
use diablo_base::id::{CommitId, StepId};
use diablo_core::history::event::{Event, StepKind};
use diablo_proof::baseline;
use futures::future::{LocalBoxFuture, MaybeDone, maybe_done};
use tokio::time::Instant;

use super::session::Session;
use super::stop::Performed;
use crate::Issue;
use crate::context::Context;

/// How long a step that only reads waits for the commands.
const HEAD_START: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct BaseRun {
    running: Option<Running>,
    looked_for_leaks: bool,
}

struct Running {
    result: MaybeDone<LocalBoxFuture<'static, Performed<Baseline>>>,
    readers_wait_until: Instant,
}

impl BaseRun {
    /// Returns once a step of this kind may begin.
    pub async fn clear(
        &mut self,
        session: &mut Session,
        kind: StepKind,
        base: &CommitId,
        issue: &Issue,
    ) -> Performed<()> {
        let only_reads = matches!(kind, StepKind::Plan | StepKind::Design);
        let needs_it =
            only_reads || matches!(kind, StepKind::Work | StepKind::Measure | StepKind::Check);
        let (context, key) = (
            session.context.clone(),
            baseline::key(&session.context.for_proof(), base),
        );
        let is_known = session
            .state()
            .evidence
            .baseline
            .as_ref()
            .is_some_and(|known| known.key == key);
        if !needs_it {
            return Ok(());
        }

        if !std::mem::replace(&mut self.looked_for_leaks, true) {
            let (lab, checks) = (context.lab(), issue.contract());
            let checks = checks.iter().flat_map(|criterion| &criterion.check);
            for command in context.config.verify.all().iter().chain(checks) {
                lab.require_own_code(command, context.paths.worktree())
                    .await?;
            }
        }
        if is_known || context.config.verify.all().is_empty() {
            return Ok(());
        }

        if let Some(shared) = self
            .running
            .is_none()
            .then(|| baseline::shared(&context.for_proof(), base))
            .flatten()
        {
            return Ok(session.record(Event::BaseMeasured(shared))?);
        }

        context.step.begin(
            StepId::default(),
            "Base · verify.commands".into(),
            session.state().steps.usage,
        );
        let running = match &mut self.running {
            Some(running) => running,
            none => none.insert(Running::start(&context, base).await?),
        };
        match only_reads {
            true => {
                drop(tokio::time::timeout_at(running.readers_wait_until, &mut running.result).await)
            }
            false => (&mut running.result).await,
        }

        let Some(result) = std::pin::Pin::new(&mut running.result).take_output() else {
            return Ok(());
        };
        self.running = None;
        Ok(session.record(Event::BaseMeasured(result?))?)
    }

    /// Keeps the commands going while `work` is done. Their result waits for the next step, so that
    /// a halt never wastes a turn that is paid for.
    pub async fn beside<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        if let Some(running) = &mut self.running {
            tokio::select! {
                done = &mut work => return done,
                () = &mut running.result => {}
            }
        }
        work.await
    }
}

impl Running {
    async fn start(context: &Context, base: &CommitId) -> Performed<Self> {
        let context = Context {
            step: context.step.for_base(),
            ..context.clone()
        };
        let lab = context.lab();
        let site = baseline::prepare(&lab, base).await?;

        let result = async move {
            let found = baseline::run(&lab, &site).await?;
            for run in found.failures() {
                context.step.warn(format!(
                    "Before any work, on the base commit, {}",
                    run.headline()
                ));
            }
            Ok(found)
        };
        Ok(Self {
            result: maybe_done(Box::pin(result)),
            readers_wait_until: Instant::now() + HEAD_START,
        })
    }
}
