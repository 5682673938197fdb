//! Joins the workspace, the runner and the guards to measure a commit against its base.

pub(crate) mod reports;

use std::collections::HashMap;

use diablo_core::id::CommitId;
use diablo_core::proof::checks::Check;
use diablo_core::proof::measurement::{CheckRun, Checks, CommandRun, Measurement, Weakening};

use crate::context::Context;
use crate::git::checkout::Checkout;
use crate::guards::old_tests::TestChanges;
use crate::runner::Runner;
use crate::workspace::Workspace;
use crate::{ErrorKind, Plan, Result};

use reports::Reports;

/// The most paths that one event lists.
const MAX_LISTED: usize = 200;

/// What is measured.
pub(crate) struct Subject {
    pub base: CommitId,
    pub head: CommitId,
    pub plan: Plan,
    pub checks: Vec<Check>,
}

pub(crate) struct Measurer {
    context: Context,
    workspace: Workspace,
    runner: Runner,
    worktree: Checkout,
    /// Made when something is first measured on the base.
    base_checkout: Option<(CommitId, Checkout)>,
    fails_on_base: HashMap<(CommitId, String), bool>,
}

impl Measurer {
    pub fn new(
        context: &Context,
        workspace: &Workspace,
        runner: &Runner,
        worktree: &Checkout,
    ) -> Self {
        Self {
            context: context.clone(),
            workspace: workspace.clone(),
            runner: runner.clone(),
            worktree: worktree.clone(),
            base_checkout: None,
            fails_on_base: HashMap::new(),
        }
    }

    /// Runs the verify commands.
    pub async fn measure(&mut self, subject: &Subject) -> Result<Measurement> {
        let reports = Reports::before_commands(&self.context, self.worktree.folder());
        let mut runs = Vec::new();
        for command in &self.context.config.verify.commands {
            runs.push(self.runner.run(command, self.worktree.folder()).await?);
        }

        let kept = reports.keep_fresh();
        let leftovers = if runs.is_empty() {
            Vec::new()
        } else {
            self.tidy(subject).await?
        };
        let junit_step = kept?;
        for run in runs.iter_mut().filter(|run| !run.passed()) {
            run.fails_on_base = self.fails_on_base(&subject.base, &run.command).await?;
        }

        let mut changes = self.test_changes(subject)?;
        let passing: Vec<_> = runs
            .iter()
            .filter(|run| run.passed())
            .map(|run| &*run.command)
            .collect();
        let weakening = self
            .with_old_tests(subject, &changes, &passing, CommandRun::passed)
            .await?;
        changes.described.truncate(MAX_LISTED);

        Ok(Measurement {
            commit: subject.head.clone(),
            commands: runs,
            weakening,
            changed_tests: changes.described,
            leftovers,
            junit_step,
        })
    }

    /// Runs the criteria's checks on the head and on the base. One in `measured` is not repeated.
    pub async fn check(&mut self, subject: &Subject, measured: &[CommandRun]) -> Result<Checks> {
        let commit = subject.head.clone();
        if subject.checks.is_empty() {
            return Ok(Checks {
                commit,
                ..Checks::default()
            });
        }

        let mut on_branch: HashMap<_, _> = measured
            .iter()
            .map(|run| (&run.command, run.clone()))
            .collect();
        let mut leftovers = Vec::new();
        for Check { command, .. } in &subject.checks {
            if !on_branch.contains_key(command) {
                on_branch.insert(
                    command,
                    self.runner.run(command, self.worktree.folder()).await?,
                );
                // One check must not pass on what another left behind.
                leftovers.extend(self.tidy(subject).await?);
            }
        }
        leftovers.truncate(MAX_LISTED);

        let changes = self.test_changes(subject)?;
        let base = self.base_checkout(&subject.base).await?;
        let mut before = HashMap::new();
        for Check { command, .. } in &subject.checks {
            if !before.contains_key(command) {
                base.lay_over(&commit, &changes.all).await?;
                let run = self.runner.run(command, base.folder()).await?;
                before.insert(
                    command,
                    (!run.ran_no_test && !run.timed_out).then_some(!run.passed()),
                );
                base.restore(&base.snapshot_of(&subject.base)).await?;
            }
        }

        let guarded = subject
            .checks
            .iter()
            .filter(|check| check.runs_old_tests() && on_branch[&check.command].holds());
        let guarded: Vec<_> = guarded.map(|check| check.command.as_str()).collect();
        // A check may name a new test, which the old file does not have.
        let holds = |run: &CommandRun| run.passed() || run.ran_no_test;
        let weakening = self
            .with_old_tests(subject, &changes, &guarded, holds)
            .await?;

        let runs = subject.checks.iter().map(|check| {
            let mut run = on_branch[&check.command].clone();
            if run.holds() {
                run.tail.clear();
            }
            CheckRun {
                id: check.id,
                from_issue: check.from_issue,
                run,
                failed_before: before[&check.command],
            }
        });
        Ok(Checks {
            commit,
            runs: runs.collect(),
            weakening,
            leftovers,
        })
    }

