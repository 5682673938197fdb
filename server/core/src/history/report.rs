//! Where the time and the money went.

use std::collections::HashMap;

use diablo_base::id::StageNumber;
use serde::Serialize;

use super::event::{Event, Record, RunOpen, Status, StepEnd, StepKind, StepOutcome};
use super::usage::Usage;
use crate::{Tier, Verdict};

/// The figures that are summed alike for a stage, a run, an issue and a tier.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub wall_ms: u64,
    pub commits: u64,
    pub retries: u64,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Totals {
    fn add(&mut self, other: &Self) {
        self.wall_ms = self.wall_ms.saturating_add(other.wall_ms);
        self.commits += other.commits;
        self.retries += other.retries;
        self.usage += other.usage;
    }
}

/// One run, from its opening to its close.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunReport {
    pub(crate) run_id: String,
    pub(crate) started_at: String,
    pub tier: Tier,
    pub direct: bool,
    /// The ceremony that the tier left out.
    pub skipped: &'static [&'static str],
    /// None while it has not closed.
    pub status: Option<Status>,
    #[serde(flatten)]
    pub totals: Totals,
}

/// One step's stretch of the timeline.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepReport {
    pub kind: String,
    /// On a clock that runs only during steps.
    pub start_ms: u64,
    pub wall_ms: u64,
}

/// A stage, or planning, intake, setup or final verification.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StageReport {
    pub number: Option<usize>,
    pub title: String,
    #[serde(flatten)]
    pub totals: Totals,
    pub verdicts: Vec<Verdict>,
    pub steps: Vec<StepReport>,
}

/// One issue's totals, split both by run and by stage.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub totals: Totals,
    pub runs: Vec<RunReport>,
    pub stages: Vec<StageReport>,
}

/// A report in the making, fed one record at a time.
#[derive(Default)]
pub struct Tally {
    pub report: Report,
    places: HashMap<(Option<StageNumber>, String), usize>,
    clock: u64,
    /// The latest step, and its place among the report's stages.
    current: Option<(StepKind, usize)>,
}

impl Tally {
    /// What a record adds counts for the issue, for the latest step's stage and for the open run.
    pub fn add(&mut self, record: &Record) {
        let (report, mut change) = (&mut self.report, Totals::default());
        match &record.event {
            Event::RunOpen(RunOpen { tier, direct, .. }) => report.runs.push(RunReport {
                run_id: record.run_id.clone(),
                started_at: record.ts.to_string(),
                tier: *tier,
                direct: *direct,
                skipped: tier.skips(*direct),
                status: None,
                totals: Totals::default(),
            }),
            Event::RunClose {
                status, wall_ms, ..
            } => {
                if let Some(run) = report.runs.last_mut() {
                    // The run's own clock also covers the moments between its steps.
                    let steps_ms = std::mem::replace(&mut run.totals.wall_ms, *wall_ms);
                    report.totals.wall_ms = report
                        .totals
                        .wall_ms
                        .saturating_sub(steps_ms)
                        .saturating_add(*wall_ms);
                    run.status = Some(*status);
                }
            }
            Event::StepStart(step) => {
                let place = *self
                    .places
                    .entry((step.stage, step.title.clone()))
                    .or_insert_with(|| {
                        report.stages.push(StageReport {
                            number: step.stage.map(|number| number.0),
                            title: step.title.clone(),
                            totals: Totals::default(),
                            verdicts: Vec::new(),
                            steps: Vec::new(),
                        });
                        report.stages.len() - 1
                    });
                self.current = Some((step.kind, place));
            }
            Event::StepEnd(StepEnd {
                wall_ms,
                usage,
                outcome,
                ..
            }) => {
                let Some((kind, place)) = self.current else {
                    return;
                };

                let stage = &mut report.stages[place];
                stage.steps.push(StepReport {
                    kind: kind.name(),
                    start_ms: self.clock,
                    wall_ms: *wall_ms,
                });

                self.clock = self.clock.saturating_add(*wall_ms);
                (change.wall_ms, change.usage) = (*wall_ms, *usage);
                match outcome {
                    StepOutcome::Committed { commits, .. } => change.commits = u64::from(*commits),
                    StepOutcome::Judged(said) => stage.verdicts.push(said.verdict),
                    _ => {}
                }
            }
            Event::Retry => change.retries = 1,
            _ => {}
        }

        report.totals.add(&change);
        if let Some((_, place)) = self.current {
            report.stages[place].totals.add(&change);
        }
        let open_run = report.runs.last_mut().filter(|run| run.status.is_none());
        if let Some(run) = open_run {
            run.totals.add(&change);
        }
    }
}

/// One tier over all of a repository's runs.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TierReport {
    #[serde(skip)]
    pub tier: Tier,
    /// The tier's name, or `direct`.
    #[serde(rename = "tier")]
    pub name: &'static str,
    /// Issues with a run at this tier, and those among them that it took to done.
    pub issues: u32,
    pub done: u32,
    pub runs: u32,
    #[serde(flatten)]
    pub totals: Totals,
}

impl TierReport {
    /// An issue counts under each tier that it was run at. Direct runs, if there are any, have a
    /// row of their own.
    pub fn compare(reports: &[Report]) -> Vec<Self> {
        let direct = Some(Self::of(Tier::Quick, true, reports)).filter(|row| row.runs > 0);
        let tiers = Tier::ALL.map(|tier| Self::of(tier, false, reports));
        tiers.into_iter().chain(direct).collect()
    }

    fn of(tier: Tier, direct: bool, reports: &[Report]) -> Self {
        let name = if direct { "direct" } else { tier.name() };
        let mut row = Self {
            tier,
            name,
            issues: 0,
            done: 0,
            runs: 0,
            totals: Totals::default(),
        };

        for report in reports {
            let runs = report.runs.iter();
            let runs: Vec<_> = runs
                .filter(|run| (run.tier, run.direct) == (tier, direct))
                .collect();
            let Some(last) = runs.last() else { continue };

            row.issues += 1;
            row.done += u32::from(last.status == Some(Status::Done));
            row.runs += runs.len() as u32;
            runs.iter().for_each(|run| row.totals.add(&run.totals));
        }
        row
    }
}
