//! The steps that the proof engine takes for a run.

use diablo_base::error::At;
use diablo_base::evidence::{Counterexample, TestCase};
use diablo_base::id::{CommitId, StepId};
use diablo_core::history::event::StepOutcome;
use diablo_core::history::state::{Rewriting, State};
use diablo_host::files;
use diablo_proof::{Allowed, Evidence, Found, Lab, Occasion, Subject, Work};

use crate::context::Context;
use crate::{Criterion, Error, Issue, Paths, Result};

const TESTS_FILE: &str = "junit-tests.json";

pub(crate) fn stated(criteria: &[Criterion]) -> Vec<diablo_proof::Criterion> {
    let stated = criteria.iter().map(|criterion| diablo_proof::Criterion {
        id: criterion.id,
        text: criterion.text.clone(),
        fingerprint: criterion.fingerprint(),
    });
    stated.collect()
}

pub(crate) fn allowed(state: &State, issue: &Issue) -> Allowed {
    Allowed {
        listed: state
            .plan
            .parsed()
            .target_files()
            .map(String::from)
            .collect(),
        patterns: state.runs.allowed_changes.clone(),
        prose: issue.prose(),
        by_a_person: state.plan.is_approved(),
    }
}

pub(crate) fn binding(cases: &[Counterexample]) -> Vec<Counterexample> {
    cases
        .iter()
        .filter(|case| case.is_binding())
        .cloned()
        .collect()
}

/// The work so far.
pub(super) fn subject(context: &Context, state: &State, issue: &Issue, base: CommitId) -> Subject {
    let criteria = state.judged_criteria(issue);
    let work = Work {
        worktree: context.paths.worktree().to_owned(),
        may_be_rewritten: matches!(state.attempt.rewrite, Rewriting::Allowed)
            && !state.runs.verify_only(),
    };
    Subject {
        base,
        head: state.work.head.clone(),
        occasion: match state.stage() {
            Some(_) => Occasion::Stage(work),
            None => Occasion::Finished(work),
        },
        criteria: stated(&criteria),
        checks: state.checks_for(&criteria),
        counterexamples: binding(&state.evidence.counterexamples),
        allowed: allowed(state, issue),
        has_no_wrong_versions: !context.config.verify.mutation.is_on(),
        forbids_survivors: false,
    }
}

/// What the log holds. A run has measured the base before it asks, if there are commands.
pub(super) fn evidence(state: &State) -> Evidence {
    let held = state.attempt.held.iter().flat_map(|held| &held.proof);
    let findings = held.flat_map(|proof| &proof.criteria);
    Evidence {
        baseline: Some(state.evidence.baseline.clone().unwrap_or_default()),
        measurement: state.evidence.measurement.clone(),
        checks: state.evidence.checks.clone(),
        pinning: state.pinning().cloned(),
        cited_tests: findings
            .filter_map(|one| Some((one.id, one.untried_test.clone()?)))
            .collect(),
        ..Evidence::default()
    }
}

pub(super) async fn take_step(
    context: &Context,
    state: &State,
    lab: &Lab,
    subject: &Subject,
) -> Result<StepOutcome> {
    let evidence = evidence(state);
    let out_of_step = || Error::failed("the log and the proof differ on what is left to measure");
    let step = diablo_proof::next_step(subject, &evidence).ok_or_else(out_of_step)?;

    match diablo_proof::perform(lab, subject, &evidence, step).await? {
        Found::Commands(mut measurement, tests) => {
            if let Some(tests) = tests {
                files::replace(
                    &context.step.file(TESTS_FILE)?,
                    serde_json::json!(tests).to_string(),
                )?;
                measurement.junit_step = Some(context.step.id());
            }
            Ok(StepOutcome::Measured(measurement))
        }
        Found::Checks(mut checks) => {
            if !checks.passed() {
                let evidence = Evidence {
                    checks: Some(checks.clone()),
                    pinning: None,
                    ..evidence
                };
                checks.findings = diablo_proof::verdict(subject, &evidence, None).criteria;
                checks.findings.retain(|finding| finding.check_failed);
            }
            Ok(StepOutcome::Checked(checks))
        }
        Found::WrongVersions(pinning) => Ok(StepOutcome::Pinned(pinning)),
        Found::Base(_) | Found::Survey(_) => Err(out_of_step()),
    }
}

/// The tests that a step kept for the judge.
pub(super) fn kept_tests(paths: &Paths, step: Option<StepId>) -> Result<Vec<TestCase>> {
    let Some(path) = step.map(|step| paths.step(step).join(TESTS_FILE)) else {
        return Ok(Vec::new());
    };
    std::fs::read(&path)
        .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
        .at(&path)
}