    fn test_changes(&self, subject: &Subject) -> Result<TestChanges> {
        let checks: Vec<_> = subject
            .checks
            .iter()
            .map(|check| check.command.clone())
            .collect();
        TestChanges::between(
            &self.worktree.reader,
            &subject.base,
            &subject.head,
            &subject.plan,
            &checks,
        )
    }

    /// Runs commands again with the weakened files as the base has them.
    async fn with_old_tests(
        &self,
        subject: &Subject,
        changes: &TestChanges,
        commands: &[&str],
        holds: fn(&CommandRun) -> bool,
    ) -> Result<Weakening> {
        if changes.weakened.is_empty() {
            return Ok(Weakening::default());
        }

        // An old file can clash with a new one, as after a rename. Then the whole suite decides.
        let mut layers = vec![&changes.weakened, &changes.whole_suite];
        layers.dedup();

        let mut failures = Vec::new();
        for command in commands {
            let mut failure = None;
            for paths in &layers {
                self.worktree.lay_over(&subject.base, paths).await?;
                let run = self.runner.run(command, self.worktree.folder()).await?;
                self.tidy(subject).await?;

                failure = (!holds(&run)).then(|| failure.take().unwrap_or(run));
                if failure.is_none() {
                    break;
                }
            }
            failures.extend(failure);
        }
        Ok(Weakening {
            files: changes.weakened.iter().take(MAX_LISTED).cloned().collect(),
            failures,
        })
    }

    /// Removes what commands left in the worktree, and names the files.
    async fn tidy(&self, subject: &Subject) -> Result<Vec<String>> {
        let (worktree, head) = (&self.worktree, &subject.head);
        let changes = worktree.changes().await?;
        if !changes.is_empty() || !worktree.is_on_branch() || worktree.head()? != *head {
            worktree.restore(&worktree.snapshot_of(head)).await?;
        }
        Ok(changes
            .into_iter()
            .map(|change| change.path)
            .take(MAX_LISTED)
            .collect())
    }

    async fn base_checkout(&mut self, base: &CommitId) -> Result<Checkout> {
        if let Some((_, checkout)) = self.base_checkout.as_ref().filter(|(at, _)| at == base) {
            return Ok(checkout.clone());
        }

        let checkout = self.workspace.scratch(base).await?;
        self.workspace.make_ready(&checkout, &self.runner).await?;
        self.base_checkout = Some((base.clone(), checkout.clone()));
        Ok(checkout)
    }

    async fn fails_on_base(&mut self, base: &CommitId, command: &str) -> Result<Option<bool>> {
        let key = (base.clone(), command.to_owned());
        if !self.fails_on_base.contains_key(&key) {
            let checkout = match self.base_checkout(base).await {
                Ok(checkout) => checkout,
                // Only a remark depends on this.
                Err(error) if error.kind != ErrorKind::Interrupted => return Ok(None),
                Err(error) => return Err(error),
            };

            let failed = !self.runner.run(command, checkout.folder()).await?.passed();
            checkout.restore(&checkout.snapshot_of(base)).await?;
            self.fails_on_base.insert(key.clone(), failed);
        }
        Ok(self.fails_on_base.get(&key).copied())
    }
}
