//! Sets a judge's claims against the tree and the measurements.

use std::collections::BTreeMap;

use diablo_base::evidence::{
    Acceptance, Citation, CommandRun, CriterionState, Finding, Pinning, Probe, TestCase, TestResult,
};
use diablo_base::id::CriterionId;
use diablo_base::text::{headline, squeeze};
use diablo_ecosystems::test_changes::{is_marked_skipped, test_named};

use super::citation::{Reference, Tree, evidence, says_missing, spans};
use super::rule::Checked;
use crate::subject::Criterion;

/// One line of a judge's checklist.
pub struct Claim<'a> {
    pub ticked: bool,
    pub words: &'a str,
}

/// What a judge and a person say of the criteria, and where to look it up.
pub struct Claims<'a> {
    pub of_the_judge: BTreeMap<CriterionId, Claim<'a>>,
    pub accepted: &'a BTreeMap<CriterionId, Acceptance>,
    pub tree: &'a dyn Tree,
    /// Prefixes that stand for the tree's root in a cited path.
    pub roots: &'a [String],
    pub tests: &'a [TestCase],
    pub base: &'a dyn Tree,
    /// The tests in the base's reports, if they are known.
    pub base_tests: Option<&'a [TestCase]>,
    /// The judge's lines on changed behaviour: a test, and the criterion that asks for its change.
    pub ties: &'a [(String, CriterionId)],
    /// The judge's word cannot stand in for an unpinned check.
    pub is_strict: bool,
}

/// What the backticks in a claim turned out to be.
#[derive(Default)]
struct Cited<'a> {
    places: Vec<Citation>,
    tests: Vec<&'a TestCase>,
    /// Those among them that pass, and are new or changed or did not pass on the base.
    telling: Vec<&'a TestCase>,
    /// The first of those that the branch added or changed.
    new_test: Option<&'a TestCase>,
    passing_command: bool,
    marked_skipped: Option<String>,
}

impl<'a> Cited<'a> {
    fn in_words(words: &str, facts: &Claims<'a>, commands: &[CommandRun]) -> Self {
        let mut cited = Self::default();
        for span in spans(words) {
            let command = commands
                .iter()
                .find(|run| squeeze(&run.command) == squeeze(span));
            if let Some(run) = command {
                cited.passing_command |= run.holds();
            } else if let Some(reference) = Reference::parse(span, facts.roots, facts.tree) {
                cited.add(&reference, facts, commands);
            }
        }
        cited
    }

    fn add(&mut self, reference: &Reference, facts: &Claims<'a>, commands: &[CommandRun]) {
        let place = reference.locate(facts.tree);
        if place
            .as_ref()
            .is_some_and(|place| reference.name.is_some() && never_runs(place, facts, commands))
        {
            self.marked_skipped = reference.leaf().map(|name| headline(name, 200));
        }

        let is_unchanged = place
            .as_ref()
            .is_none_or(|place| is_unchanged(place, reference, facts));
        for test in cited_tests(reference, facts.tests) {
            let passed_before = facts.base_tests.is_none_or(|before| before.contains(test));
            if test.result == TestResult::Passed && !(is_unchanged && passed_before) {
                self.telling.push(test);
                self.new_test = self.new_test.or((!is_unchanged).then_some(test));
            }
            self.tests.push(test);
        }
        self.places.extend(place);
    }

    fn test(&self, result: TestResult) -> Option<String> {
        self.tests
            .iter()
            .find(|test| test.result == result)
            .map(|test| headline(&test.name, 200))
    }
}

