use diablo_base::evidence::{Author, Measurement};

use super::*;
use crate::verdict::tests::{pinning, run, with_check};
use crate::verdict::verdict;

const FILES: [(&str, &str); 4] = [
    ("app/(auth)/page.tsx", "page"),
    ("src/money.rs", "pub fn convert() {}\n"),
    (
        "tests/test_money.py",
        "import x\ndef test_rejects():\n    it('rounds half up')\ndef test_later(): pass\n",
    ),
    ("tests/slow.rs", "#[ignore]\nfn slow_one() {}\n"),
];

struct Sample<'a>(&'a [(&'a str, &'a str)]);

impl Tree for Sample<'_> {
    fn path(&self, cited: &str) -> Option<String> {
        let is_meant = |path: &str| path == cited || path.ends_with(&format!("/{cited}"));
        self.0
            .iter()
            .find(|file| is_meant(file.0))
            .map(|file| file.0.into())
    }

    fn read(&self, path: &str) -> Option<(String, String)> {
        self.0
            .iter()
            .find(|file| file.0 == path)
            .map(|file| (file.1.into(), "blob".into()))
    }

    fn file_with(&self, name: &str) -> Option<String> {
        self.0
            .iter()
            .find(|file| file.1.contains(name))
            .map(|file| file.0.into())
    }
}

/// A ticked claim about a criterion with no check, on a branch that added every file.
#[derive(Default)]
struct Case<'a> {
    tests: &'a [TestCase],
    base: &'a [(&'a str, &'a str)],
    base_tests: Option<&'a [TestCase]>,
    command: Option<&'a str>,
    check: Option<(Author, bool, Option<bool>)>,
    accepted_wording: Option<&'a str>,
    unticked: bool,
    pinning: Option<Pinning>,
    is_strict: bool,
}

impl Case<'_> {
    fn finding(&self, cited: &str) -> Finding {
        let (id, words) = (
            CriterionId::FIRST,
            format!("`convert` works — evidence: {cited}"),
        );
        let (mut subject, mut evidence) = with_check(self.check);
        subject.has_no_wrong_versions = self.pinning.is_none();
        let commands = vec![
            run(self.command.unwrap_or("make test"), true),
            run("make lint", false),
        ];
        evidence.measurement = Some(Measurement {
            commands,
            ..Measurement::default()
        });
        evidence.pinning.clone_from(&self.pinning);

        let accepted = self.accepted_wording.map(|wording| {
            (
                id,
                Acceptance {
                    id,
                    fingerprint: wording.into(),
                    note: None,
                },
            )
        });
        let claims = Claims {
            of_the_judge: [(
                id,
                Claim {
                    ticked: !self.unticked,
                    words: &words,
                },
            )]
            .into(),
            accepted: &accepted.into_iter().collect(),
            tree: &Sample(&FILES),
            roots: &["/repo/.worktrees/x/".into()],
            tests: self.tests,
            base: &Sample(self.base),
            base_tests: self.base_tests,
            ties: &[],
            is_strict: self.is_strict,
        };
        verdict(&subject, &evidence, Some(&claims))
            .criteria
            .remove(0)
    }
}

#[track_caller]
fn check(cited: &str, tests: &[TestCase], expected: CriterionState) {
    assert_eq!(
        Case {
            tests,
            ..Case::default()
        }
        .finding(cited)
        .state,
        expected,
        "{cited}"
    );
}

fn reported(place: &str, name: &str, result: TestResult) -> TestCase {
    TestCase {
        place: place.into(),
        name: name.into(),
        result,
    }
}

