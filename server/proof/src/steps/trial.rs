//! Puts one wrong version in the measuring checkout, runs probes on it, and takes it out again.

use std::path::Path;
use std::time::Duration;

use diablo_base::Result;
use diablo_base::evidence::{CommandRun, Ending, Footprint, Probe, TestCase, TestName, TestResult};
use diablo_ecosystems::output::ending_of;
use diablo_ecosystems::wrong_versions::{Candidate, ChangedFile, assert_nothing};
use diablo_host::files;
use diablo_host::process::awake::Stopwatch;

use super::reaction::{Reaction, ending};
use super::reports::Reports;
use crate::change::Change;
use crate::lab::{Lab, Site};
use crate::runner::Limits;

/// A command hangs once it takes this many times as long as it did on the right code.
const HANG_FACTOR: u32 = 5;
const SHORTEST_HANG: Duration = Duration::from_secs(10);

/// A probe, with what its tests' code shows.
pub(super) struct Asked<'a> {
    pub probe: &'a Probe,
    pub asserts_nothing: bool,
}

pub(super) struct Trials<'a> {
    pub lab: &'a Lab,
    pub site: &'a Site,
    pub change: &'a Change,
    /// Each command on the right code.
    pub clean: &'a [CommandRun],
    /// What must run before a command sees a change to the code.
    pub builders: &'a [String],
    pub started: Stopwatch,
    pub budget: Duration,
    /// A command that takes more is stopped, as one that hangs is.
    pub allowance: Footprint,
}

