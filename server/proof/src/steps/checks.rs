//! The criteria's checks: red on the base, and green twice on the branch.

use std::collections::{BTreeMap, BTreeSet};

use diablo_base::Result;
use diablo_base::evidence::{Author, Baseline, CheckRun, Checks, CommandRun, Side, Surroundings};
use diablo_ecosystems::runners::selection;
use diablo_ecosystems::shell::only_reads;

use super::behaviour::OldTests;
use super::ownership::Ownership;
use super::persons_test::PersonsTest;
use super::{shared_runs, uncommitted};
use crate::change::{Change, TestChanges};
use crate::lab::{Lab, MAX_LISTED, Site};
use crate::runner::artifacts;
use crate::subject::Subject;

/// What one command did on the base.
struct Before {
    /// With the branch's tests laid over it.
    run: CommandRun,
    rewritten: Vec<String>,
    persons_test: Option<PersonsTest>,
    /// Without those tests. It is known only for a check in the issue that held with them.
    untouched: Option<CommandRun>,
}

/// A check that is among the `measured` verify commands has passed once already.
pub(super) async fn check(
    lab: &Lab,
    subject: &Subject,
    baseline: &Baseline,
    measured: &[CommandRun],
) -> Result<Checks> {
    let mut found = Checks {
        commit: subject.head.clone(),
        ..Checks::default()
    };
    diablo_host::files::remove(&lab.context.places.artifacts)?;
    if subject.checks.is_empty() {
        return Ok(found);
    }

    // The base comes first, so that the checkout ends at the head, where the next step needs it.
    let changes = TestChanges::read(&lab.context, subject).await?;
    let change = Change::read(
        &lab.context,
        &subject.base,
        &subject.head,
        &subject.commands(),
    )
    .await?;
    let before = on_base(lab, subject, baseline, &changes, &change).await?;
    let site = lab.site(&subject.head, &subject.base).await?;

    if let Ok(site) = &site {
        site.build(&lab.builders(site, baseline, &subject.commands()).await?)
            .await?;
    }

    // The second goes backwards, so that no check passes on what another left behind.
    let mut shared = [BTreeMap::new(), BTreeMap::new()];
    if let Ok(site) = &site {
        let mut commands: Vec<_> = before.keys().copied().collect();
        for runs in &mut shared {
            *runs = shared_runs::run(site, &commands).await?;
            commands.retain(|command| runs.get(command).is_some_and(CommandRun::holds));
            commands.reverse();
        }
    }

    let mut runs = BTreeMap::new();
    for (command, before) in &before {
        let earlier = match shared
            .each_ref()
            .map(|runs| runs.get(command).filter(|run| run.holds()))
        {
            both @ [Some(_), Some(_)] => both,
            // Alone it must pass twice, or it is flaky.
            _ => [measured.iter().find(|run| run.command == *command), None],
        };
        let run = match &site {
            Ok(site) => {
                on_head(
                    site,
                    subject,
                    baseline,
                    before,
                    earlier,
                    &mut found.surroundings,
                )
                .await?
            }
            Err(setup) => (**setup).clone(),
        };
        runs.insert(*command, run);
    }
    found.surroundings.leftovers.truncate(MAX_LISTED);

    if let Ok(site) = &site {
        if runs.values().any(|run| !run.holds()) {
            found.surroundings.uncommitted = uncommitted::missing_from(lab, site, subject).await?;
        }

        // A model's check may only look for a new test's name, which the old file cannot have.
        let guarded = subject
            .checks
            .iter()
            .filter(|check| check.author.is_person() || !only_reads(&check.command));
        let mut guarded: Vec<_> = guarded.map(|check| check.command.as_str()).collect();
        guarded.retain(|command| runs[command].holds());
        guarded.dedup();
        guarded.retain(|command| measured.iter().all(|run| run.command != *command));
        let old_tests = OldTests {
            lab,
            subject,
            baseline,
            changes: &changes,
        };
        found.changed_behaviour = old_tests.broken_under(site, &guarded).await?;
    }

    for check in &subject.checks {
        let mut run = runs[&*check.command].clone();
        let before = &before[&*check.command];
        let failed_before = before.run.is_red();
        let ownership = Ownership::of(lab, subject, &change, &check.command)?;
        let by_runs = |untouched| ownership.binds_by_its_runs(untouched, &before.run, &run);
        let binds = ownership
            .binds_by_its_words()
            .or(before.untouched.as_ref().map(by_runs));

        if check.author == Author::SecondTry && failed_before == Some(false) {
            let fault = "passes without the work, so it replaces the check that failed only after a person's note";
            run.failure.get_or_insert(fault.into());
        } else if check.author == Author::Keeper && failed_before == Some(true) {
            run.failure
                .get_or_insert("is given for what is kept, and fails on the base".into());
        }
        run.skipped.retain(|test| change.has_test(test));
        found.runs.push(CheckRun {
            id: check.id,
            from_issue: check.author.is_person(),
            is_persons_alone: check.author == Author::Issue && binds == Some(false),
            run,
            failed_before,
            artifacts: artifacts::of(&lab.context, &check.command),
        });
    }
    Ok(found)
}

