//! What the evidence adds up to.

mod behaviour;
mod citation;
mod claims;
mod rule;
#[cfg(test)]
mod tests;
mod tree;

use diablo_base::evidence::{
    Author, ChangedBehaviour, CommandRun, CriterionState, Finding, Notice, Pinning, Probe,
};

use crate::evidence::{Evidence, Fault, FaultKind, Survey};
use crate::subject::{Criterion, Subject};

pub use behaviour::changed_behaviour;
pub use claims::{Claim, Claims};
use rule::Checked;
pub use tree::CommitTree;

#[derive(Debug, Clone)]
pub struct Verdict {
    /// In the subject's order.
    pub criteria: Vec<Finding>,
    pub changed_behaviour: Vec<ChangedBehaviour>,
    pub faults: Vec<Fault>,
    /// What a person must look at before the change counts as proven.
    pub doubts: Vec<Fault>,
}

impl Verdict {
    pub fn has_failed(&self) -> bool {
        !self.faults.is_empty()
            || self
                .criteria
                .iter()
                .any(|one| one.state == CriterionState::Missing)
    }

    pub fn is_proven(&self) -> bool {
        !self.has_failed() && self.doubts.is_empty()
    }
}

/// With no claims, a criterion that has no check stays open.
pub fn verdict(subject: &Subject, evidence: &Evidence, claims: Option<&Claims>) -> Verdict {
    let pinning = evidence.pinning.clone().unwrap_or_default();
    let criteria = subject.criteria.iter().map(|criterion| {
        let checked = checked(subject, evidence, &pinning, criterion);
        let mut finding = Finding::open(criterion.id, &criterion.fingerprint);
        if let Some(Checked { check, .. }) = checked {
            finding.artifacts.clone_from(&check.artifacts);
            (finding.failed_before, finding.check_failed) =
                (check.failed_before, !check.run.holds());
        }

        match (claims, checked) {
            (Some(claims), checked) => claims::weigh(
                claims,
                finding,
                criterion,
                checked,
                evidence.commands(),
                Some(&pinning).filter(|_| !subject.has_no_wrong_versions),
            ),
            (None, Some(checked)) => by_check_alone(finding, checked),
            (None, None) => finding,
        }
    });
    let mut verdict = Verdict {
        criteria: criteria.collect(),
        changed_behaviour: changed_behaviour(
            subject,
            evidence,
            claims.map_or(&[], |claims| claims.ties),
        ),
        faults: faults(evidence),
        doubts: Vec::new(),
    };
    if let Some(survey) = &evidence.survey {
        add_what_only_a_branch_needs(&mut verdict, subject, evidence, survey, &pinning);
    }
    verdict
}

fn checked<'a>(
    subject: &Subject,
    evidence: &'a Evidence,
    pinning: &'a Pinning,
    criterion: &Criterion,
) -> Option<Checked<'a>> {
    let check = evidence
        .checks
        .as_ref()?
        .runs
        .iter()
        .find(|check| check.id == criterion.id)?;
    let given = subject.checks.iter().find(|given| given.id == check.id);
    let author = given.map_or(Author::Model, |given| given.author);
    let pin = pinning.of(&Probe::Command(check.run.command.clone()));
    Some(Checked::new(
        author,
        check,
        pin,
        subject.has_no_wrong_versions,
    ))
}

/// With no judge to attest it, a check that could not meet a wrong version leaves its criterion open.
fn by_check_alone(mut finding: Finding, checked: Checked) -> Finding {
    let Checked {
        check,
        pin,
        measures,
        account,
        lacks_evidence,
    } = checked;
    finding.pinned = pin.and_then(|pin| pin.pinned);
    finding.state = match finding.pinned {
        _ if measures => CriterionState::Measured,
        None if lacks_evidence && check.run.skipped.is_empty() => CriterionState::Open,
        _ => CriterionState::Missing,
    };
    finding.evidence = if check.run.holds() {
        account
    } else {
        check.run.describe()
    };
    finding
}

