//! Runs the verify commands and the criteria's checks, on the branch and on its base.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;

use super::{Driver, Performed};
use crate::error::At;
use crate::git::checkout::Checkout;
use crate::history::event::StepOutcome;
use crate::proof::junit::{self, TestCase};
use crate::proof::measurement::{CheckRun, Checks, CommandRun, Measurement, Weakening};
use crate::proof::test_files::{inline_changes, is_test, weakening};
use crate::store::files;
use crate::{Error, Result};

const TESTS_FILE: &str = "junit-tests.json";
const MAX_REPORT_BYTES: usize = 32 * 1024 * 1024;
const MAX_LISTED: usize = 200;

/// What the branch did to the base's tests.
#[derive(Default)]
struct TestChanges {
    described: Vec<String>,
    /// Weakened, and listed by no task.
    weakened: Vec<String>,
    /// Every test file that differs from the base.
    all: Vec<String>,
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
        let plan = self.plan();
        let wanted: Vec<_> = self
            .criteria()
            .into_iter()
            .filter_map(|criterion| {
                Some((
                    criterion.id,
                    criterion.check.is_some(),
                    criterion.check.or(plan.checks.get(&criterion.id).cloned())?,
                ))
            })
            .collect();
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
        let own = wanted.iter().filter(|(_, from_issue, command)| *from_issue && on_branch[command].holds());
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

    /// Removes what commands left in the worktree, and names the new files among it.
    async fn tidy(&self) -> Result<Vec<String>> {
        let (changes, head) = (self.worktree.changes().await?, &self.state().head);
        if !changes.is_empty() || !self.worktree.is_on_branch() || self.worktree.head()? != *head {
            self.worktree.restore(&self.worktree.snapshot_of(head)).await?;
        }
        Ok(changes.into_iter().filter(|(_, new)| *new).map(|(path, _)| path).take(MAX_LISTED).collect())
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

    async fn test_changes(&self) -> Result<TestChanges> {
        let (reader, head, plan) = (&self.worktree.reader, &self.state().head, self.plan());
        let mut changes = TestChanges::default();
        for path in self.worktree.git.changed_paths(&self.base, head).await? {
            let (before, after) = (reader.text(&self.base, &path), reader.text(head, &path));
            let weakened = weakening(&path, before.as_deref(), after.as_deref());
            let how = weakened.or((is_test(&path) && before.is_some()).then_some("changed"));
            changes.described.extend(how.map(|how| format!("{path} ({how})")));
            if let Some(before) = before.filter(|_| path.ends_with(".rs") && !is_test(&path)) {
                let inline = inline_changes(&before, after.as_deref().unwrap_or_default());
                changes.described.extend(inline.iter().map(|test| format!("{path}::{test}")));
            }
            changes.weakened.extend(weakened.filter(|_| !plan.lists(&path)).map(|_| path.clone()));
            changes.all.extend(is_test(&path).then_some(path));
        }
        Ok(changes)
    }

    /// Runs commands again with the weakened files as the base has them.
    async fn with_old_tests(
        &self,
        changes: &TestChanges,
        commands: &[&str],
        holds: fn(&CommandRun) -> bool,
    ) -> Result<Weakening> {
        let mut failures: Vec<CommandRun> = Vec::new();
        if changes.weakened.is_empty() {
            return Ok(Weakening::default());
        }
        let plan = self.plan();
        let is_new = |path: &&String| self.worktree.reader.blob(&self.base, path).is_none();
        let others =
            changes.all.iter().filter(|path| !changes.weakened.contains(path) && (is_new(path) || !plan.lists(path)));
        let whole_suite: Vec<_> = others.chain(&changes.weakened).cloned().collect();
        // An old file can clash with a new one, as after a rename. Then the base's whole suite decides.
        let mut layers = vec![&changes.weakened, &whole_suite];
        layers.dedup();
        for command in commands {
            let mut failure = None;
            for paths in &layers {
                self.worktree.lay_over(&self.base, paths).await?;
                let run = self.session.shell(command, &self.worktree).await?;
                self.tidy().await?;
                failure = (!holds(&run)).then(|| failure.take().unwrap_or(run));
                if failure.is_none() {
                    break;
                }
            }
            failures.extend(failure);
        }
        Ok(Weakening { files: changes.weakened.iter().take(MAX_LISTED).cloned().collect(), failures })
    }

    /// Each JUnit report with the time of its last change, which no program can set.
    fn reports(&self) -> BTreeMap<String, (i64, i64)> {
        let folder = self.worktree.folder();
        let paths = self.session.config.verify.junit.iter().flat_map(|glob| files::matching(folder, glob));
        paths
            .filter_map(|path| {
                fs::metadata(folder.join(&path))
                    .ok()
                    .filter(|m| m.is_file())
                    .map(|m| (path, (m.ctime(), m.ctime_nsec())))
            })
            .collect()
    }

    /// Keeps the tests of the reports that the commands have just written. Any other report is left over or forged.
    fn read_reports(&mut self, before: &BTreeMap<String, (i64, i64)>) -> Result<Option<u32>> {
        if self.session.config.verify.junit.is_empty() {
            return Ok(None);
        }
        let fresh: Vec<_> =
            self.reports().into_iter().filter(|(path, changed)| before.get(path) != Some(changed)).collect();
        if fresh.is_empty() {
            self.session
                .warn("The commands wrote no report that verify.junit matches, so no cited test is measured".into())?;
        }
        let mut tests = Vec::new();
        for (path, _) in fresh {
            let (xml, whole) = files::read_start(&self.worktree.folder().join(&path), MAX_REPORT_BYTES)?;
            let parsed = if whole {
                junit::parse(&xml)
            } else {
                Err(format!("it is over the limit of {MAX_REPORT_BYTES} bytes"))
            };
            let malformed = |cause| Error::failed(format!("The JUnit report {path} cannot be read: {cause}"));
            tests.extend(
                parsed.map_err(|cause| malformed(cause).hint("Mend the command that writes it, or verify.junit."))?,
            );
        }
        files::replace(&self.session.step_file(TESTS_FILE)?, serde_json::to_vec(&tests).unwrap_or_default())?;
        Ok(Some(self.state().steps))
    }

    pub(super) fn reported_tests(&self) -> Result<Vec<TestCase>> {
        let Some(step) = self.state().measurement.as_ref().and_then(|found| found.junit_step) else {
            return Ok(Vec::new());
        };
        let path = self.session.paths.step(step).join(TESTS_FILE);
        fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).at(&path)
    }
}