impl Trials<'_> {
    /// Each probe's reaction. It ends short when time runs out, or at a catch if `until_caught`.
    pub async fn try_version(
        &self,
        file: &ChangedFile,
        version: &Candidate,
        probes: &[Asked<'_>],
        until_caught: bool,
    ) -> Result<Vec<Reaction>> {
        if !version.parses(file) {
            return Ok(vec![Reaction::Void; probes.len()]);
        }

        let path = self.site.checkout.folder().join(&file.path);
        if files::link_between(self.site.checkout.folder(), &path).is_some() {
            return Ok(vec![Reaction::Void; probes.len()]);
        }
        self.site
            .runner
            .announce(&format!("Wrong version of {}", version.shown))?;
        match version.text(file) {
            Some(text) => files::replace_in_checkout(&path, text)?,
            None => files::remove(&path)?,
        }
        forget_bytecode(&path)?;

        let reactions = self.react(version, probes, until_caught).await;
        let restored = self
            .site
            .reset()
            .await
            .and_then(|()| forget_bytecode(&path));
        reactions.and_then(|reactions| restored.map(|()| reactions))
    }

    async fn react(
        &self,
        version: &Candidate,
        probes: &[Asked<'_>],
        until_caught: bool,
    ) -> Result<Vec<Reaction>> {
        for command in self.builders {
            match self.run(command).await? {
                None => return Ok(Vec::new()),
                Some(run) if run.unbuilt => return Ok(vec![Reaction::Void; probes.len()]),
                Some(_) => {}
            }
        }

        // One run of the verify commands serves every cited test.
        let (mut reactions, mut reported) = (Vec::new(), None);
        for asked in probes {
            let reaction = match asked.probe {
                Probe::Command(command) => self.reaction_of(command, version, asked).await?,
                Probe::Test(test) => {
                    if reported.is_none() {
                        reported = self.reported(probes).await?;
                    }
                    let ending = reported.as_ref().map(|reported| ending_in(test, reported));
                    ending.map(|ending| Reaction::to(ending, version.nature, asked.asserts_nothing))
                }
            };

            reactions.extend(reaction);
            if reaction.is_none() || (until_caught && reaction == Some(Reaction::Caught)) {
                break;
            }
        }
        Ok(reactions)
    }

    /// None if the budget ran out.
    async fn reaction_of(
        &self,
        command: &str,
        version: &Candidate,
        asked: &Asked<'_>,
    ) -> Result<Option<Reaction>> {
        let (Change { tests, product, .. }, clean) = (self.change, self.clean_run(command));
        let judge = |run: &CommandRun| {
            let are_bare = !run.failed.is_empty()
                && run
                    .failed
                    .iter()
                    .all(|test| assert_nothing(tests, product, &test.name));
            Reaction::to(
                ending(run, &clean, &version.shown.path),
                version.nature,
                asked.asserts_nothing || are_bare,
            )
        };
        let Some(first) = self.run(command).await? else {
            return Ok(None);
        };

        // A stall may be the machine's doing, and an old test may fail now and then.
        let has_stalled = first.timed_out && !first.footprint.exceeds(self.allowance);
        let is_by_old_tests = !first.failed.is_empty()
            && !first
                .failed
                .iter()
                .any(|test| self.change.has_test(&test.name));
        if judge(&first) != Reaction::Caught || !(has_stalled || is_by_old_tests) {
            return Ok(Some(judge(&first)));
        }
        Ok(self.run(command).await?.map(|second| {
            let is_alike =
                second.timed_out || second.failed.iter().any(|test| first.failed.contains(test));
            match judge(&second) {
                Reaction::Caught if !is_alike => Reaction::Void,
                other => other,
            }
        }))
    }

    /// Runs the verify commands up to the one that reports the cited tests.
    async fn reported(&self, probes: &[Asked<'_>]) -> Result<Option<Reported>> {
        let context = &self.lab.context;
        let reports = Reports::before_commands(context, self.site.checkout.folder());
        let (mut tests, mut output) = (Vec::new(), String::new());

        for command in context.settings.commands.as_slice() {
            let Some(run) = self.run(command).await? else {
                return Ok(None);
            };
            if run.timed_out {
                return Ok(Some(Reported::Hung));
            }

            output = run.tail;

            // A wrong version may well leave half a report.
            tests = reports.fresh().ok().flatten().unwrap_or_default();
            let is_there = |asked: &Asked| match asked.probe {
                Probe::Test(name) => tests.iter().any(|test| test.is(name)),
                Probe::Command(_) => true,
            };
            if probes.iter().all(is_there) {
                break;
            }
        }
        Ok(Some(Reported::Tests(tests, output)))
    }

    fn clean_run(&self, command: &str) -> CommandRun {
        self.clean
            .iter()
            .find(|run| run.command == command)
            .cloned()
            .unwrap_or_default()
    }

    /// None if the budget ended it, which is no hang.
    async fn run(&self, command: &str) -> Result<Option<CommandRun>> {
        let known = self.clean.iter().any(|run| run.command == command);
        let usual = Duration::from_millis(self.clean_run(command).wall_ms);
        let hang = if known {
            SHORTEST_HANG.max(usual * HANG_FACTOR)
        } else {
            Duration::MAX
        };
        let left = self.budget.saturating_sub(self.started.elapsed());
        if left.is_zero() {
            return Ok(None);
        }

        let limits = Limits {
            time: hang.min(left),
            footprint: Some(self.allowance),
        };
        let folder = self.site.checkout.folder();
        let run = self.site.runner.run_within(command, folder, limits).await?;
        let is_out_of_budget =
            run.timed_out && hang > left && !run.footprint.exceeds(self.allowance);
        Ok((!is_out_of_budget).then_some(run))
    }
}

enum Reported {
    /// With the end of what the command printed.
    Tests(Vec<TestCase>, String),
    Hung,
}

/// A test that is not in the report never ran.
fn ending_in(name: &TestName, reported: &Reported) -> Option<Ending> {
    let Reported::Tests(tests, output) = reported else {
        return Some(Ending::Crashed);
    };
    let has = |result| {
        tests
            .iter()
            .any(|test| test.is(name) && test.result == result)
    };

    match (has(TestResult::Failed), has(TestResult::Passed)) {
        (true, _) => Some(ending_of(output)),
        (_, true) => None,
        _ => Some(Ending::Unloaded),
    }
}

/// Python trusts bytecode whose source has the same size and the same time, to the second.
fn forget_bytecode(source: &Path) -> Result<()> {
    files::remove(&source.with_file_name("__pycache__"))
}
