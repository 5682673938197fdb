//! Runs the verify commands and the criteria's checks, on the branch and on its base.

use std::collections::HashMap;

use super::session::Session;
use super::{Driver, Performed};
use crate::git::checkout::Checkout;
use crate::history::event::StepOutcome;
use crate::proof::measurement::{CheckRun, Checks, CommandRun, Measurement};
use crate::{Criterion, CriterionId, Result};

pub(super) const MAX_LISTED: usize = 200;

impl Session {
    /// Each criterion's check, and whether it is the issue's own. The plan's holds for the wording it was written for.
    pub(super) fn checks(&self, criteria: &[Criterion]) -> Vec<(CriterionId, bool, String)> {
        let Some(frozen) = &self.state().frozen else { return Vec::new() };
        let planned = self.plan().checks;
        let checks = criteria.iter().filter_map(|criterion| {
            let from_plan = || planned.get(&criterion.id).filter(|_| frozen.criteria.contains(criterion)).cloned();
            Some((criterion.id, criterion.check.is_some(), criterion.check.clone().or_else(from_plan)?))
        });
        checks.collect()
    }
}

impl Driver<'_> {
    pub(super) async fn measure(&mut self) -> Performed {
        let commands = self.session.config.verify.commands.clone();
        let reports_before = self.reports();
        let mut runs = Vec::new();
        for command in &commands {
            runs.push(self.session.shell(command, &self.worktree).await?);
        }
        let tests = self.read_reports(&reports_before);
        let leftovers = if commands.is_empty() { Vec::new() } else { self.tidy().await? };
        let junit_step = tests?;
        for run in runs.iter_mut().filter(|run| !run.passed()) {
            run.fails_on_base = self.fails_on_base(&run.command).await?;
        }
        let mut changes = self.test_changes().await?;
        let passing: Vec<_> = runs.iter().filter(|run| run.passed()).map(|run| run.command.as_str()).collect();
        let weakening = self.with_old_tests(&changes, &passing, CommandRun::passed).await?;
        changes.described.truncate(MAX_LISTED);
        let commit = self.state().head.clone();
        Ok(StepOutcome::Measured(Measurement {
            commit,
            commands: runs,
            weakening,
            changed_tests: changes.described,
            leftovers,
            junit_step,
        }))
    }

    pub(super) async fn check(&mut self) -> Performed {
        let commit = self.state().head.clone();
        if self.worktree.reader.tree(&commit) == self.worktree.reader.tree(&self.base) {
            let feedback = "The branch is the same as its base, so nothing has been built.".to_owned();
            return Ok(StepOutcome::Rejected { feedback });
        }
        let wanted = self.session.checks(&self.criteria());
        if wanted.is_empty() {
            return Ok(StepOutcome::Checked(Checks { commit, ..Checks::default() }));
        }
        let measured = self.state().measurement.iter().flat_map(|found| &found.commands);
        let mut on_branch: HashMap<_, _> = measured.map(|run| (run.command.clone(), run.clone())).collect();
        let mut leftovers = Vec::new();
        for (_, _, command) in &wanted {
            if !on_branch.contains_key(command) {
                on_branch.insert(command.clone(), self.session.shell(command, &self.worktree).await?);
                // One check must not pass on what another left behind.
                leftovers.extend(self.tidy().await?);
            }
        }
        let changes = self.test_changes().await?;
        let mut before = HashMap::new();
        let bench = self.bench().await?;
        for (_, _, command) in &wanted {
            if !before.contains_key(command) {
                bench.lay_over(&commit, &changes.all).await?;
                let run = self.session.shell(command, &bench).await?;
                before.insert(command.clone(), (!run.ran_no_test && !run.timed_out).then_some(!run.passed()));
                bench.restore(&self.base_snapshot()).await?;
            }
        }
        self.bench = Some(bench);
        // The Architect's check may only look for a new test's name in its file.
        let only_reads = |command: &str| pattern!(r"^(?:grep|rg|test|\[) ").is_match(command);
        let own = wanted
            .iter()
            .filter(|(_, from_issue, command)| (*from_issue || !only_reads(command)) && on_branch[command].holds());
        let own: Vec<_> = own.map(|(_, _, command)| command.as_str()).collect();
        // A check may name a new test, which the old file does not have.
        let weakening = self.with_old_tests(&changes, &own, |run| run.passed() || run.ran_no_test).await?;
        let runs = wanted.iter().map(|(id, from_issue, command)| {
            let run = on_branch[command].clone();
            let tail = if run.holds() { String::new() } else { run.tail.clone() };
            CheckRun {
                id: *id,
                from_issue: *from_issue,
                run: CommandRun { tail, ..run },
                failed_before: before[command],
            }
        });
        leftovers.truncate(MAX_LISTED);
        Ok(StepOutcome::Checked(Checks { commit, runs: runs.collect(), weakening, leftovers }))
    }

    /// Removes what commands left in the worktree, and names the files.
    pub(super) async fn tidy(&self) -> Result<Vec<String>> {
        let (changes, head) = (self.worktree.changes().await?, &self.state().head);
        if !changes.is_empty() || !self.worktree.is_on_branch() || self.worktree.head()? != *head {
            self.worktree.restore(&self.worktree.snapshot_of(head)).await?;
        }
        Ok(changes.into_iter().map(|(path, _)| path).take(MAX_LISTED).collect())
    }

    fn base_snapshot(&self) -> crate::history::event::Snapshot {
        self.worktree.snapshot_of(&self.base)
    }

    /// Lends out the checkout of the base.
    async fn bench(&mut self) -> Result<Checkout> {
        if let Some(bench) = self.bench.take() {
            return Ok(bench);
        }
        let bench = self.session.scratch_checkout(&self.base).await?;
        self.session.provision(&bench).await.map(|()| bench)
    }

    async fn fails_on_base(&mut self, command: &str) -> Result<Option<bool>> {
        if !self.fails_on_base.contains_key(command) {
            let bench = match self.bench().await {
                Ok(bench) => bench,
                // Only a remark depends on this.
                Err(error) if error.kind != crate::ErrorKind::Interrupted => return Ok(None),
                Err(error) => return Err(error),
            };
            let failed = !self.session.shell(command, &bench).await?.passed();
            bench.restore(&self.base_snapshot()).await?;
            self.fails_on_base.insert(command.to_owned(), failed);
            self.bench = Some(bench);
        }
        Ok(self.fails_on_base.get(command).copied())
    }
}
