//! Runs the base's tests against the branch, to find the behaviour that has changed.

use diablo_base::Result;
use diablo_base::evidence::{Baseline, ChangedBehaviour, CommandRun, Ending, FailedTest};
use diablo_base::text::{bounded, holds_word};
use diablo_ecosystems::languages::holds_test_cases;
use diablo_ecosystems::output::{ending_of, is_named_by, own_name};
use diablo_ecosystems::runners::asking::{Selection, takes_files};
use diablo_ecosystems::test_changes::with_old_inline_tests;
use diablo_host::files;

use crate::change::{TestChanges, is_used_by_no_code};
use crate::lab::{Lab, MAX_LISTED, Site};
use crate::subject::{Occasion, Subject};

pub(super) struct OldTests<'a> {
    pub lab: &'a Lab,
    pub subject: &'a Subject,
    pub baseline: &'a Baseline,
    pub changes: &'a TestChanges,
}

impl OldTests<'_> {
    /// `site` is at the head, where the commands pass. It may be left at the base.
    pub async fn broken_under(
        &self,
        site: &Site,
        commands: &[&str],
    ) -> Result<Vec<ChangedBehaviour>> {
        if self.changes.to_put_back.is_empty() && self.changes.inline.is_empty() {
            return Ok(Vec::new());
        }
        let mut failures = Vec::new();
        for command in commands {
            failures.extend(self.failure_of(site, command).await?);
        }

        let mut found = Vec::new();
        for run in failures {
            let with_new_tests = match self.subject.occasion {
                Occasion::Branch => Some(self.on_base_with_new_tests(&run.command).await?),
                _ => None,
            };
            let broken = self.broken_in(site, &run).into_iter();
            found.extend(
                broken.map(|(test, file)| self.describe(test, file, &run, with_new_tests.as_ref())),
            );
        }
        found.truncate(MAX_LISTED);
        Ok(found)
    }

    /// An old file can clash with a new one, as after a rename. Then the base's whole suite decides.
    async fn failure_of(&self, site: &Site, command: &str) -> Result<Option<CommandRun>> {
        let mut layers = vec![&self.changes.to_put_back, &self.changes.whole_suite];
        layers.dedup();

        let mut failure: Option<CommandRun> = None;
        for paths in layers {
            site.checkout.lay_over(&self.subject.base, paths).await?;
            self.put_back_inline_tests(site)?;
            let builders = self.lab.builders(site, self.baseline, &[command]).await?;
            site.build(&builders).await?;
            let mut run = match self.passing_alone(site, paths, command).await? {
                Some(run) => run,
                None => site.run(command).await?,
            };
            site.reset().await?;
            site.build(&builders).await?;

            // A check may name a new test, which the old file does not have.
            let named = run.failed.len();
            run.failed.retain(|test| test.ending != Ending::Absent);
            let found_none = run.ran_no_test || (named > 0 && run.failed.is_empty());
            if run.passed() || (found_none && self.subject.commands().contains(&command)) {
                return Ok(None);
            }
            failure = failure.filter(|_| run.failed.is_empty()).or(Some(run));
        }
        Ok(failure)
    }

    /// The other files have passed already, unless they use these. None if the whole command must decide.
    async fn passing_alone(
        &self,
        site: &Site,
        paths: &[String],
        command: &str,
    ) -> Result<Option<CommandRun>> {
        let (folder, reader) = (site.checkout.folder(), &site.checkout.reader);
        let stands_alone = |path: &String| {
            takes_files(path)
                && holds_test_cases(path)
                && is_used_by_no_code(reader, &self.subject.head, path)
        };
        if !self.baseline.of(command).is_some_and(CommandRun::is_slow)
            || !self.changes.inline.is_empty()
            || !paths.iter().all(stands_alone)
        {
            return Ok(None);
        }

        let runner = site.runner.selecting(Selection {
            files: paths.iter().map(|path| folder.join(path)).collect(),
            ..Selection::default()
        });
        let run = runner.run(command, folder).await?;
        Ok((run.passed() && run.tests > Some(0)).then_some(run))
    }

    fn put_back_inline_tests(&self, site: &Site) -> Result<()> {
        let mut paths: Vec<_> = self.changes.inline.iter().map(|(path, _)| path).collect();
        paths.dedup();
        for path in paths {
            let [old, now] = [&self.subject.base, &self.subject.head]
                .map(|at| site.checkout.reader.text(at, path));
            if let Some((old, now)) = old.zip(now) {
                let file = site.checkout.folder().join(path);
                files::replace_in_checkout(&file, with_old_inline_tests(path, &now, &old))?;
            }
        }
        Ok(())
    }

    async fn on_base_with_new_tests(&self, command: &str) -> Result<CommandRun> {
        let Subject { base, head, .. } = self.subject;
        let site = self.lab.sound_site(base, base).await?;
        site.checkout.lay_over(head, &self.changes.all).await?;
        site.build(&self.lab.builders(&site, self.baseline, &[command]).await?)
            .await?;
        let run = site.run(command).await?;
        site.reset().await.map(|()| run)
    }

    /// Each test with the changed file behind it. Where the runner names none, a file is one test.
    fn broken_in(&self, site: &Site, run: &CommandRun) -> Vec<(FailedTest, String)> {
        let TestChanges {
            to_put_back,
            inline,
            ..
        } = self.changes;
        let paths = || {
            to_put_back
                .iter()
                .chain(inline.iter().map(|(path, _)| path))
        };
        let file_of = |name: &str| {
            let defines = |path: &&String| {
                let text = site.checkout.reader.text(&self.subject.base, path);
                text.is_some_and(|text| holds_word(&text, own_name(name)))
            };
            let own = paths()
                .find(|path| name.starts_with(*path))
                .or_else(|| paths().find(defines));
            own.or_else(|| paths().min_by_key(|path| holds_test_cases(path)))
                .cloned()
                .unwrap_or_default()
        };
        if !run.failed.is_empty() {
            return run
                .failed
                .iter()
                .map(|test| (test.clone(), file_of(&test.name)))
                .collect();
        }

        let whole = to_put_back.iter().map(|path| (path.clone(), path.clone()));
        let single = inline
            .iter()
            .map(|(path, name)| (format!("{path}::{name}"), path.clone()));
        let mut all: Vec<_> = whole.chain(single).collect();
        let is_named = |(_, path): &(String, String)| is_named_by(path, &run.command, &run.tail);
        if all.iter().any(is_named) {
            all.retain(is_named);
        }
        let ending = if run.unbuilt {
            Ending::Unloaded
        } else {
            ending_of(&run.tail)
        };
        all.into_iter()
            .map(|(name, path)| (FailedTest { name, ending }, path))
            .collect()
    }

    fn line_of(&self, test: &str, file: &str) -> Option<u32> {
        let text = self
            .lab
            .context
            .repository
            .reader()
            .ok()?
            .text(&self.subject.head, file)?;
        let found = text
            .lines()
            .zip(1..)
            .find(|(line, _)| holds_word(line, own_name(test)));
        found.map(|(_, number)| number)
    }

    fn describe(
        &self,
        test: FailedTest,
        file: String,
        run: &CommandRun,
        with_new_tests: Option<&CommandRun>,
    ) -> ChangedBehaviour {
        let has_failed = |other: &CommandRun| match other.failed.is_empty() {
            true => !other.passed() && run.failed.is_empty(),
            false => other.failed.iter().any(|one| one.name == test.name),
        };
        // A test inside a source file cannot be laid over the base.
        let is_rewritten_inline = self
            .changes
            .rewritten_inline
            .iter()
            .any(|name| name == own_name(&test.name));

        ChangedBehaviour {
            failed_before: self
                .baseline
                .of(&run.command)
                .is_some_and(|base| !base.ran_no_test && has_failed(base)),
            silenced: !is_rewritten_inline
                && with_new_tests.is_some_and(|other| is_silenced(&test, &file, other)),
            output: bounded(&run.describe(), 1500),
            line: self.line_of(&test.name, &file),
            test: test.name,
            file,
            ..ChangedBehaviour::default()
        }
    }
}

