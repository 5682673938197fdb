//! `update`: the branch takes in its target, and is verified again.

use diablo_base::{Action, hint};

use diablo_core::history::state::{Failure, Phase};

use super::merged_already;
use crate::commands::run::Runs;
use crate::commands::run::opening::Opening;
use crate::driver::update::take_in_target;
use crate::store::issues::Issues;
use crate::{Conductor, Error, IssueId, Outcome, Result, RunOptions};

part! {
    /// Takes the target into a branch.
    pub Updates of Conductor
}

impl Updates<'_> {
    /// A conflict fails it with nothing changed, unless `resolve` has a Worker see to that. Work
    /// that is not built yet is only updated, and goes on with its next run.
    pub async fn update(&self, id: &IssueId, resolve: bool) -> Result<Outcome> {
        let (config, issue, snapshot) = (
            self.config()?,
            Issues(&self.project).sound_issue(id)?,
            self.idle(id).await?,
        );
        let (state, run) = (&snapshot.state, hint!(id, "Use ", Action::Run, "."));
        snapshot.require_a_branch_of_commits()?;
        if snapshot.merged {
            return Err(merged_already(id));
        } else if state.work.branch.is_none() || !state.can_build() {
            return Err(Error::refused(format!("{id} has no work to update"), run));
        } else if state.work.has_uncommitted_edits() && state.work.update.is_none() {
            return Err(Error::refused(
                format!("{id} has a Worker's edits that are not committed yet"),
                run,
            ));
        }
        self.require_sandbox(&config).await?;
        Opening(self)
            .require_settled_worktree(&snapshot, &config)
            .await?;
        self.git(&config).require_identity().await?;

        let mut session = self.session(&snapshot, config).await?;
        if !take_in_target(&mut session, &issue, resolve).await? {
            session.warn("The branch has all of its target already".into())?;
        }

        let state = session.state().clone();
        drop(session);
        if state.work.update.is_some() {
            Runs(self).run(id, &RunOptions::default()).await
        } else if state.attempt.phase == Phase::Failed(Failure::Blocked) {
            Ok(Outcome::Done)
        } else if state.is_built() && state.lifecycle.done() != Some(&state.work.head) {
            Runs(self).verify(id).await
        } else {
            Ok(Outcome::Done)
        }
    }
}
