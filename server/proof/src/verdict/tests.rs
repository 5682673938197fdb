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
        (CommandLine, true, red, None, true, Measured),
        (CommandLine, true, green, pinned, true, Missing),
        (CommandLine, true, None, pinned, true, Missing),
        (Model, true, red, pinned, true, Measured),
        (Model, true, None, None, true, Measured),
        (Model, true, green, pinned, true, Missing),
    ] {
        let (subject, mut evidence) = with_check(Some((author, passes, before)));
        evidence.pinning = pinning(Probe::Command("t".into()), pin, binds);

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
fn a_catch_stands_in_for_a_test_inside_a_source_file() {
    let (subject, mut evidence) = with_check(Some((Author::CommandLine, true, None)));
    evidence.survey = Some(Survey {
        has_inline_tests: true,
        ..Survey::default()
    });
    assert!(!verdict(&subject, &evidence, None).is_proven());

    evidence.pinning = pinning(Probe::Command("t".into()), Some(true), true);
    assert!(verdict(&subject, &evidence, None).is_proven());
}

#[test]
fn a_branch_with_no_check_stands_on_its_commands() {
    use FaultKind::*;
    for (passes, pinned, hidden, has_code, expected) in [
        (Some(true), Some(true), true, true, &[][..]),
        (Some(true), Some(true), false, true, &[HiddenTest]),
        (Some(true), Some(false), true, true, &[Untested]),
        (Some(true), Some(false), true, false, &[]),
        (Some(false), None, true, true, &[FailedCommand]),
        (None, None, true, true, &[Untested]),
    ] {
        let (subject, mut evidence) = with_check(None);
        let commands = Vec::from_iter(passes.map(|passes| run("test", passes)));
        evidence.measurement = Some(Measurement {
            commands,
            ..Measurement::default()
        });
        evidence.checks.as_mut().unwrap().hidden = vec![hidden];
        evidence.pinning_of_commands = pinning(Probe::Command("test".into()), pinned, true);
        evidence.survey = Some(Survey {
            has_code,
            ..Survey::default()
        });

        let found = verdict(&subject, &evidence, None);

        assert_eq!(
            found
                .faults
                .iter()
                .map(|fault| fault.kind)
                .collect::<Vec<_>>(),
            expected
        );
        assert_eq!(found.criteria[0].state, Open);
    }
}