/// Whether nothing took a broken test's place. `on_base` is the run of the branch's tests on the base,
/// where one that asks for the new behaviour fails.
fn is_silenced(test: &FailedTest, file: &str, on_base: &CommandRun) -> bool {
    let in_file = |name: &str| name == test.name || name.starts_with(file) || !name.contains("::");
    let is_replaced = !on_base.passed()
        && (on_base.failed.is_empty() || on_base.failed.iter().any(|one| in_file(&one.name)));
    let lost_its_subject = matches!(test.ending, Ending::Unloaded | Ending::IllTyped);
    !is_replaced && !lost_its_subject
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_test_is_silenced_unless_another_asks_for_the_change_or_its_subject_went() {
        let failed = |name: &str, ending| FailedTest {
            name: name.into(),
            ending,
        };
        for (ending, failing_on_base, expected) in [
            (Ending::Asserted, None, true),
            (Ending::Asserted, Some(&["a.py::old"][..]), false),
            (Ending::Asserted, Some(&["a.py::renamed"]), false),
            (Ending::Asserted, Some(&["b.py::unrelated"]), true),
            (Ending::Asserted, Some(&[]), false),
            (Ending::Unloaded, None, false),
            (Ending::IllTyped, None, false),
        ] {
            let names = failing_on_base.into_iter().flatten();
            let on_base = CommandRun {
                failure: failing_on_base.map(|_| "exited 1".into()),
                failed: names.map(|name| failed(name, Ending::Asserted)).collect(),
                ..CommandRun::default()
            };
            let found = is_silenced(&failed("a.py::old", ending), "a.py", &on_base);
            assert_eq!(found, expected, "{ending:?} {failing_on_base:?}");
        }
    }
}
