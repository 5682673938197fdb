//! Gives each criterion its state, from the judge's claim and from what Diablo measured.

use super::citation::{Reference, Tree, evidence, says_missing, spans};
use super::junit::{TestCase, TestResult};
use super::measurement::{CheckRun, CommandRun};
use super::test_files::is_marked_skipped;
use super::{Acceptance, Citation, CriterionState, Finding};
use crate::Criterion;
use crate::documents::verdict::Claim;
use crate::text::{headline, squeeze};

pub struct Facts<'a> {
    pub tree: &'a dyn Tree,
    /// Prefixes that stand for the tree's root in a cited path.
    pub roots: &'a [String],
    pub commands: &'a [CommandRun],
    pub tests: &'a [TestCase],
}

pub fn judge(
    criterion: &Criterion,
    claim: &Claim,
    check: Option<&CheckRun>,
    acceptance: Option<&Acceptance>,
    facts: &Facts,
) -> Finding {
    use CriterionState::{Accepted, Attested, Measured, Missing};
    let words = evidence(&claim.words, &criterion.text);
    let (mut citations, mut tests, mut cites_command) = (Vec::new(), Vec::new(), false);
    let mut marked_skipped = None;
    for span in spans(&words) {
        if let Some(run) = facts
            .commands
            .iter()
            .find(|run| squeeze(&run.command) == squeeze(span))
        {
            cites_command |= run.holds();
        } else if let Some(reference) = Reference::parse(span, facts.roots, facts.tree) {
            tests.extend(cited_tests(&reference, facts.tests));
            let citation = reference.locate(facts.tree);
            if citation
                .as_ref()
                .is_some_and(|cited| reference.name.is_some() && never_runs(cited, facts))
            {
                marked_skipped = reference.leaf().map(|name| headline(name, 200));
            }
            citations.extend(citation);
        }
    }
    let words = headline(&words, 600);
    let test = |result| {
        tests
            .iter()
            .find(|test| test.result == result)
            .map(|test| headline(&test.name, 200))
    };
    let failed_check = check.filter(|check| !check.run.holds());
    let acceptance =
        acceptance.filter(|acceptance| acceptance.fingerprint == criterion.fingerprint());

    let (state, evidence) = if let Some(check) = failed_check {
        (Missing, format!("its check {}", check.headline()))
    } else if let Some(acceptance) = acceptance {
        citations.clear();
        (Accepted, acceptance.evidence())
    } else if !claim.ticked || says_missing(&claim.words, &criterion.text) {
        (
            Missing,
            if words.is_empty() {
                "final verification did not tick it".into()
            } else {
                words
            },
        )
    } else if let Some(name) = test(TestResult::Failed) {
        (Missing, format!("the cited test `{name}` failed"))
    } else if let Some(check) = check.filter(|check| check.measures()) {
        (Measured, check.headline())
    } else if let Some(name) = test(TestResult::Passed) {
        (Measured, format!("`{name}` passed in the JUnit report"))
    } else if let Some(name) = test(TestResult::Skipped).or(marked_skipped) {
        (Missing, format!("the cited test `{name}` was skipped"))
    } else if cites_command || !citations.is_empty() {
        (Attested, words)
    } else {
        (
            Missing,
            format!("it is ticked, but cites nothing in backticks that exists: {words}"),
        )
    };
    Finding {
        id: criterion.id,
        fingerprint: criterion.fingerprint(),
        state,
        evidence,
        citations,
        failed_before: check.and_then(|check| check.failed_before),
        check_failed: failed_check.is_some(),
    }
}

/// Some reports leave a skipped test out, and many projects write none, so the source is asked too.
fn never_runs(cited: &Citation, facts: &Facts) -> bool {
    let runs_ignored = facts
        .commands
        .iter()
        .any(|run| run.command.contains("ignored"));
    !runs_ignored
        && facts
            .tree
            .read(&cited.path)
            .is_some_and(|(code, _)| is_marked_skipped(&code, cited.line))
}

fn cited_tests<'a>(reference: &Reference, tests: &'a [TestCase]) -> Vec<&'a TestCase> {
    let named = |name: &str| {
        tests
            .iter()
            .filter(|test| test.is_named(name))
            .collect::<Vec<_>>()
    };
    let names = [reference.name.as_deref(), reference.leaf()];
    let mut found = names
        .into_iter()
        .flatten()
        .map(named)
        .find(|found| !found.is_empty())
        .unwrap_or_default();
    // Two suites may each have a test of this name, and only the cited suite's passing counts.
    if let Some(suite) = reference.suite() {
        let in_suite = |test: &&TestCase| test.place.contains(suite) || test.name.contains(suite);
        let is_known = found.iter().any(in_suite);
        found.retain(|test| {
            if is_known {
                in_suite(test)
            } else {
                test.result != TestResult::Passed
            }
        });
    }
    let Some(path) = &reference.path else {
        return found;
    };
    // Rust's inline tests are reported under their crate, not their file.
    let placed: Vec<_> = found
        .iter()
        .copied()
        .filter(|test| test.is_in(path))
        .collect();
    if placed.is_empty() && path.ends_with(".rs") {
        found
    } else {
        placed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CriterionId;

    const FILES: [(&str, &str); 3] = [
        ("app/(auth)/page.tsx", "page"),
        ("src/money.rs", "pub fn convert() {}\n"),
        (
            "tests/test_money.py",
            "import x\ndef test_rejects():\n    it('rounds half up')\ndef test_later(): pass\n",
        ),
    ];

    struct Sample;

    impl Tree for Sample {
        fn path(&self, cited: &str) -> Option<String> {
            FILES
                .iter()
                .find(|(path, _)| *path == cited || path.ends_with(&format!("/{cited}")))
                .map(|f| f.0.into())
        }
        fn read(&self, path: &str) -> Option<(String, String)> {
            FILES
                .iter()
                .find(|file| file.0 == path)
                .map(|file| (file.1.into(), "blob".into()))
        }
        fn file_with(&self, name: &str) -> Option<String> {
            FILES
                .iter()
                .find(|file| file.1.contains(name))
                .map(|file| file.0.into())
        }
    }

    #[track_caller]
    fn check(cited: &str, tests: &[TestCase], expected: CriterionState) {
        let criterion = Criterion {
            id: CriterionId(1),
            text: "`convert` works".into(),
            check: None,
        };
        let claim = Claim {
            ticked: true,
            words: format!("`convert` works — evidence: {cited}"),
        };
        let failed = CommandRun {
            command: "make lint".into(),
            failure: Some("exited 1".into()),
            ..CommandRun::default()
        };
        let commands = [
            CommandRun {
                command: "make test".into(),
                ..CommandRun::default()
            },
            failed,
        ];
        let facts = Facts {
            tree: &Sample,
            roots: &["/repo/.worktrees/x/".into()],
            commands: &commands,
            tests,
        };
        assert_eq!(
            judge(&criterion, &claim, None, None, &facts).state,
            expected,
            "{cited}"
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
}
