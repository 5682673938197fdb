//! A failing test that a person's check runs must pass as they wrote it.

use diablo_base::Result;
use diablo_base::evidence::CommandRun;
use diablo_ecosystems::languages::holds_test_cases;
use diablo_ecosystems::output::is_named_by;
use diablo_ecosystems::scripts::executed_by;
use diablo_ecosystems::test_changes::with_old_test;
use diablo_host::files;

use crate::change::TestChanges;
use crate::lab::Site;
use crate::subject::Subject;

/// A test that a person left failing for the work to mend, and that the branch has changed.
pub(super) struct PersonsTest {
    command: String,
    /// The base got as far as its tests.
    ran_on_base: bool,
    files: Vec<String>,
    /// Tests inside source files, by path and name.
    inline: Vec<(String, String)>,
}

impl PersonsTest {
    /// `site` is at the base. Only a person can let the branch change the test.
    pub async fn find(
        site: &Site,
        subject: &Subject,
        changes: &TestChanges,
        command: &str,
    ) -> Result<Option<Self>> {
        let is_theirs = |path: &String| !subject.allowed.lets_change(path, path);
        let mut files: Vec<_> = changes
            .old
            .iter()
            .filter(|path| is_theirs(path))
            .cloned()
            .collect();
        let mut inline: Vec<_> = changes
            .inline
            .iter()
            .filter(|(path, _)| is_theirs(path))
            .cloned()
            .collect();
        if files.is_empty() && inline.is_empty() {
            return Ok(None);
        }

        let run = site.run(command).await?;
        site.reset().await?;
        let scripts = executed_by(&[command.into()], &|path| {
            site.checkout.reader.text(&subject.base, path)
        });
        let ran_a_test = run.tests > Some(0) || run.unbuilt || !scripts.is_empty();
        if run.is_red() != Some(true) || !ran_a_test {
            return Ok(None);
        }

        // The work may still change other old tests. Their helpers could reach this one.
        let failed: Vec<_> = run.failed.iter().map(|test| &*test.name).collect();
        if !failed.is_empty()
            && failed
                .iter()
                .all(|test| subject.allowed.lets_change(test, test))
        {
            return Ok(None);
        }
        let is_named = |name: &str| is_named_by(name, command, &run.tail);
        let knows_which =
            files.iter().any(|path| is_named(path)) || !inline.is_empty() || run.tests > Some(0);
        files.retain(|path| !knows_which || !holds_test_cases(path) || is_named(path));
        inline.retain(|(_, name)| run.unbuilt || is_named(name));

        let command = command.to_owned();
        Ok((!files.is_empty() || !inline.is_empty()).then_some(Self {
            command,
            ran_on_base: !run.unbuilt,
            files,
            inline,
        }))
    }

    /// How the check fails at the head with this test put back, if it does.
    pub async fn failure(&self, site: &Site, subject: &Subject) -> Result<Option<CommandRun>> {
        site.checkout.lay_over(&subject.base, &self.files).await?;
        for (path, name) in &self.inline {
            let (file, old) = (
                site.checkout.folder().join(path),
                site.checkout.reader.text(&subject.base, path),
            );
            let now = files::read_text(&file)?.zip(old);
            if let Some(restored) = now.and_then(|(now, old)| with_old_test(path, &now, &old, name))
            {
                files::replace_in_checkout(&file, restored)?;
            }
        }

        let mut run = site.run(&self.command).await?;
        site.reset().await?;
        // pytest finds no such test: the base failed to load, and the test is the branch's own.
        let was_never_there = run.ran_no_test && self.inline.is_empty() && !self.ran_on_base;
        if run.holds() || was_never_there {
            return Ok(None);
        }

        let names = self
            .files
            .iter()
            .chain(self.inline.iter().map(|(_, name)| name));
        run.failure = Some(format!(
            "{} with {} as the person wrote it. That test failed before the work, so the code \
             must pass it unchanged",
            run.failure.as_deref().unwrap_or("ran no test"),
            names.cloned().collect::<Vec<_>>().join(", ")
        ));
        Ok(Some(run))
    }
}
