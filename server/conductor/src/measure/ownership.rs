//! Whether an unpinned check rests on a model's work, or is wholly the person's own.

use diablo_base::evidence::{CommandRun, Probe};
use diablo_ecosystems::languages::{holds_test_cases, is_test};
use diablo_ecosystems::scripts::executed_by;
use diablo_ecosystems::test_changes::only_gained_tests;

use super::change::Change;
use super::site::{Measurer, Subject};
use crate::Result;

/// A check binds if it runs a test or script that the branch added or changed, or if a model wrote
/// it and it tells the branch from the base.
pub(super) async fn binds(
    measurer: &Measurer,
    subject: &Subject,
    change: &Change,
    probe: &Probe,
    clean: &[CommandRun],
) -> Result<bool> {
    let Probe::Command(command) = probe else {
        return Ok(true);
    };
    let Some(on_head) = clean.iter().find(|run| run.command == *command) else {
        return Ok(true);
    };
    let is_persons = subject
        .checks
        .iter()
        .any(|check| check.command == *command && check.author.is_person());

    let reader = measurer.context.project.reader()?;
    let scripts = executed_by(std::slice::from_ref(command), &|path| {
        reader.text(&subject.head, path)
    });
    let only_reads = diablo_ecosystems::shell::only_reads(command);
    if !only_reads
        && change
            .tests
            .iter()
            .any(|file| scripts.contains(&file.path) || command.contains(&file.path))
    {
        return Ok(true);
    }

    let new_tests = change.new_test_text();
    if is_persons && (only_reads || new_tests.is_empty()) {
        return Ok(false);
    }

    // What the command does on the untouched base shows whether the branch's tests reach it.
    let site = measurer.sound_site(&subject.base, &subject.base).await?;
    site.build(&measurer.builders(&site, subject, &[command]).await?)
        .await?;
    let untouched = site.run(command).await?;
    site.reset().await?;
    if !is_persons && !untouched.holds() {
        return Ok(true);
    } else if untouched.unbuilt {
        return Ok(change.has_a_test_named_in(command));
    }

    let paths: Vec<_> = change.tests.iter().map(|file| file.path.clone()).collect();
    site.checkout.lay_over(&subject.head, &paths).await?;
    let with_new_tests = site.run(command).await?;
    site.reset().await?;

    let names_a_file = command
        .split([' ', ':'])
        .any(|word| is_test(word) && holds_test_cases(word));
    let changes_old_tests = change.tests.iter().any(|file| {
        file.before
            .as_ref()
            .is_some_and(|before| !only_gained_tests(&file.path, before, &file.after))
    });
    Ok(untouched.tests != on_head.tests
        || untouched.passed() != with_new_tests.passed()
        || (on_head.tests.is_some() && changes_old_tests && !names_a_file))
}
