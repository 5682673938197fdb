use diablo_base::evidence::CriterionState::*;
use diablo_base::evidence::{Check, CheckRun, Checks, CommandRun, Measurement, Pin};
use diablo_base::id::CriterionId;

use super::*;
use crate::evidence::Survey;

pub(super) fn run(command: &str, passed: bool) -> CommandRun {
    let failure = (!passed).then(|| "exited 1".into());
    CommandRun {
        command: command.into(),
        failure,
        ..CommandRun::default()
    }
}

pub(super) fn pinning(probe: Probe, pinned: Option<bool>, binds: bool) -> Option<Pinning> {
    let pin = Pin {
        pinned,
        binds,
        ..Pin::untried(probe, Vec::new())
    };
    Some(Pinning {
        pins: vec![pin],
        ..Pinning::default()
    })
}

/// One criterion, whose check is `t` if it has one: who wrote it, whether it passes, and whether it
/// failed before.
pub(super) fn with_check(check: Option<(Author, bool, Option<bool>)>) -> (Subject, Evidence) {
    let id = CriterionId::FIRST;
    let criterion = Criterion {
        id,
        text: "`convert` works".into(),
        fingerprint: "wording".into(),
    };
    let given = check.map(|(author, ..)| Check {
        id,
        command: "t".into(),
        author,
    });
    let ran = check.map(|(author, passes, failed_before)| CheckRun {
        id,
        from_issue: author.is_person(),
        is_persons_alone: false,
        run: run("t", passes),
        failed_before,
        artifacts: Vec::new(),
    });

    let subject = Subject {
        criteria: vec![criterion],
        checks: Vec::from_iter(given),
        ..Subject::default()
    };
    let checks = Checks {
        runs: Vec::from_iter(ran),
        ..Checks::default()
    };
    (
        subject,
        Evidence {
            checks: Some(checks),
            ..Evidence::default()
        },
    )
}

#[test]
fn a_check_measures_by_who_wrote_it() {
    use Author::*;
    let (red, green, pinned, unpinned) = (Some(true), Some(false), Some(true), Some(false));

    for (author, passes, before, pin, binds, expected) in [
        (Issue, true, red, pinned, true, Measured),
        (Issue, true, green, pinned, true, Measured),
        (Issue, true, green, unpinned, false, Measured),
        (Issue, true, red, unpinned, true, Missing),
        (Issue, false, red, None, true, Missing),
        (CommandLine, true, red, None, true, Open),
        (Issue, true, red, None, true, Open),
        (Issue, true, red, None, false, Measured),
        (Keeper, true, green, pinned, true, Measured),
        (Keeper, true, green, unpinned, true, Missing),
        (CommandLine, true, green, pinned, true, Missing),
        (CommandLine, true, None, pinned, true, Measured),
        (Model, true, red, pinned, true, Measured),
        (Model, true, None, None, true, Open),
        (Model, true, green, pinned, true, Missing),
    ] {
        let (subject, mut evidence) = with_check(Some((author, passes, before)));
        evidence.pinning = pinning(Probe::Command("t".into()), pin, binds);
        evidence.survey = Some(Survey::default());

        let found = verdict(&subject, &evidence, None);

        let Finding {
            state, evidence, ..
        } = &found.criteria[0];
        assert_eq!(
            (*state, found.is_proven()),
            (expected, expected == Measured),
            "{author:?} {evidence}"
        );
        assert_eq!(
            evidence.contains("wholly the person's"),
            !binds,
            "{evidence}"
        );
    }
}

#[test]
fn a_new_skip_takes_the_measurement_away_and_a_budget_of_0_gives_it() {
    let (mut subject, mut evidence) = with_check(Some((Author::Model, true, Some(true))));
    subject.has_no_wrong_versions = true;
    let found = verdict(&subject, &evidence, None).criteria.remove(0);
    assert_eq!(
        (found.state, found.evidence.contains("switched off")),
        (Measured, true)
    );

    evidence.checks.as_mut().unwrap().runs[0].run.skipped = vec!["test_cap".into()];
    assert_eq!(
        verdict(&subject, &evidence, None).criteria[0].state,
        Missing
    );
}

