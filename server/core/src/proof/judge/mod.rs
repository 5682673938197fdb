//! Gives each criterion its state, from the judge's claim and from what Diablo measured.

use diablo_base::evidence::{
    Acceptance, CheckRun, Citation, CommandRun, CriterionState, Finding, Pinning, Probe, TestCase,
    TestResult,
};
use diablo_base::text::{headline, squeeze};
use diablo_ecosystems::test_changes::{is_marked_skipped, test_named};

use super::citation::{Reference, Tree, evidence, says_missing, spans};
use crate::Criterion;
use crate::documents::verdict::Claim;

pub struct Facts<'a> {
    pub tree: &'a dyn Tree,
    /// Prefixes that stand for the tree's root in a cited path.
    pub roots: &'a [String],
    pub commands: &'a [CommandRun],
    pub tests: &'a [TestCase],
    pub base: &'a dyn Tree,
    /// The tests in the base's reports, if they are known.
    pub base_tests: Option<&'a [TestCase]>,
    /// None when wrong versions are switched off.
    pub pinning: Option<&'a Pinning>,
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
    fn in_words(words: &str, facts: &Facts<'a>) -> Self {
        let mut cited = Self::default();
        for span in spans(words) {
            let command = facts
                .commands
                .iter()
                .find(|run| squeeze(&run.command) == squeeze(span));
            if let Some(run) = command {
                cited.passing_command |= run.holds();
            } else if let Some(reference) = Reference::parse(span, facts.roots, facts.tree) {
                cited.add(&reference, facts);
            }
        }
        cited
    }

    fn add(&mut self, reference: &Reference, facts: &Facts<'a>) {
        let place = reference.locate(facts.tree);
        if place
            .as_ref()
            .is_some_and(|place| reference.name.is_some() && never_runs(place, facts))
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
pub fn judge(
    criterion: &Criterion,
    claim: &Claim,
    check: Option<&CheckRun>,
    acceptance: Option<&Acceptance>,
    facts: &Facts,
) -> Finding {
    use CriterionState::{Accepted, Attested, Measured, Missing};
    let words = evidence(&claim.words, &criterion.text);
    let mut cited = Cited::in_words(&words, facts);
    let words = headline(&words, 600);
    let failed_check = check.filter(|check| !check.run.holds());
    let acceptance =
        acceptance.filter(|acceptance| acceptance.fingerprint == criterion.fingerprint());

    let (state, evidence) = if let Some(check) = failed_check {
        (Missing, format!("its check {}", check.headline()))
    } else if let Some(acceptance) = acceptance {
        cited.places.clear();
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
    } else if let Some(name) = cited.test(TestResult::Failed) {
        (Missing, format!("the cited test `{name}` failed"))
    } else if let Some(check) = check.filter(|check| check.measures()) {
        (Measured, check.headline())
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
    let by_test = state == Measured && !check.is_some_and(CheckRun::measures);
    let mut finding = Finding {
        id: criterion.id,
        fingerprint: criterion.fingerprint(),
        state,
        evidence,
        citations: cited.places,
        failed_before: check.and_then(|check| check.failed_before),
        check_failed: failed_check.is_some(),
        pinned: None,
        untried_test: None,
    };

    let Some(pinning) = facts.pinning else {
        return finding;
    };
    let of_check = check.and_then(|check| pinning.of(&Probe::Command(check.run.command.clone())));
    if let Some(pin) = of_check {
        finding.take_pin(pin, facts.is_strict, is_attestable);
    }
    if let Some(test) = cited
        .new_test
        .filter(|_| by_test && finding.state == Measured)
    {
        match pinning.of(&Probe::Test(test.test_name())) {
            Some(pin) => finding.take_pin(pin, facts.is_strict, true),
            None => finding.untried_test = Some(test.test_name()),
        }
    }
    finding
}

/// Whether the base has the cited test as it is now. If it cannot be made out, its file decides.
fn is_unchanged(place: &Citation, reference: &Reference, facts: &Facts) -> bool {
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
fn never_runs(cited: &Citation, facts: &Facts) -> bool {
    let runs_ignored = facts
        .commands
        .iter()
        .any(|run| run.command.contains("ignored"));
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
