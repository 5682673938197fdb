//! What to find out next.

use diablo_base::evidence::{CommandRun, Pin, Probe, WrongVersion};

use crate::evidence::Evidence;
use crate::subject::{Occasion, Subject};

#[derive(Debug, Clone)]
pub enum Step {
    /// The commands on the base.
    Base,
    Commands,
    /// The checks on both sides, and the hidden commands.
    Checks,
    WrongVersions(Request),
    Survey,
    /// The commands and the checks, once each, on a merged tree.
    Merged,
}

/// What is asked of the wrong versions.
#[derive(Debug, Clone)]
pub struct Request {
    pub pins: Vec<Pin>,
    /// What earlier probes missed, which these may notice. None for the first probes, which meet
    /// every version.
    pub survivors: Option<Vec<WrongVersion>>,
}

impl Step {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Base => "The commands on the base",
            Self::Commands => "The commands",
            Self::Checks => "The checks",
            Self::WrongVersions(_) => "Wrong versions",
            Self::Survey => "The changed files",
            Self::Merged => "The merged tree",
        }
    }
}

/// None once there is enough for a verdict. Evidence of another commit counts for nothing.
pub fn next_step(subject: &Subject, evidence: &Evidence) -> Option<Step> {
    let (head, is_stage) = (
        &subject.head,
        matches!(subject.occasion, Occasion::Stage(_)),
    );
    let measurement = evidence.measurement.as_ref();
    let is_measured =
        measurement.is_some_and(|found| found.commit == *head && (is_stage || !found.per_stage));

    if subject.occasion == Occasion::Merge {
        return (!is_measured).then_some(Step::Merged);
    } else if evidence.baseline.is_none() {
        return Some(Step::Base);
    } else if !is_measured {
        return Some(Step::Commands);
    } else if is_stage {
        return None;
    }

    let Some(checks) = evidence
        .checks
        .as_ref()
        .filter(|found| found.commit == *head)
    else {
        return Some(Step::Checks);
    };
    let earlier = evidence
        .pinning
        .as_ref()
        .filter(|found| found.commit == *head);

    if !evidence.cited_tests.is_empty() {
        let cited = evidence
            .cited_tests
            .iter()
            .map(|(id, test)| (*id, Probe::Test(test.clone())));
        Some(Step::WrongVersions(Request {
            pins: Pin::for_each(cited),
            survivors: earlier.map(|found| found.survivors.clone()),
        }))
    } else if earlier.is_none() {
        let holding = checks.runs.iter().filter(|check| check.run.holds());
        let mut pins = Pin::for_each(
            holding.map(|check| (check.id, Probe::Command(check.run.command.clone()))),
        );
        let mut others = pins_of_tests(evidence.commands());
        others.retain(|other| pins.iter().all(|pin| pin.probe != other.probe));
        if evidence.commands().iter().all(CommandRun::passed) {
            pins.extend(others);
        }
        Some(Step::WrongVersions(Request {
            pins,
            survivors: None,
        }))
    } else {
        (subject.occasion == Occasion::Branch && evidence.survey.is_none()).then_some(Step::Survey)
    }
}

/// A linter notices many a wrong version, and is no test.
fn pins_of_tests(commands: &[CommandRun]) -> Vec<Pin> {
    let any_tests = commands.iter().any(|run| run.tests > Some(0));
    let tests = commands
        .iter()
        .filter(|run| !any_tests || run.tests > Some(0));
    tests
        .map(|run| Pin::untried(Probe::Command(run.command.clone()), Vec::new()))
        .collect()
}

#[cfg(test)]
mod tests {
    use diablo_base::evidence::{Baseline, CheckRun, Checks, Measurement, Pinning};
    use diablo_base::id::{CommitId, CriterionId};

    use super::*;
    use crate::evidence::{Found, Survey};
    use crate::subject::Work;

    fn run(command: &str, tests: Option<u64>, passes: bool) -> CommandRun {
        let failure = (!passes).then(|| "exited 1".into());
        CommandRun {
            command: command.into(),
            tests,
            failure,
            ..CommandRun::default()
        }
    }

    /// Each step, with the probes of each round of wrong versions.
    fn steps(occasion: Occasion, is_green: bool, check: Option<bool>) -> String {
        let subject = Subject {
            occasion,
            ..Subject::default()
        };
        let (mut evidence, mut taken) = (Evidence::default(), Vec::new());
        let commands = vec![run("lint", None, true), run("test", Some(3), is_green)];
        let runs = check.map(|passes| CheckRun {
            id: CriterionId::FIRST,
            from_issue: true,
            is_persons_alone: false,
            run: run("check", Some(1), passes),
            failed_before: Some(true),
            artifacts: Vec::new(),
        });

        while let Some(step) = next_step(&subject, &evidence) {
            taken.push(match &step {
                Step::WrongVersions(asked) => {
                    asked.pins.iter().map(|pin| pin.probe.to_string()).collect()
                }
                other => format!("{other:?}"),
            });
            evidence.add(match step {
                Step::Base => Found::Base(Baseline::default()),
                Step::Commands | Step::Merged => Found::Commands(
                    Measurement {
                        commands: commands.clone(),
                        ..Measurement::default()
                    },
                    None,
                ),
                Step::Checks => Found::Checks(Checks {
                    runs: Vec::from_iter(runs.clone()),
                    ..Checks::default()
                }),
                Step::WrongVersions(asked) => Found::WrongVersions(Pinning {
                    pins: asked
                        .pins
                        .into_iter()
                        .map(|pin| Pin {
                            pinned: Some(true),
                            ..pin
                        })
                        .collect(),
                    ..Pinning::default()
                }),
                Step::Survey => Found::Survey(Survey::default()),
            });
        }
        taken.retain(|step| !step.is_empty());
        taken.join(" ")
    }

    #[test]
    fn each_occasion_takes_its_steps() {
        use Occasion::*;
        for (occasion, is_green, check, expected) in [
            (Stage(Work::default()), true, Some(true), "Base Commands"),
            (
                Finished(Work::default()),
                true,
                Some(true),
                "Base Commands Checks `check``test`",
            ),
            (Merge, true, Some(true), "Merged"),
            (
                Branch,
                true,
                Some(true),
                "Base Commands Checks `check``test` Survey",
            ),
            (
                Branch,
                true,
                Some(false),
                "Base Commands Checks `test` Survey",
            ),
            (
                Branch,
                false,
                Some(true),
                "Base Commands Checks `check` Survey",
            ),
            (Branch, false, None, "Base Commands Checks Survey"),
        ] {
            assert_eq!(steps(occasion, is_green, check), expected);
        }
    }

    #[test]
    fn a_stages_commands_and_another_commits_are_run_again() {
        for (commit, per_stage, is_run_again) in
            [("", false, false), ("", true, true), ("other", false, true)]
        {
            let measurement = Measurement {
                commit: CommitId::new(commit),
                per_stage,
                ..Measurement::default()
            };
            let evidence = Evidence {
                baseline: Some(Baseline::default()),
                measurement: Some(measurement),
                ..Evidence::default()
            };
            let step = next_step(&Subject::default(), &evidence);
            assert_eq!(matches!(step, Some(Step::Commands)), is_run_again);
        }
    }
}
