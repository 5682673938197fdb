//! What a branch did to the tests of its base.

use diablo_base::Result;
use diablo_base::id::CommitId;
use diablo_ecosystems::languages::{holds_test_cases, is_named_like_a_judge, is_test};
use diablo_ecosystems::runners::is_runner_setting;
use diablo_ecosystems::scripts::{executed_by, whole_script};
use diablo_ecosystems::test_changes::{
    File, Renames, TestChange, inline_changes, only_gained_cases, only_gained_tests, weakening,
};
use diablo_host::git::read::Reader;
use diablo_host::threads::off_thread;

use super::test_files::TestFiles;
use crate::context::Context;
use crate::memory::collected;
use crate::subject::Subject;

/// Looking for renames holds every changed file in memory.
const MOST_RENAMED_FILES: usize = 500;

#[derive(Default)]
pub struct TestChanges {
    /// Each changed old test and how, for the judges and the person.
    pub described: Vec<String>,
    /// The files whose change could hide that an old test no longer passes.
    pub to_put_back: Vec<String>,
    /// Every test file that differs from the base.
    pub all: Vec<String>,
    /// The base's test files, runner settings and check scripts that the branch changed.
    pub old: Vec<String>,
    /// The tests inside source files that it changed, by path and name.
    pub inline: Vec<(String, String)>,
    /// The names of those that are still there, and still run.
    pub rewritten_inline: Vec<String>,
    /// The files to put back for the base's whole suite.
    pub whole_suite: Vec<String>,
}

/// What a changed file is to the tests.
#[derive(Default)]
struct Part {
    is_test: bool,
    decides_a_check: bool,
    is_run_by_a_command: bool,
    follows_a_rename: bool,
}

impl TestChanges {
    pub async fn read(context: &Context, subject: &Subject) -> Result<Self> {
        // A Worker's change to a verify script is undone before this. Anyone else's is tried here.
        let gates = if subject.work().is_none() {
            context.settings.commands.clone()
        } else {
            Vec::new()
        };
        let (repository, subject) = (context.repository.clone(), subject.clone());
        let (globs, collected) = (context.settings.tests.clone(), collected::known(context));
        off_thread(&context.launcher.cancel, move |_| {
            let reader = repository.reader()?;
            let paths = [&subject.base, &subject.head]
                .into_iter()
                .flat_map(|commit| reader.paths(commit));
            let tests =
                TestFiles::new(&globs, paths).with_collected(collected, &reader, &subject.head);
            Self::between(&reader, &subject, &gates, &tests)
        })
        .await
    }

    /// The scripts of the checks count as tests. So do all the scripts of the commands in `gates`.
    fn between(
        reader: &Reader,
        subject: &Subject,
        gates: &[String],
        tests: &TestFiles,
    ) -> Result<Self> {
        let Subject { base, head, .. } = subject;
        let checks = &Vec::from_iter(subject.checks.iter().map(|check| check.command.clone()));
        let gates = executed_by(gates, &|path| reader.text(base, path));
        let new_scripts: Vec<_> = checks
            .iter()
            .filter_map(|check| whole_script(check))
            .collect();
        let scripts = executed_by(checks, &|path| reader.text(base, path));
        let mut changes = Self::default();
        let paths = reader.changed_paths(base, head)?;
        let renamed = following_renames(reader, base, head, &paths);

        for path in paths {
            let (before, after) = (reader.text(base, &path), reader.text(head, &path));
            let is_test = tests.has(&path) || (before.is_none() && new_scripts.contains(&path));
            let part = Part {
                is_test,
                decides_a_check: scripts.contains(&path)
                    && is_named_like_a_judge(&path)
                    && !is_test,
                is_run_by_a_command: gates.contains(&path),
                follows_a_rename: renamed.contains(&path),
            };
            changes.add(path, before.as_deref(), after.as_deref(), part);
        }
        Ok(changes)
    }

    fn add(&mut self, path: String, before: Option<&str>, after: Option<&str>, part: Part) {
        let is_test = part.is_test;
        let how = weakening(&path, before, after)
            .filter(|_| is_test || is_runner_setting(&path))
            .or(part.decides_a_check.then_some(TestChange::DecidesACheck))
            .or(part
                .is_run_by_a_command
                .then_some(TestChange::IsRunByACommand))
            .or((is_test && before.is_some()).then_some(TestChange::Changed));
        self.old.extend(how.map(|_| path.clone()));

        let has = |gained: fn(&str, &str, &str) -> bool| {
            before
                .zip(after)
                .is_some_and(|(before, after)| gained(&path, before, after))
        };
        let how = match how {
            _ if part.follows_a_rename => Some(TestChange::FollowsARename),
            // A longer list of imports looks like a lost line.
            Some(TestChange::Changed | TestChange::LosesLines | TestChange::GainsASkip)
                if has(only_gained_tests) =>
            {
                None
            }
            how => how,
        };
        let told = how.filter(|how| {
            !(matches!(how, TestChange::Changed | TestChange::LosesLines) && has(only_gained_cases))
        });
        self.described
            .extend(told.map(|how| format!("{path} ({how})")));

        if let Some(before) = before.filter(|_| !is_test) {
            for (test, how) in inline_changes(&path, before, after.unwrap_or_default()) {
                self.described.push(format!("{path}::{test} ({how})"));
                self.inline.push((path.clone(), test.to_owned()));
                self.rewritten_inline
                    .extend((how == TestChange::Changed).then(|| test.to_owned()));
            }
        }

        // Old tests load such a file unasked.
        let is_new_hook = before.is_none() && is_test && is_runner_setting(&path);
        let may_hide = how.is_some() || is_new_hook;
        if !part.follows_a_rename && (may_hide || is_test) {
            self.to_put_back.extend(may_hide.then(|| path.clone()));
            self.whole_suite.push(path.clone());
        }
        self.all.extend(is_test.then_some(path));
    }
}

/// The old tests among the changed paths that only follow a rename, in place or in a file of a new name.
fn following_renames(
    reader: &Reader,
    base: &CommitId,
    head: &CommitId,
    paths: &[String],
) -> Vec<String> {
    let has_old_test = paths
        .iter()
        .any(|path| is_test(path) && reader.holds(base, path));
    if !has_old_test || paths.len() > MOST_RENAMED_FILES {
        return Vec::new();
    }

    let files_at = |commit: &CommitId| -> Vec<_> {
        let texts = paths
            .iter()
            .map(|path| Some((path.as_str(), reader.text(commit, path)?)));
        texts.flatten().collect()
    };
    let (before, after) = (files_at(base), files_at(head));
    let before = before.iter().map(|(path, text)| (*path, text.as_str()));
    let after = after.iter().map(|(path, text)| (*path, text.as_str()));
    let Some(renames) = Renames::between(before.clone(), after.clone()) else {
        return Vec::new();
    };

    let follows = |old: &File| {
        let is_deleted = !reader.holds(head, old.0);
        let mut successors = after
            .clone()
            .filter(|new| new.0 == old.0 || (is_deleted && is_test(new.0)));
        successors.any(|new| renames.explain(*old, new))
    };
    // In a snapshot or a file of data, any word may be an expected value.
    let old_tests = before.filter(|(path, _)| is_test(path) && holds_test_cases(path));
    old_tests
        .filter(follows)
        .map(|(path, _)| path.to_owned())
        .collect()
}

#[cfg(test)]
mod tests;
