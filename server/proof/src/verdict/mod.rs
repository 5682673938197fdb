//! What the evidence adds up to.

mod citation;
mod claims;
mod rule;
#[cfg(test)]
mod tests;
mod tree;

use diablo_base::evidence::{Author, CriterionState, Finding, Pinning, Probe, Weakening};

use crate::evidence::{Evidence, Fault, FaultKind};
use crate::subject::{Criterion, Subject};
pub use claims::{Claim, Claims};
use rule::Checked;
pub use tree::CommitTree;

#[derive(Debug, Clone)]
pub struct Verdict {
    /// In the subject's order.
    pub criteria: Vec<Finding>,
    pub faults: Vec<Fault>,
}

impl Verdict {
    pub fn is_proven(&self) -> bool {
        self.faults.is_empty()
            && self
                .criteria
                .iter()
                .all(|one| one.state != CriterionState::Missing)
    }
}

/// With no claims, a criterion that has no check stays open.
pub fn verdict(subject: &Subject, evidence: &Evidence, claims: Option<&Claims>) -> Verdict {
    let pinning = evidence.all_pinning();
    let criteria = subject.criteria.iter().map(|criterion| {
        let checked = checked(subject, evidence, &pinning, criterion);
        let mut finding = Finding::open(criterion.id, &criterion.fingerprint);
        if let Some(Checked { check, .. }) = checked {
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
                &pinning,
            ),
            (None, Some(checked)) => by_check_alone(finding, checked),
            (None, None) => finding,
        }
    });
    Verdict {
        criteria: criteria.collect(),
        faults: faults(subject, evidence),
    }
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
    let has_inline_tests = evidence
        .survey
        .as_ref()
        .is_some_and(|survey| survey.has_inline_tests);
    Some(Checked {
        check,
        pin,
        measures: rule::measures(author, check, pin, has_inline_tests),
        account: rule::account(author, check, pin),
    })
}

fn by_check_alone(
    mut finding: Finding,
    Checked {
        check,
        pin,
        measures,
        account,
    }: Checked,
) -> Finding {
    finding.state = if measures {
        CriterionState::Measured
    } else {
        CriterionState::Missing
    };
    finding.evidence = if check.run.holds() {
        account
    } else {
        check.run.describe()
    };
    pin.inspect(|pin| finding.take_pin(pin, false));
    finding
}

fn faults(subject: &Subject, evidence: &Evidence) -> Vec<Fault> {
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

    let of_commands = evidence
        .measurement
        .iter()
        .map(|one| (&one.weakening, &one.surroundings));
    let of_checks = evidence
        .checks
        .iter()
        .map(|one| (&one.weakening, &one.surroundings));
    for (Weakening { files, failures }, surroundings) in of_commands.chain(of_checks) {
        for run in failures {
            let (files, run) = (files.join(", "), run.describe());
            add(
                FaultKind::WeakenedTest,
                format!("The branch changes {files}. With the base's version, {run}"),
            );
        }
        surroundings
            .rewrite
            .iter()
            .for_each(|rewrite| add(FaultKind::RewrittenFiles, rewrite.fault()));
    }

    if let Some(survey) = &evidence.survey {
        survey
            .faults
            .iter()
            .for_each(|fault| add(fault.kind, fault.text.clone()));
        if let Some(words) = untested(subject, evidence).filter(|_| survey.has_code) {
            add(FaultKind::Untested, words.into());
        }
    }
    found
}

/// Why nothing would notice a mistake in the changed code, if that is so.
fn untested(subject: &Subject, evidence: &Evidence) -> Option<&'static str> {
    let has_commands = !evidence.commands().is_empty();
    let pins = evidence
        .pinning_of_commands
        .as_ref()
        .map_or(&[][..], |found| &found.pins);
    let all_missed = !pins.is_empty() && pins.iter().all(|pin| pin.pinned == Some(false));

    if !has_commands && subject.checks.is_empty() {
        Some("Source changed, and there is no test command. Give --check, or set verify.commands.")
    } else {
        (all_missed || (!has_commands && evidence.checks_leave_the_code()))
            .then_some("Source changed, and no test noticed any wrong version of it.")
    }
}
