//! Finds what probes make of one wrong version, at the least cost that gives a true answer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use diablo_base::Result;
use diablo_base::evidence::{CommandRun, Ending, Probe, TestCase, TestName, TestResult};
use diablo_ecosystems::output::ending_of;
use diablo_ecosystems::runners::asking::{Selection, TRIAL, may_be_narrowed};
use diablo_ecosystems::wrong_versions::{Candidate, Line, assert_nothing};
use diablo_host::files;
use diablo_host::process::awake::Stopwatch;
use serde_json::json;

use super::bench::Bench;
use super::reach::{self, Place, Reach, Reaches};
use super::reaction::{Reaction, ending};
use super::reports::Reports;
use super::switchboard::Switchboard;
use super::together;
use crate::change::Change;
use crate::runner::Runner;

/// A probe, with what its tests' code shows.
pub(super) struct Asked<'a> {
    pub probe: &'a Probe,
    pub asserts_nothing: bool,
}

pub(super) struct Trials<'a> {
    bench: Bench<'a>,
    change: &'a Change,
    lines: &'a [Line],
    /// By command.
    known: BTreeMap<String, Known>,
    board: Option<Switchboard<'a>>,
}

#[derive(Default)]
struct Known {
    reaches: Reaches,
    /// The versions that one start of the runner has tried.
    together: BTreeMap<Place, CommandRun>,
    /// Another start would try no more.
    has_had_its_time: bool,
    /// Runs only the change's own tests, which catch most versions.
    likeliest: Option<Runner>,
}

impl<'a> Trials<'a> {
    pub fn new(bench: Bench<'a>, change: &'a Change, lines: &'a [Line]) -> Self {
        Self {
            bench,
            change,
            lines,
            known: BTreeMap::new(),
            board: None,
        }
    }

    pub fn time_left(&self) -> Duration {
        self.bench.time_left()
    }

    /// Learns the probe's reach, and tries at once those of `wanted` that can be tried so. Once one is
    /// caught, that takes no more than `share`.
    pub async fn prepare(
        &mut self,
        probe: &Probe,
        wanted: &[Place],
        share: Duration,
    ) -> Result<()> {
        let Probe::Command(command) = probe else {
            return Ok(());
        };
        if wanted.is_empty() {
            return Ok(());
        } else if !self.known.contains_key(command) {
            let known = self.learn(command, wanted).await?;
            self.known.insert(command.clone(), known);
        }

        let known = self.known.get_mut(command).expect("it was learnt");
        if known.has_had_its_time || !self.bench.builders.is_empty() {
            return Ok(());
        }
        let open = wanted
            .iter()
            .filter(|place| !known.together.contains_key(place));
        let named = open.filter_map(|place| match known.reaches.get(place)? {
            Reach::By(visitors) if !visitors.has_strangers => Some((*place, visitors)),
            _ => None,
        });
        let (named, started) = (named.collect(), Stopwatch::start());
        let runs =
            together::try_in_one_start(&self.bench, command, self.lines, named, self.change, share)
                .await?;
        known.together.extend(runs);
        known.has_had_its_time = started.elapsed() < share;
        Ok(())
    }

    async fn learn(&self, command: &str, wanted: &[Place]) -> Result<Known> {
        let reaches = reach::learn(&self.bench, self.lines, command).await?;
        let needs_all_tests = |place: &&Place| {
            may_be_narrowed(&self.lines[place.0].file.path)
                && matches!(reaches.get(place), Some(Reach::By(visitors)) if visitors.has_strangers)
        };
        let likeliest = match wanted.iter().filter(needs_all_tests).count() {
            0 | 1 => None,
            _ => self.likeliest(command).await?,
        };
        Ok(Known {
            reaches,
            likeliest,
            ..Known::default()
        })
    }

    /// Builds at once those of these versions that can be built so.
    pub async fn build_together(&mut self, places: Vec<Place>) -> Result<()> {
        let commands: Vec<_> = self.known.keys().map(String::as_str).collect();
        if self.bench.builders.is_empty() && !commands.is_empty() {
            self.board = Switchboard::build(&self.bench, self.lines, places, &commands).await?;
        }
        Ok(())
    }

    /// Trying any other version undoes that build.
    pub fn is_built(&self, place: Place) -> bool {
        self.board.as_ref().is_some_and(|board| board.holds(place))
    }

    /// None unless those tests pass by themselves on the right code, and are quicker than all.
    async fn likeliest(&self, command: &str) -> Result<Option<Runner>> {
        let (names, clean) = (self.change.new_test_names(), self.bench.clean_run(command));
        if names.is_empty() || !clean.is_slow() || !self.bench.builders.is_empty() {
            return Ok(None);
        }

        let runner = self.bench.site.runner.selecting(Selection {
            names: names.into_iter().map(String::from).collect(),
            ..Selection::default()
        });
        runner.announce("The new tests alone")?;
        let alone = self
            .bench
            .with_edits(Vec::new(), self.bench.run_with(&runner, command));
        let pays = |run: CommandRun| {
            let is_less = run.tests < clean.tests || run.wall_ms < clean.wall_ms * 2 / 3;
            run.tests > Some(0) && !run.has_failure && is_less
        };
        Ok(alone.await?.flatten().is_some_and(pays).then_some(runner))
    }

    pub fn is_unreached_by(&self, probe: &Probe, place: Place) -> bool {
        matches!(probe, Probe::Command(command) if matches!(self.reach(command, place), Some(Reach::Unreached)))
    }