/// A measurement outranks a person's word, and that outranks the judge's.
pub(super) fn weigh(
    facts: &Claims,
    mut finding: Finding,
    criterion: &Criterion,
    checked: Option<Checked>,
    commands: &[CommandRun],
    pinning: Option<&Pinning>,
) -> Finding {
    use CriterionState::{Accepted, Attested, Measured, Missing};
    let silence = Claim {
        ticked: false,
        words: "",
    };
    let claim = facts.of_the_judge.get(&criterion.id).unwrap_or(&silence);
    let words = evidence(claim.words, &criterion.text);
    let mut cited = Cited::in_words(&words, facts, commands);
    let words = headline(&words, 600);
    let measuring = checked.as_ref().filter(|check| check.measures);
    let acceptance = facts.accepted.get(&criterion.id);
    let acceptance =
        acceptance.filter(|acceptance| acceptance.fingerprint == criterion.fingerprint);

    (finding.state, finding.evidence) =
        if let Some(check) = checked.as_ref().filter(|_| finding.check_failed) {
            (Missing, format!("its check {}", check.account))
        } else if let Some(acceptance) = acceptance {
            cited.places.clear();
            (Accepted, acceptance.evidence())
        } else if !claim.ticked || says_missing(claim.words, &criterion.text) {
            (
                Missing,
                if words.is_empty() {
                    "final verification did not tick it".into()
                } else {
                    words
                },
            )
        } else if let Some(name) = cited.test(TestResult::Failed) {
            (Missing, format!("the cited test `{name}` failed"))
        } else if let Some(check) = measuring {
            (Measured, check.account.clone())
        } else if let Some(check) = checked.as_ref().filter(|check| check.lacks_evidence) {
            let is_attestable =
                cited.passing_command || !cited.places.is_empty() || !cited.tests.is_empty();
            (
                if is_attestable { Attested } else { Missing },
                check.account.clone(),
            )
        } else if let Some(test) = cited.telling.first() {
            (
                Measured,
                format!("`{}` passed in the JUnit report", headline(&test.name, 200)),
            )
        } else if let Some(name) = cited.test(TestResult::Passed) {
            (
                Attested,
                format!("`{name}` passes, and is unchanged since it passed before the work"),
            )
        } else if let Some(name) = cited.test(TestResult::Skipped).or(cited.marked_skipped) {
            (Missing, format!("the cited test `{name}` was skipped"))
        } else if cited.passing_command || !cited.places.is_empty() {
            (Attested, words)
        } else {
            (
                Missing,
                format!("it is ticked, but cites nothing in backticks that exists: {words}"),
            )
        };

    let is_attestable =
        cited.passing_command || !cited.places.is_empty() || !cited.telling.is_empty();
    let by_test = finding.state == Measured && measuring.is_none();
    finding.citations = cited.places;
    let Some(pinning) = pinning else {
        return finding;
    };

    if let Some(pin) = checked.and_then(|check| check.pin) {
        finding.take_pin(pin, is_attestable && !facts.is_strict);
    }
    if let Some(test) = cited
        .new_test
        .filter(|_| by_test && finding.state == Measured)
    {
        match pinning.of(&Probe::Test(test.test_name())) {
            Some(pin) => {
                finding.take_pin(pin, !facts.is_strict);
                finding.require_a_catch();
            }
            None => finding.untried_test = Some(test.test_name()),
        }
    }
    finding
}

/// Whether the base has the cited test as it is now. If it cannot be made out, its file decides.
fn is_unchanged(place: &Citation, reference: &Reference, facts: &Claims) -> bool {
    let Some(((now, _), (before, _))) = facts
        .tree
        .read(&place.path)
        .zip(facts.base.read(&place.path))
    else {
        return false;
    };

    let name = reference.leaf().unwrap_or_default();
    match test_named(&place.path, &now, name) {
        Some(test) => Some(test) == test_named(&place.path, &before, name),
        None => now == before,
    }
}

/// Some reports leave a skipped test out, and many projects write none, so the source is asked too.
fn never_runs(cited: &Citation, facts: &Claims, commands: &[CommandRun]) -> bool {
    let runs_ignored = commands.iter().any(|run| run.command.contains("ignored"));
    !runs_ignored
        && facts
            .tree
            .read(&cited.path)
            .is_some_and(|(code, _)| is_marked_skipped(&cited.path, &code, cited.line))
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
mod tests;
