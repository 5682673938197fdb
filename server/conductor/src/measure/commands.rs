//! The verify commands on a commit of the branch.

use diablo_base::evidence::{CommandRun, Measurement};

use super::reports::Reports;
use super::site::{MAX_LISTED, Measurer, Subject};
use super::{old_tests, uncommitted};
use crate::Result;

pub(crate) async fn measure(
    measurer: &Measurer,
    subject: &Subject,
    is_stage: bool,
) -> Result<Measurement> {
    let (context, baseline) = (&measurer.context, &subject.baseline);
    let commands = context.config.verify.after(is_stage);
    let changes = measurer.test_changes(subject)?;
    let mut found = Measurement {
        commit: subject.head.clone(),
        changed_tests: changes.described.iter().take(MAX_LISTED).cloned().collect(),
        per_stage: commands != context.config.verify.final_commands(),
        ..Measurement::default()
    };
    if commands.is_empty() {
        return Ok(found);
    }

    let site = match measurer.site(&subject.head, &subject.base).await? {
        Ok(site) => site,
        Err(setup) => {
            return Ok(Measurement {
                commands: vec![*setup],
                ..found
            });
        }
    };
    let reports = Reports::before_commands(context, site.checkout.folder());
    for command in commands {
        let mut run = site.run(command).await?;
        if let Some(on_base) = baseline.of(command) {
            run.require_tests_of(on_base);
            run.discount_denial_of(on_base);
            run.fails_on_base = (!run.passed() && !on_base.timed_out).then_some(!on_base.passed());
        }
        found.commands.push(run);
    }

    found.junit_step = reports.keep_fresh()?;
    // A fixer that tidies a file on the base may do more to the branch's version of it.
    let reader = &site.checkout.reader;
    let is_branchs =
        |path: &str| reader.blob(&subject.base, path) != reader.blob(&subject.head, path);
    let mut expected = baseline.rewritten.clone();
    expected.retain(|path| !(subject.may_be_rewritten && is_branchs(path)));
    found.surroundings = site.tidy(&expected).await?;
    if found.commands.iter().any(|run| !run.passed()) {
        found.surroundings.uncommitted = uncommitted::missing_from(&site, subject).await?;
    }

    // The rewritten tree is measured next, and the old tests with it.
    if found.surroundings.rewrite.is_none() {
        let passing = found.commands.iter().filter(|run| run.passed());
        let passing: Vec<_> = passing.map(|run| run.command.as_str()).collect();
        found.weakening =
            old_tests::rerun(&site, subject, &changes, &passing, CommandRun::passed).await?;
    }
    Ok(found)
}