    fn reach(&self, command: &str, place: Place) -> Option<&Reach> {
        self.known.get(command)?.reaches.get(&place)
    }

    /// The reaction, if it takes no run.
    pub fn known_reaction(&self, place: Place, asked: &Asked) -> Option<Reaction> {
        let (Probe::Command(command), version) = (asked.probe, self.version(place)) else {
            return None;
        };
        match self.reach(command, place)? {
            Reach::Unreached => Some(Reaction::to(None, version.nature, asked.asserts_nothing)),
            Reach::By(_) => Some(self.judge(
                self.known[command].together.get(&place)?,
                command,
                version,
                asked,
            )),
        }
    }

    fn version(&self, (at, nth): Place) -> &'a Candidate {
        &self.lines[at].versions[nth]
    }

    /// Each probe's reaction. It ends short when time runs out, or at a catch if `until_caught`.
    pub async fn try_version(
        &self,
        place: Place,
        probes: &[Asked<'_>],
        until_caught: bool,
        progress: &str,
    ) -> Result<Vec<Reaction>> {
        let (file, version) = (&self.lines[place.0].file, self.version(place));
        let void = vec![Reaction::Void; probes.len()];
        if self.bench.time_left().is_zero() {
            return Ok(Vec::new());
        } else if !version.parses(file) {
            return Ok(void);
        }

        self.bench.lab.context.watcher.counting(progress);
        self.bench
            .site
            .runner
            .announce(&format!("Wrong version of {}", version.shown))?;
        let reacting = self.react(place, probes, until_caught);
        let reactions = match self.board.as_ref().filter(|board| board.holds(place)) {
            Some(board) => board.with_version(&self.bench, place, reacting).await?,
            None => {
                let edits = vec![(&*file.path, version.text(file))];
                self.bench.with_edits(edits, reacting).await?
            }
        };
        Ok(reactions.unwrap_or(void))
    }

    async fn react(
        &self,
        place: Place,
        probes: &[Asked<'_>],
        until_caught: bool,
    ) -> Result<Vec<Reaction>> {
        let version = self.version(place);
        match self.bench.build().await? {
            None => return Ok(Vec::new()),
            Some(false) => return Ok(vec![Reaction::Void; probes.len()]),
            Some(true) => {}
        }

        // One run of the verify commands serves every cited test.
        let (mut reactions, mut reported) = (Vec::new(), None);
        for asked in probes {
            let reaction = match asked.probe {
                Probe::Command(command) => self.reaction_of(command, place, asked).await?,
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

    fn judge(
        &self,
        run: &CommandRun,
        command: &str,
        version: &Candidate,
        asked: &Asked,
    ) -> Reaction {
        let (Change { tests, product, .. }, clean) = (self.change, self.bench.clean_run(command));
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
    }

    /// None if the budget ran out.
    async fn reaction_of(
        &self,
        command: &str,
        place: Place,
        asked: &Asked<'_>,
    ) -> Result<Option<Reaction>> {
        // Jest and Vitest name their tests by whole paths.
        let files = match self.reach(command, place) {
            Some(Reach::By(visitors)) if !visitors.has_strangers => Vec::from_iter(&visitors.tests),
            _ => Vec::new(),
        };
        let files = files.into_iter().map(PathBuf::from);
        let selection = Selection {
            files: files.filter(|file| file.is_absolute()).collect(),
            ..Selection::default()
        };
        let folder = self.bench.new_folder()?;
        let file = folder.path().join("trial.json");
        files::replace(&file, json!({"versions": []}).to_string())?;
        let runner = self
            .bench
            .site
            .runner
            .selecting(selection)
            .giving(TRIAL, &file);

        let judge = |run: &CommandRun| self.judge(run, command, self.version(place), asked);
        if let Some(likeliest) = self
            .known
            .get(command)
            .and_then(|known| known.likeliest.as_ref())
        {
            let quick = self.bench.run_with(likeliest, command).await?;
            let reaction = quick
                .filter(|run| !run.timed_out)
                .map(|run| (judge(&run), run));
            let is_by_new_test = |run: &CommandRun| {
                run.failed
                    .iter()
                    .any(|test| self.change.has_test(&test.name))
            };
            if let Some((reaction, run)) = reaction
                && (run.unbuilt || (reaction == Reaction::Caught && is_by_new_test(&run)))
            {
                return Ok(Some(reaction));
            }
        }

        let Some(first) = self.bench.run_with(&runner, command).await? else {
            return Ok(None);
        };

        // A stall may be the machine's doing, and an old test may fail now and then.
        let has_stalled = first.timed_out && !first.footprint.exceeds(self.bench.allowance);
        let is_by_old_tests = !first.failed.is_empty()
            && !first
                .failed
                .iter()
                .any(|test| self.change.has_test(&test.name));
        if judge(&first) != Reaction::Caught || !(has_stalled || is_by_old_tests) {
            return Ok(Some(judge(&first)));
        }
        Ok(self.bench.run_with(&runner, command).await?.map(|second| {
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
        let context = &self.bench.lab.context;
        let reports = Reports::before_commands(context, self.bench.site.checkout.folder());
        let (mut tests, mut output) = (Vec::new(), String::new());

        for command in context.settings.commands.as_slice() {
            let Some(run) = self
                .bench
                .run_with(&self.bench.site.runner, command)
                .await?
            else {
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
