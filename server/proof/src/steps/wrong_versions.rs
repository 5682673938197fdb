//! Tries wrong versions of the change against some probes.

use std::collections::{BTreeMap, BTreeSet};

use diablo_base::Result;
use diablo_base::evidence::{Author, Baseline, CommandRun, Footprint, Notice, Pinning, Probe};
use diablo_ecosystems::wrong_versions::{self, Line, MOST_DEPTH, TooDeep};
use diablo_host::process::awake::Stopwatch;
use diablo_host::threads::off_thread;

use super::bench::Bench;
use super::ownership::Ownership;
use super::search::Search;
use super::trial::Trials;
use crate::change::Change;
use crate::context::Context;
use crate::evidence::Evidence;
use crate::lab::Lab;
use crate::next::Request;
use crate::subject::Subject;

pub(super) async fn pin(
    lab: &Lab,
    subject: &Subject,
    baseline: &Baseline,
    evidence: &Evidence,
    request: Request,
) -> Result<Pinning> {
    let context = &lab.context;
    let mut found = Pinning {
        commit: subject.head.clone(),
        pins: request.pins,
        needs_a_catch: true,
        ..Pinning::default()
    };
    if found.pins.is_empty() {
        return Ok(found);
    }

    // Each command on the right code.
    let checks = || evidence.checks.iter().flat_map(|checks| &checks.runs);
    let mut clean: Vec<_> = checks()
        .map(|check| &check.run)
        .chain(evidence.commands())
        .cloned()
        .collect();
    clean.sort_by(|one, other| one.command.cmp(&other.command));
    clean.dedup_by(|one, other| one.command == other.command);
    let clean = &clean[..];
    let probed = |run: &&CommandRun| {
        found.pins.iter().any(|pin| match &pin.probe {
            Probe::Command(command) => *command == run.command,
            Probe::Test(_) => context.settings.commands.as_slice().contains(&run.command),
        })
    };
    let commands: Vec<_> = clean
        .iter()
        .filter(probed)
        .map(|run| run.command.as_str())
        .collect();
    let budget = context
        .settings
        .budget_for(clean.iter().filter(probed).map(|run| run.wall_ms).sum());

    let change = Change::read(context, &subject.base, &subject.head, &commands).await?;
    for (path, why) in change
        .unexamined
        .iter()
        .filter(|_| subject.work().is_some())
    {
        context
            .watcher
            .warn(format!("{path} {why}, so it gets no wrong versions"));
    }
    let lines = lines_of(
        context,
        &change,
        commands.join("\n") + &change.new_test_text(),
    )
    .await?;
    if request.survivors.is_none() && !budget.is_zero() {
        found.files = without_versions(&change, &lines);
    }
    let has_judges = |line: &Line| {
        subject.work().is_none()
            || line.file.has_a_grammar()
            || found.pins.iter().any(|pin| !pin.ids.is_empty())
    };
    if !lines.iter().any(has_judges) || budget.is_zero() {
        find_what_binds(lab, subject, baseline, evidence, &change, &mut found).await?;
        return Ok(found);
    }

    let site = lab.sound_site(&subject.head, &subject.base).await?;
    let builders = lab.builders(&site, baseline, &commands).await?;
    // Only the runs on the base may have had everything to build.
    let honest = clean
        .iter()
        .chain(&baseline.commands)
        .map(|run| run.footprint);
    let bench = Bench {
        allowance: honest
            .fold(Footprint::default(), Footprint::or_more)
            .allowance(),
        lab,
        subject,
        site: &site,
        same_since: Default::default(),
        clean,
        builders: &builders,
        started: Stopwatch::start(),
        budget,
    };
    let assert_nothing = found.pins.iter().map(|pin| {
        let mention = match &pin.probe {
            Probe::Command(command) => command,
            Probe::Test(test) => &test.name,
        };
        wrong_versions::assert_nothing(&change.tests, &change.product, mention)
    });
    let assert_nothing = assert_nothing.collect();
    let mut search = Search::new(
        Trials::new(bench, &change, &lines),
        &lines,
        &mut found.pins,
        assert_nothing,
    );
    search.spares_other_tests = subject.work().is_some();

    // The mark stays after a kill or an error, and then the checkout is never used again.
    lab.mark_spoiled(&site, true)?;
    search.first_catches().await?;
    search.settle(change.product.iter().any(|file| !file.is_document()));
    match &request.survivors {
        Some(earlier) => found.caught_since = search.caught_among(earlier).await?,
        None => {
            search.try_all().await?;
            (found.survivors, found.left) = (search.survivors(), search.left());
            found.files.extend(search.notices());
        }
    }
    (found.tried, found.out_of_time) = (search.tried(), search.out_of_time);
    site.build(&builders).await?;
    lab.mark_spoiled(&site, false)?;

    find_what_binds(lab, subject, baseline, evidence, &change, &mut found).await?;
    Ok(found)
}

/// A new import or decorator changes what functions do, and has no wrong version.
fn without_versions(change: &Change, lines: &[Line]) -> BTreeMap<String, Notice> {
    let with: BTreeSet<_> = lines.iter().map(|line| &line.file.path).collect();
    let files = change.product.iter();
    files
        .filter(|file| !with.contains(&file.path) && file.may_change_functions())
        .map(|file| (file.path.clone(), Notice::Untriable))
        .collect()
}

/// It matters only for a check with no catch, and may take runs on the base.
async fn find_what_binds(
    lab: &Lab,
    subject: &Subject,
    baseline: &Baseline,
    evidence: &Evidence,
    change: &Change,
    found: &mut Pinning,
) -> Result<()> {
    for pin in found.pins.iter_mut().filter(|pin| pin.pinned != Some(true)) {
        let mut checks = evidence.checks.iter().flat_map(|checks| &checks.runs);
        let Some(check) = checks.find(|check| {
            pin.ids.contains(&check.id) && pin.probe == Probe::Command(check.run.command.clone())
        }) else {
            continue;
        };
        let authors: Vec<_> = subject
            .checks_by(&check.run.command)
            .map(|check| check.author)
            .collect();

        if check.is_persons_alone || authors.iter().all(|author| *author == Author::Keeper) {
            pin.binds = false;
        } else if !authors.contains(&Author::CommandLine)
            && (pin.pinned.is_some() || authors.contains(&Author::Issue))
            && !subject.has_no_wrong_versions
        {
            let ownership = Ownership::of(lab, subject, change, &check.run.command)?;
            pin.binds = ownership.binds(lab, subject, baseline, &check.run).await?;
        }
    }
    Ok(())
}

/// The changed lines that have wrong versions, the likeliest to matter first.
async fn lines_of(context: &Context, change: &Change, mentions: String) -> Result<Vec<Line>> {
    let files = change.product.clone();
    let (lines, too_deep) = off_thread(&context.launcher.cancel, move |cancel| {
        let (mut lines, mut too_deep) = (Vec::new(), Vec::new());
        for file in files.iter().take_while(|_| !cancel.is_cancelled()) {
            match wrong_versions::lines_of(file, &mentions) {
                Ok(more) => lines.extend(more),
                Err(TooDeep) => too_deep.push(file.path.clone()),
            }
        }
        if lines.is_empty() && too_deep.is_empty() {
            lines.extend(files.iter().flat_map(wrong_versions::old_lines_of));
        }
        wrong_versions::in_order(&mut lines, &mentions);
        Ok((lines, too_deep))
    })
    .await?;

    for path in too_deep {
        context.watcher.warn(format!(
            "{path} is nested more than {MOST_DEPTH} levels deep, so it gets no wrong versions"
        ));
    }
    Ok(lines)
}