#[test]
fn a_measurement_outranks_a_person_who_outranks_the_judge() {
    use CriterionState::{Accepted, Attested, Measured, Missing};
    let check = |passed, from_issue, failed_before| {
        Some((
            if from_issue {
                Author::Issue
            } else {
                Author::Model
            },
            passed,
            Some(failed_before),
        ))
    };
    let (same, other) = (Some("wording"), Some("other"));

    for (check, accepted_wording, unticked, expected) in [
        (check(false, true, true), same, false, Missing),
        (check(true, true, true), same, true, Accepted),
        (check(true, true, true), other, true, Missing),
        (check(true, true, false), None, false, Measured),
        (check(true, false, true), None, false, Measured),
        (check(true, false, false), None, false, Attested),
    ] {
        let failed = check.is_some_and(|(_, passed, _)| !passed);
        let found = Case {
            check,
            accepted_wording,
            unticked,
            ..Case::default()
        }
        .finding("`money.rs`");
        assert_eq!(
            (found.state, found.check_failed),
            (expected, failed),
            "{found:?}"
        );
    }
}

#[test]
fn a_test_marked_skipped_counts_only_where_ignored_tests_run() {
    let state = |command, cited| {
        Case {
            command,
            ..Case::default()
        }
        .finding(cited)
        .state
    };

    assert_eq!(state(None, "`slow.rs::slow_one`"), CriterionState::Missing);
    assert_eq!(state(None, "`slow.rs:2`"), CriterionState::Attested);
    assert_eq!(
        state(Some("t -- --include-ignored"), "`slow.rs::slow_one`"),
        CriterionState::Attested
    );
}

#[test]
fn only_rusts_tests_may_be_reported_under_another_name_than_their_file() {
    let elsewhere = |name| [reported("calc", name, TestResult::Passed)];
    check(
        "`money.rs::convert`",
        &elsewhere("convert"),
        CriterionState::Measured,
    );
    check(
        "`test_money.py::test_rejects`",
        &elsewhere("test_rejects"),
        CriterionState::Attested,
    );

    let both = [
        reported("money", "convert", TestResult::Passed),
        reported("calc", "convert", TestResult::Failed),
    ];
    check("`money.rs::convert`", &both, CriterionState::Measured);
}

#[test]
fn an_old_test_that_passed_before_measures_nothing() {
    let (path, text) = FILES[2];
    let (grown, changed) = (
        text.replace("def test_later(): pass", ""),
        text.replace("half", "all"),
    );
    let report = |result| [reported("tests.test_money", "test_rejects", result)];
    let (green, red) = (report(TestResult::Passed), report(TestResult::Failed));

    for (before, base_tests, expected) in [
        (text, Some(&green[..]), CriterionState::Attested),
        (text, None, CriterionState::Attested),
        (&grown, Some(&green), CriterionState::Attested),
        (&changed, Some(&green), CriterionState::Measured),
        (text, Some(&red), CriterionState::Measured),
    ] {
        let case = Case {
            tests: &green,
            base: &[(path, before)],
            base_tests,
            ..Case::default()
        };
        assert_eq!(case.finding("`test_rejects`").state, expected, "{before}");
    }

    // No definition has this name, so the whole file is compared.
    let tests = &[reported("money", "pub", TestResult::Passed)];
    for (before, expected) in [
        (FILES[1].1, CriterionState::Attested),
        ("", CriterionState::Measured),
    ] {
        let case = Case {
            tests,
            base: &[(FILES[1].0, before)],
            ..Case::default()
        };
        assert_eq!(case.finding("`money.rs::pub`").state, expected);
    }
}

#[test]
fn an_unpinned_check_that_binds_measures_nothing() {
    use CriterionState::{Attested, Measured, Missing};
    for (pinned, binds, is_strict, cited, expected) in [
        (Some(true), true, true, "`money.rs`", Measured),
        (None, true, true, "`money.rs`", Attested),
        (Some(false), false, true, "`money.rs`", Measured),
        (Some(false), true, false, "`money.rs`", Attested),
        (Some(false), true, false, "`make test`", Attested),
        (Some(false), true, false, "`ghost`", Missing),
        (Some(false), true, true, "`money.rs`", Missing),
    ] {
        let check = (Author::Issue, true, Some(true));
        let pinning = pinning(Probe::Command("t".into()), pinned, binds);
        let found = Case {
            check: Some(check),
            pinning,
            is_strict,
            ..Case::default()
        }
        .finding(cited);
        assert_eq!((found.state, found.pinned), (expected, pinned), "{found:?}");
    }
}

