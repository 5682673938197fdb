//! The one rule for changed behaviour: a person allows it, or a judge ties it to a criterion.

use diablo_base::evidence::ChangedBehaviour;
use diablo_base::id::CriterionId;
use diablo_ecosystems::output::own_name;

use crate::evidence::Evidence;
use crate::subject::Subject;

/// `ties` are a judge's lines: a test or its file, and a criterion.
pub fn changed_behaviour(
    subject: &Subject,
    evidence: &Evidence,
    ties: &[(String, CriterionId)],
) -> Vec<ChangedBehaviour> {
    let of_commands = evidence
        .measurement
        .iter()
        .flat_map(|found| &found.changed_behaviour);
    let of_checks = evidence
        .checks
        .iter()
        .flat_map(|found| &found.changed_behaviour);

    let mut all: Vec<ChangedBehaviour> = Vec::new();
    for found in of_commands.chain(of_checks) {
        let names_it =
            |name: &str| [&found.test, &found.file, own_name(&found.test)].contains(&name);
        let is_known = |id: &CriterionId| subject.criteria.iter().any(|one| one.id == *id);
        let tie = ties
            .iter()
            .find(|(name, id)| names_it(name) && is_known(id));

        // To name a failing test is to ask that it pass.
        let is_in_prose =
            !found.failed_before && subject.allowed.is_in_prose(&found.test, &found.file);
        if all.iter().all(|known| known.test != found.test) {
            all.push(ChangedBehaviour {
                allowed: is_in_prose || subject.allowed.lets_change(&found.test, &found.file),
                criterion: tie.map(|(_, id)| *id).filter(|_| !found.failed_before),
                ..found.clone()
            });
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::Allowed;
    use crate::verdict::tests::with_check;

    const TEST: &str = "tests/test_money.py::test_cents[eur]";

    fn is_explained(
        allowed: Allowed,
        tie: Option<(&str, CriterionId)>,
        failed_before: bool,
    ) -> bool {
        let (mut subject, mut evidence) = with_check(None);
        let (test, file) = (TEST.into(), "tests/test_money.py".into());
        let found = ChangedBehaviour {
            test,
            file,
            failed_before,
            ..ChangedBehaviour::default()
        };
        (
            subject.allowed,
            evidence.checks.as_mut().unwrap().changed_behaviour,
        ) = (allowed, vec![found]);

        let ties = Vec::from_iter(tie.map(|(name, id)| (name.to_owned(), id)));
        changed_behaviour(&subject, &evidence, &ties)[0].is_explained()
    }

    #[test]
    fn only_a_person_allows_a_change() {
        let plan = |by_a_person| Allowed {
            listed: vec!["tests/".into()],
            by_a_person,
            ..Allowed::default()
        };
        let flag = |pattern: &str| Allowed {
            patterns: vec![pattern.into()],
            ..Allowed::default()
        };
        let prose = |words: &str| Allowed {
            prose: words.into(),
            ..Allowed::default()
        };

        for (allowed, if_it_passed, if_it_failed) in [
            (plan(true), true, true),
            (plan(false), false, false),
            (flag("tests/*.py"), true, true),
            (flag("test_cents"), true, true),
            (flag("tests/test_money.py::test_c*"), true, true),
            (flag("test_cent"), false, false),
            (prose("Update `test_cents`."), true, false),
            (prose("So test_money.py changes."), true, false),
            (prose("Money is in cents. Add test_cents_up."), false, false),
        ] {
            let found = [false, true].map(|failed| is_explained(allowed.clone(), None, failed));
            assert_eq!(found, [if_it_passed, if_it_failed], "{allowed:?}");
        }
    }

    #[test]
    fn a_judge_ties_only_a_test_that_passed_to_a_criterion_that_exists() {
        let first = CriterionId::FIRST;
        for (tie, failed_before, expected) in [
            ((TEST, first), false, true),
            (("test_cents", first), false, true),
            (("test_other", first), false, false),
            ((TEST, first.next()), false, false),
            ((TEST, first), true, false),
        ] {
            assert_eq!(
                is_explained(Allowed::default(), Some(tie), failed_before),
                expected,
                "{tie:?}"
            );
        }
    }
}
