//! The guard on the base's tests: what the branch did to them, and whether they still pass as they were.

use super::Driver;
use super::measure::MAX_LISTED;
use crate::Result;
use crate::proof::measurement::{CommandRun, Weakening};
use crate::proof::scripts::executed_by;
use crate::proof::test_files::{inline_changes, is_named_like_a_judge, is_test, weakening};

/// What the branch did to the base's tests.
#[derive(Default)]
pub(super) struct TestChanges {
    pub described: Vec<String>,
    /// Weakened, and listed by no task.
    weakened: Vec<String>,
    /// Every test file that differs from the base.
    pub all: Vec<String>,
}

impl Driver<'_> {
    pub(super) async fn test_changes(&self) -> Result<TestChanges> {
        let (reader, head, plan) = (&self.worktree.reader, &self.state().head, self.session.plan());
        let mut changes = TestChanges::default();
        let checks: Vec<_> = self.session.checks(&self.criteria()).into_iter().map(|(.., command)| command).collect();
        let scripts = executed_by(&checks, &|path| reader.text(&self.base, path));
        for path in reader.changed_paths(&self.base, head)? {
            let (before, after) = (reader.text(&self.base, &path), reader.text(head, &path));
            let decides_a_check = scripts.contains(&path) && is_named_like_a_judge(&path) && !is_test(&path);
            let weakened =
                weakening(&path, before.as_deref(), after.as_deref()).or(decides_a_check.then_some("decides a check"));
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
    pub(super) async fn with_old_tests(
        &self,
        changes: &TestChanges,
        commands: &[&str],
        holds: fn(&CommandRun) -> bool,
    ) -> Result<Weakening> {
        let mut failures: Vec<CommandRun> = Vec::new();
        if changes.weakened.is_empty() {
            return Ok(Weakening::default());
        }
        let plan = self.session.plan();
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
}