fn faults(evidence: &Evidence) -> Vec<Fault> {
    let mut found = Vec::new();
    let mut add = |kind, text| found.push(Fault { kind, text });
    for run in evidence.commands().iter().filter(|run| !run.passed()) {
        add(FaultKind::FailedCommand, run.describe());
    }
    if evidence
        .checks
        .as_ref()
        .is_some_and(|checks| checks.hidden.contains(&false))
    {
        add(
            FaultKind::HiddenTest,
            "A hidden test failed. Its output is shown only in a terminal.".into(),
        );
    }

    let of_commands = evidence.measurement.iter().map(|one| &one.surroundings);
    let surroundings = of_commands.chain(evidence.checks.iter().map(|one| &one.surroundings));
    for rewrite in surroundings.flat_map(|one| &one.rewrite) {
        add(FaultKind::RewrittenFiles, rewrite.fault());
    }
    found
}

/// In a run, the guards and the judge see to these.
fn add_what_only_a_branch_needs(
    verdict: &mut Verdict,
    subject: &Subject,
    evidence: &Evidence,
    survey: &Survey,
    pinning: &Pinning,
) {
    let Verdict {
        criteria,
        changed_behaviour,
        faults,
        doubts,
    } = verdict;
    let fault = |kind, text| Fault { kind, text };
    faults.extend(survey.faults.clone());
    doubts.extend(survey.doubts.clone());

    for changed in changed_behaviour.iter().filter(|one| !one.is_explained()) {
        match changed.silenced || changed.failed_before {
            true => faults.push(fault(FaultKind::WeakenedTest, changed.fault())),
            false => doubts.push(fault(FaultKind::ChangedBehaviour, changed.fault())),
        }
    }
    for Finding { id, evidence, .. } in criteria
        .iter()
        .filter(|one| one.state == CriterionState::Open)
    {
        let why = if evidence.is_empty() {
            "It has no check"
        } else {
            evidence
        };
        doubts.push(fault(
            FaultKind::OpenCriterion,
            format!("{id} is not measured. {why}."),
        ));
    }

    if subject.forbids_survivors && !pinning.survivors.is_empty() {
        let words = format!(
            "--no-survivors was given, and {} survived.",
            pinning.survivors.len()
        );
        faults.push(fault(FaultKind::Survivor, words));
    } else if subject.forbids_survivors && (pinning.out_of_time || subject.has_no_wrong_versions) {
        let words = "--no-survivors was given, and verify.mutation.budgetMs left lines untried.";
        doubts.push(fault(FaultKind::Unexamined, words.into()));
    }

    if survey.has_code && evidence.commands().is_empty() && subject.checks.is_empty() {
        let words =
            "Source changed, and there is no test command. Give --check, or set verify.commands.";
        faults.push(fault(FaultKind::Untested, words.into()));
    }
    let of_checks = evidence.checks.iter().flat_map(|checks| &checks.runs);
    let mut runs = of_checks.map(|check| &check.run).chain(evidence.commands());
    let was_tested = runs.any(|run| run.tests > Some(0))
        || pinning.files.values().any(|one| *one == Notice::Noticed);
    if !was_tested
        && !survey.has_only_documents
        && evidence.commands().iter().any(|run| run.ran_no_test)
    {
        let words = "No test ran, so nothing shows that the change is sound.";
        doubts.push(fault(FaultKind::Unexamined, words.into()));
    }
    for (path, notice) in pinning
        .files
        .iter()
        .filter(|_| evidence.commands().iter().all(CommandRun::passed))
    {
        match notice {
            Notice::Unnoticed => faults.push(fault(FaultKind::Untested, format!("{path} changed, and no test noticed any wrong version of it."))),
            Notice::OutOfTime => doubts.push(fault(FaultKind::Unexamined, format!("No test had noticed a wrong version of {path} when verify.mutation.budgetMs ran out."))),
            Notice::Noticed | Notice::Untriable => {}
        }
    }
}