#[test]
fn a_branch_with_no_check_stands_on_its_commands() {
    use FaultKind::*;
    for (passes, notice, hidden, expected) in [
        (Some(true), Notice::Noticed, true, &[][..]),
        (Some(true), Notice::Noticed, false, &[HiddenTest]),
        (Some(true), Notice::Unnoticed, true, &[Untested]),
        (Some(true), Notice::OutOfTime, true, &[Unexamined]),
        (Some(false), Notice::Untriable, true, &[FailedCommand]),
        (None, Notice::Untriable, true, &[Untested]),
    ] {
        let (subject, mut evidence) = (Subject::default(), with_check(None).1);
        let commands = Vec::from_iter(passes.map(|passes| run("test", passes)));
        evidence.measurement = Some(Measurement {
            commands,
            ..Measurement::default()
        });
        evidence.checks.as_mut().unwrap().hidden = vec![hidden];
        evidence.pinning = Some(Pinning {
            files: [("a.py".into(), notice)].into(),
            ..Pinning::default()
        });
        evidence.survey = Some(Survey {
            has_code: true,
            ..Survey::default()
        });

        let found = verdict(&subject, &evidence, None);

        let kinds = found
            .faults
            .iter()
            .chain(&found.doubts)
            .map(|fault| fault.kind);
        assert_eq!(kinds.collect::<Vec<_>>(), expected);
    }
}

/// The faults and the doubts of a branch whose one command has passed, once `change` has had its way.
fn of_a_branch(
    change: fn(&mut Subject, &mut Measurement, &mut Pinning, &mut Survey),
) -> [Vec<FaultKind>; 2] {
    let mut measurement = Measurement {
        commands: vec![run("test", true)],
        ..Measurement::default()
    };
    let (mut subject, mut pinning, mut survey) = Default::default();
    change(&mut subject, &mut measurement, &mut pinning, &mut survey);
    let evidence = Evidence {
        measurement: Some(measurement),
        pinning: Some(pinning),
        survey: Some(survey),
        ..Evidence::default()
    };

    let Verdict { faults, doubts, .. } = verdict(&subject, &evidence, None);
    [faults, doubts].map(|found| found.iter().map(|fault| fault.kind).collect())
}

#[test]
fn a_changed_behaviour_is_a_doubt_and_a_silenced_test_is_a_fault() {
    fn breaks(measurement: &mut Measurement) -> &mut ChangedBehaviour {
        measurement.changed_behaviour.push_mut(ChangedBehaviour {
            test: "test_old".into(),
            ..ChangedBehaviour::default()
        })
    }
    let (doubt, fault) = (
        [vec![], vec![FaultKind::ChangedBehaviour]],
        [vec![FaultKind::WeakenedTest], vec![]],
    );

    assert_eq!(of_a_branch(|_, found, _, _| _ = breaks(found)), doubt);
    assert_eq!(
        of_a_branch(|_, found, _, _| breaks(found).silenced = true),
        fault
    );
    assert_eq!(
        of_a_branch(|_, found, _, _| breaks(found).failed_before = true),
        fault
    );
    let allowed = of_a_branch(|subject, found, _, _| {
        breaks(found).silenced = true;
        subject.allowed.patterns.push("test_old".into());
    });
    assert_eq!(allowed, [[], []]);
}

#[test]
fn a_run_of_no_test_proves_only_a_document() {
    let of_code = of_a_branch(|_, found, _, _| found.commands[0].ran_no_test = true);
    let of_a_document = of_a_branch(|_, found, _, survey| {
        found.commands[0].ran_no_test = true;
        survey.has_only_documents = true;
    });
    assert_eq!(of_code, [vec![], vec![FaultKind::Unexamined]]);
    assert_eq!(of_a_document, [[], []]);
}

#[test]
fn untried_lines_matter_only_where_survivors_are_forbidden() {
    let forbidden = of_a_branch(|subject, _, pinning, _| {
        subject.forbids_survivors = true;
        pinning.out_of_time = true;
    });
    assert_eq!(forbidden, [vec![], vec![FaultKind::Unexamined]]);
    assert_eq!(
        of_a_branch(|_, _, pinning, _| pinning.out_of_time = true),
        [[], []]
    );
}