async fn on_base<'a>(
    lab: &Lab,
    subject: &'a Subject,
    baseline: &Baseline,
    changes: &TestChanges,
    change: &Change,
) -> Result<BTreeMap<&'a str, Before>> {
    let site = lab.sound_site(&subject.base, &subject.base).await?;
    let builders = lab.builders(&site, baseline, &subject.commands()).await?;
    let mut results = BTreeMap::new();

    let mut commands = Vec::from_iter(BTreeSet::from_iter(subject.commands()));
    commands.retain(|command| selection(command).is_some() && builders.is_empty());
    let mut shared = BTreeMap::new();
    if commands.len() > 1 {
        site.checkout.lay_over(&subject.head, &changes.all).await?;
        shared = shared_runs::run(&site, &commands).await?;
        site.reset().await?;
    }

    for command in subject.checks.iter().map(|check| check.command.as_str()) {
        if results.contains_key(command) {
            continue;
        }
        lab.runner
            .require_own_code(command, site.checkout.folder())
            .await?;

        let is_persons = subject
            .checks_by(command)
            .any(|check| check.author.is_person());
        let persons_test = match is_persons {
            true => PersonsTest::find(&site, subject, changes, command).await?,
            false => None,
        };

        let (run, rewritten) = match shared.remove(command) {
            Some(run) => (run, Vec::new()),
            None => with_new_tests(&site, subject, changes, &builders, command).await?,
        };

        let is_in_doubt = run.holds()
            && subject
                .checks_by(command)
                .any(|check| check.author == Author::Issue)
            && Ownership::of(lab, subject, change, command)?
                .binds_by_its_words()
                .is_none();
        let mut untouched = None;
        if is_in_doubt {
            site.build(&builders).await?;
            untouched = Some(site.run(command).await?);
            site.reset().await?;
        }
        results.insert(
            command,
            Before {
                run,
                rewritten,
                persons_test,
                untouched,
            },
        );
    }
    Ok(results)
}

/// The run, and the tracked files that it changed.
async fn with_new_tests(
    site: &Site,
    subject: &Subject,
    changes: &TestChanges,
    builders: &[String],
    command: &str,
) -> Result<(CommandRun, Vec<String>)> {
    site.checkout.lay_over(&subject.head, &changes.all).await?;
    // What an earlier commit built must not pass for this one.
    let run = match site.build(builders).await? {
        Some(unbuilt) => CommandRun {
            command: command.into(),
            ..unbuilt
        },
        None => site.run_check(command, Side::Base).await?,
    };
    let rewritten = site
        .checkout
        .git
        .list(&["diff", "--name-only", "-z"])
        .await?;
    site.reset().await.map(|()| (run, rewritten))
}

async fn on_head(
    site: &Site,
    subject: &Subject,
    baseline: &Baseline,
    before: &Before,
    earlier: [Option<&CommandRun>; 2],
    surroundings: &mut Surroundings,
) -> Result<CommandRun> {
    let expected = [&baseline.rewritten[..], &before.rewritten].concat();
    let mut once = async || -> Result<CommandRun> {
        let mut run = site.run_check(&before.run.command, Side::Head).await?;
        // A test that failed to load counts there as one, so only silence is compared.
        if run.tests.is_none() {
            run.require_tests_of(&before.run);
        }

        // One check must not pass on what another left behind.
        let left = site.tidy(&expected).await?;
        surroundings.leftovers.extend(left.leftovers);
        surroundings.rewrite = surroundings.rewrite.take().or(left.rewrite);
        Ok(run)
    };

    let first = match earlier[0] {
        Some(run) => run.clone(),
        None => once().await?,
    };
    if !first.holds() {
        return Ok(first);
    }

    let mut second = match earlier[1] {
        Some(run) => run.clone(),
        None => once().await?,
    };
    if !second.holds() {
        let how = second.failure.as_deref().unwrap_or("ran no test");
        second.failure = Some(format!("is flaky: it passed once and then {how}"));
        return Ok(second);
    }

    // The second run had nothing to build, which a run on other code will have.
    second.wall_ms = second.wall_ms.max(first.wall_ms);
    second.footprint = second
        .footprint
        .or_more(first.footprint)
        .or_more(before.run.footprint);
    second.tail.clear();
    match &before.persons_test {
        Some(test) => Ok(test.failure(site, subject).await?.unwrap_or(second)),
        None => Ok(second),
    }
}
