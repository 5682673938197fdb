//! The verify commands on a commit of the branch.

use diablo_base::Result;
use diablo_base::evidence::{Baseline, CommandRun, Measurement};

use super::behaviour::OldTests;
use super::reports::Reports;
use super::{aloof, uncommitted};
use crate::change::TestChanges;
use crate::evidence::Found;
use crate::lab::{Lab, MAX_LISTED};
use crate::subject::{Occasion, Subject};

pub(super) async fn measure(lab: &Lab, subject: &Subject, baseline: &Baseline) -> Result<Found> {
    let (context, settings) = (&lab.context, &lab.context.settings);
    let commands = match subject.occasion {
        Occasion::Stage(_) => &settings.stage_commands,
        _ => &settings.commands,
    };
    let changes = TestChanges::read(context, subject).await?;
    let mut found = Measurement {
        commit: subject.head.clone(),
        changed_tests: changes.described.iter().take(MAX_LISTED).cloned().collect(),
        per_stage: *commands != settings.commands,
        ..Measurement::default()
    };
    if commands.is_empty() {
        return Ok(Found::Commands(found, None));
    }

    let site = match lab.site(&subject.head, &subject.base).await? {
        Ok(site) => site,
        Err(setup) => {
            found.commands.push(*setup);
            return Ok(Found::Commands(found, None));
        }
    };
    let reports = Reports::before_commands(context, site.checkout.folder());
    for command in commands {
        let mut run = match baseline.of(command).is_some_and(CommandRun::is_slow) {
            true => aloof::run_watching(context, subject, &site, command).await?,
            false => site.run(command).await?,
        };
        if let Some(on_base) = baseline.of(command) {
            run.require_tests_of(on_base);
            run.discount_denial_of(on_base);
            run.fails_on_base = (!run.passed() && !on_base.timed_out).then_some(!on_base.passed());
        }
        if subject.checks_by(command).next().is_none() {
            run.skipped.clear();
        }
        found.commands.push(run);
    }

    let tests = reports.fresh()?;
    if tests.is_none() && !settings.junit.is_empty() {
        let words =
            "The commands wrote no report that verify.junit matches, so no cited test is measured";
        context.watcher.warn(words.into());
    }

    // A fixer that tidies a file on the base may do more to the branch's version of it.
    let reader = &site.checkout.reader;
    let is_branchs =
        |path: &str| reader.blob(&subject.base, path) != reader.blob(&subject.head, path);
    let mut expected = baseline.rewritten.clone();
    expected.retain(|path| {
        !(subject.work().is_some_and(|work| work.may_be_rewritten) && is_branchs(path))
    });
    found.surroundings = site.tidy(&expected).await?;
    if found.commands.iter().any(|run| !run.passed()) {
        found.surroundings.uncommitted = uncommitted::missing_from(lab, &site, subject).await?;
    }

    // The rewritten tree is measured next, and the old tests with it.
    if found.surroundings.rewrite.is_none() {
        let passing = found.commands.iter().filter(|run| run.passed());
        let passing: Vec<_> = passing.map(|run| run.command.as_str()).collect();
        let old_tests = OldTests {
            lab,
            subject,
            baseline,
            changes: &changes,
        };
        found.changed_behaviour = old_tests.broken_under(&site, &passing).await?;
    }
    Ok(Found::Commands(found, tests))
}
