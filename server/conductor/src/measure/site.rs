//! The measuring checkout at one commit, and the commands that run in it.

use diablo_core::id::CommitId;
use diablo_core::proof::checks::Check;
use diablo_core::proof::measurement::{Baseline, CommandRun, Rewrite, Surroundings};

use crate::context::Context;
use crate::git::checkout::Checkout;
use crate::guards::old_tests::TestChanges;
use crate::runner::Runner;
use crate::workspace::{MeasuringCheckout, Workspace, setup_failed};
use crate::{Plan, Result};

/// The most paths that one event lists.
pub(super) const MAX_LISTED: usize = 200;

/// What is measured.
pub(crate) struct Subject {
    pub base: CommitId,
    pub head: CommitId,
    pub baseline: Baseline,
    pub plan: Plan,
    /// A person stands behind the plan.
    pub approved: bool,
    pub checks: Vec<Check>,
    /// Where the work was done, if an agent did it.
    pub worktree: Option<Checkout>,
}

#[derive(Clone)]
pub(crate) struct Measurer {
    pub(super) context: Context,
    workspace: Workspace,
    pub(super) runner: Runner,
}

/// The measuring checkout, ready at one commit. The next one that is asked for replaces it.
pub(crate) struct Site {
    pub checkout: Checkout,
    pub(super) commit: CommitId,
    pub(super) runner: Runner,
}

impl Measurer {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            workspace: Workspace::new(context),
            runner: Runner::new(context),
        }
    }

    fn place(&self) -> MeasuringCheckout<'_> {
        MeasuringCheckout {
            workspace: &self.workspace,
            runner: &self.runner,
        }
    }

    /// The checkout at a commit, with no setup, for git to work in.
    pub async fn bare(&self, commit: &CommitId) -> Result<Checkout> {
        self.place().at(commit).await
    }

    /// The inner error is the setup command that failed, which the work may have broken.
    pub async fn site(
        &self,
        commit: &CommitId,
        base: &CommitId,
    ) -> Result<Result<Site, Box<CommandRun>>> {
        let prepared = self.place().ready_at(commit, base).await?;
        Ok(prepared.map(|checkout| Site {
            checkout,
            commit: commit.clone(),
            runner: self.runner.clone(),
        }))
    }

    /// For a commit whose setup has no excuse to fail.
    pub async fn sound_site(&self, commit: &CommitId, base: &CommitId) -> Result<Site> {
        self.site(commit, base)
            .await?
            .map_err(|run| setup_failed(&run))
    }

    pub(super) fn test_changes(&self, subject: &Subject) -> Result<TestChanges> {
        let checks: Vec<_> = subject
            .checks
            .iter()
            .map(|check| check.command.clone())
            .collect();
        TestChanges::between(
            &self.context.project.reader()?,
            &subject.base,
            &subject.head,
            &subject.plan,
            &checks,
        )
    }
}

impl Site {
    pub async fn run(&self, command: &str) -> Result<CommandRun> {
        self.runner.run(command, self.checkout.folder()).await
    }

    /// Goes back to the commit, whatever was laid over it.
    pub async fn reset(&self) -> Result<()> {
        self.checkout
            .restore(&self.checkout.snapshot_of(&self.commit))
            .await
    }

    /// Goes back to the commit, and tells what commands had done. `expected` are the tracked files
    /// whose change is no news.
    pub async fn tidy(&self, expected: &[String]) -> Result<Surroundings> {
        let (checkout, commit) = (&self.checkout, &self.commit);
        let changes = checkout.changes().await?;
        let moved = !checkout.is_on_branch() || checkout.head()? != *commit;
        if changes.is_empty() && !moved {
            return Ok(Surroundings::default());
        }

        let mut rewrite = None;
        if moved
            || changes
                .iter()
                .any(|change| !change.untracked && !expected.contains(&change.path))
        {
            checkout.git.run(&["add", "--update", "--sparse"]).await?;
            let tree = checkout.staged_tree().await?;
            let mut paths = checkout.reader.changed_paths(commit, &tree)?;
            paths.retain(|path| {
                !expected.contains(path) && checkout.reader.blob(commit, path).is_some()
            });
            rewrite = (!paths.is_empty()).then_some(Rewrite { paths, tree });
        }

        self.reset().await?;
        let leftovers = changes
            .into_iter()
            .map(|change| change.path)
            .take(MAX_LISTED)
            .collect();
        Ok(Surroundings {
            leftovers,
            rewrite,
            uncommitted: Vec::new(),
        })
    }
}