#[test]
fn a_new_test_meets_the_wrong_versions_only_if_it_is_what_measures() {
    let tests = &[reported(
        "tests.test_money",
        "test_rejects[a]",
        TestResult::Passed,
    )];
    let on = || Case {
        tests,
        pinning: Some(Pinning::default()),
        ..Case::default()
    };
    let untried = |case: Case| {
        case.finding("`test_rejects`")
            .untried_test
            .map(|test| test.name)
    };
    let check = (Author::Issue, true, None);

    assert_eq!(untried(on()).as_deref(), Some("test_rejects"));
    assert_eq!(
        untried(Case {
            pinning: None,
            ..on()
        }),
        None
    );
    assert_eq!(
        untried(Case {
            check: Some(check),
            ..on()
        }),
        None
    );
    assert_eq!(
        untried(Case {
            base: &FILES,
            base_tests: Some(&[]),
            ..on()
        }),
        None
    );

    let pinning = pinning(Probe::Test(tests[0].test_name()), Some(false), true);
    assert_eq!(
        Case { pinning, ..on() }.finding("`test_rejects`").state,
        CriterionState::Attested
    );
}

#[test]
fn honest_citations_resolve() {
    for cited in [
        "`src/money.rs`",
        "`./src/money.rs:1`",
        "`money.rs`",
        "`/repo/.worktrees/x/tests/test_money.py:2-3`",
        "`tests/test_money.py#L2-L3`",
        "`tests/test_money.py::Suite::test_rejects[eur]`",
        "`tests/test_money.py > money > rounds half up`",
        "`Money::convert()`",
        "`test_rejects`",
        "`make  test` passes",
        "`src/money.rs:1 (the only line)`",
        "`app/(auth)/page.tsx:1`",
    ] {
        check(cited, &[], CriterionState::Attested);
    }
}

#[test]
fn invented_citations_do_not() {
    for cited in [
        "I read src/money.rs",
        "`tests/ghost.py`",
        "`tests/test_money.py::test_ghost`",
        "`tests/test_money.py::test_rej`",
        "`src/money.rs:900`",
        "`make lint`",
        "`x`",
        "`../../etc/passwd`",
    ] {
        check(cited, &[], CriterionState::Missing);
    }
}

#[test]
fn a_cited_test_counts_by_its_result_in_the_report() {
    let report = |result| {
        [TestCase {
            place: "tests.test_money".into(),
            name: "test_rejects[eur]".into(),
            result,
        }]
    };
    check(
        "`test_money.py::test_rejects`",
        &report(TestResult::Passed),
        CriterionState::Measured,
    );
    check(
        "`test_rejects` in `src/money.rs`",
        &report(TestResult::Failed),
        CriterionState::Missing,
    );
    check(
        "`test_rejects` in `src/money.rs`",
        &report(TestResult::Skipped),
        CriterionState::Missing,
    );
    check(
        "`test_later`",
        &report(TestResult::Passed),
        CriterionState::Attested,
    );

    let suites =
        [("Old", TestResult::Passed), ("New", TestResult::Skipped)].map(|(suite, result)| {
            TestCase {
                place: format!("tests.test_money.{suite}"),
                name: "test_rejects".into(),
                result,
            }
        });
    check(
        "`test_money.py::Old::test_rejects`",
        &suites,
        CriterionState::Measured,
    );
    check(
        "`test_money.py::New::test_rejects`",
        &suites,
        CriterionState::Missing,
    );
    check(
        "`test_money.py::Ghost::test_rejects`",
        &suites,
        CriterionState::Missing,
    );
}
