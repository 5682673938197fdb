//! Whether a check rests on a model's work or on the branch's own tests, and so *binds*: it measures
//! only if it is not unpinned. A check in the issue that does not bind is wholly the person's.

use diablo_base::Result;
use diablo_base::evidence::{Author, Baseline, CommandRun};
use diablo_ecosystems::languages::{holds_test_cases, is_test};
use diablo_ecosystems::scripts::executed_by;
use diablo_ecosystems::shell::only_reads;
use diablo_ecosystems::test_changes::only_gained_tests;

use crate::change::Change;
use crate::lab::Lab;
use crate::subject::Subject;

/// One command, and the change that it is held against.
pub(super) struct Ownership<'a> {
    command: &'a str,
    change: &'a Change,
    is_from_issue: bool,
    /// The files that it executes.
    scripts: Vec<String>,
}

impl<'a> Ownership<'a> {
    pub fn of(lab: &Lab, subject: &Subject, change: &'a Change, command: &'a str) -> Result<Self> {
        let reader = lab.context.repository.reader()?;
        let scripts = executed_by(&[command.into()], &|path| reader.text(&subject.head, path));
        Ok(Self {
            command,
            change,
            is_from_issue: subject
                .checks_by(command)
                .any(|check| check.author == Author::Issue),
            scripts: scripts.into_iter().collect(),
        })
    }

    /// None if only a run on the base can tell.
    pub fn binds_by_its_words(&self) -> Option<bool> {
        let only_reads = only_reads(self.command);
        let mut tests = self.change.tests.iter().map(|file| &file.path);
        if !only_reads
            && tests.any(|path| self.scripts.contains(path) || self.command.contains(path))
        {
            return Some(true);
        }
        (self.is_from_issue && (only_reads || self.change.new_test_text().is_empty()))
            .then_some(false)
    }

    /// From its runs on the base, without and with the branch's tests, and at the head.
    pub fn binds_by_its_runs(
        &self,
        untouched: &CommandRun,
        with_new_tests: &CommandRun,
        on_head: &CommandRun,
    ) -> bool {
        if !self.is_from_issue && !untouched.holds() {
            return true;
        } else if untouched.unbuilt {
            return self.change.has_a_test_named_in(self.command);
        }

        let names_a_file = self
            .command
            .split([' ', ':'])
            .any(|word| is_test(word) && holds_test_cases(word));
        let changes_old_tests = self.change.tests.iter().any(|file| {
            file.before
                .as_ref()
                .is_some_and(|before| !only_gained_tests(&file.path, before, &file.after))
        });
        untouched.tests != on_head.tests
            || untouched.passed() != with_new_tests.passed()
            || (on_head.tests.is_some() && changes_old_tests && !names_a_file)
    }

    /// Makes the runs that it takes.
    pub async fn binds(
        &self,
        lab: &Lab,
        subject: &Subject,
        baseline: &Baseline,
        on_head: &CommandRun,
    ) -> Result<bool> {
        if let Some(binds) = self.binds_by_its_words() {
            return Ok(binds);
        }

        let site = lab.sound_site(&subject.base, &subject.base).await?;
        site.build(&lab.builders(&site, baseline, &[self.command]).await?)
            .await?;
        let untouched = site.run(self.command).await?;
        site.reset().await?;
        if untouched.unbuilt || !(self.is_from_issue || untouched.holds()) {
            return Ok(self.binds_by_its_runs(&untouched, &untouched, on_head));
        }

        let paths: Vec<_> = self
            .change
            .tests
            .iter()
            .map(|file| file.path.clone())
            .collect();
        site.checkout.lay_over(&subject.head, &paths).await?;
        let with_new_tests = site.run(self.command).await?;
        site.reset().await?;
        Ok(self.binds_by_its_runs(&untouched, &with_new_tests, on_head))
    }
}

#[cfg(test)]
mod tests {
    use diablo_ecosystems::wrong_versions::ChangedFile;

    use super::*;

    const OLD: &str = "def test_old():\n    assert f()\n";

    /// Each run is how many tests it counted, and whether it passed.
    fn binds(command: &str, is_from_issue: bool, after: &str, runs: [(u64, bool); 3]) -> bool {
        let file = ChangedFile::new("tests/test_a.py".into(), Some(OLD.into()), after.into());
        let change = Change {
            tests: vec![file.into()],
            ..Change::default()
        };
        let ownership = Ownership {
            command,
            change: &change,
            is_from_issue,
            scripts: Vec::new(),
        };
        let [untouched, with_new_tests, on_head] = runs.map(|(tests, passed)| CommandRun {
            tests: Some(tests),
            failure: (!passed).then(String::new),
            ..CommandRun::default()
        });
        let by_runs = || ownership.binds_by_its_runs(&untouched, &with_new_tests, &on_head);
        ownership.binds_by_its_words().unwrap_or_else(by_runs)
    }

    #[test]
    fn a_check_is_wholly_the_persons_only_if_it_runs_none_of_the_branchs_tests() {
        let (gained, changed) = (
            format!("{OLD}def test_new():\n    g()\n"),
            OLD.replace("f()", "g()"),
        );
        let (same, mended) = ([(1, true); 3], [(1, false), (1, false), (1, true)]);

        for (command, is_from_issue, after, runs, expected) in [
            (
                "grep -q test_new tests/test_a.py",
                true,
                &gained,
                same,
                false,
            ),
            ("pytest tests/test_a.py", true, &gained, same, true),
            ("pytest tests/test_b.py", true, &changed, same, false),
            ("pytest -k old", true, &gained, same, false),
            ("pytest -k old", true, &gained, mended, false),
            ("pytest -k old", false, &gained, mended, true),
            ("pytest -k old", true, &changed, same, true),
            (
                "pytest",
                true,
                &gained,
                [(1, true), (2, true), (2, true)],
                true,
            ),
            (
                "pytest",
                true,
                &gained,
                [(1, true), (1, false), (1, true)],
                true,
            ),
        ] {
            assert_eq!(
                binds(command, is_from_issue, after, runs),
                expected,
                "{command}: {after}"
            );
        }
    }
}
