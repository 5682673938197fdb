//! What a judge is shown, so that it need not spend calls on finding it.

use diablo_base::evidence::{Author, CaseState, CommandRun, Counterexample, Probe};
use diablo_base::id::CommitId;
use diablo_base::text::bounded;
use diablo_core::prompts::Document;
use diablo_ecosystems::wrong_versions::shared_literals;
use diablo_proof::change::Change;
use diablo_proof::verdict::changed_behaviour;
use diablo_proof::{Context, Evidence, Occasion, Subject};
use serde_json::{Value, json};

use super::diff;
use crate::{CriterionId, Result};

const MAX_FAULTS: usize = 32_000;
const MOST_HINTS: usize = 15;
/// Opening a file costs a whole request, so a text of up to this size is in the prompt.
const SHORT_ARTIFACT: u64 = 1500;

pub(crate) struct Exhibits<'a> {
    pub context: &'a Context,
    pub subject: &'a Subject,
    pub evidence: &'a Evidence,
    /// Where the work to judge begins.
    pub since: &'a CommitId,
    pub issue: &'a [Document],
    pub cases: &'a [Counterexample],
}

impl Exhibits<'_> {
    /// The fields of the judges' prompts.
    pub async fn fields(&self) -> Result<Value> {
        let Self {
            context,
            subject,
            evidence,
            since,
            cases,
            ..
        } = self;
        let diff = diff::changes(
            &context.repository.reader()?,
            since,
            &subject.head,
            diff::DIFF_BYTES,
        )?;
        let survivors = evidence.pinning.iter().flat_map(|found| &found.survivors);
        let mut changed = changed_behaviour(subject, evidence, &[]);
        changed.retain(|one| !one.allowed && !one.failed_before);
        let keeps = subject
            .checks
            .iter()
            .filter(|check| check.author == Author::Keeper);

        let disputed = cases.iter().filter(|case| case.dispute.is_some());
        let disputed = disputed.map(
            |case| json!({"number": case.number, "text": case.describe(), "dispute": case.dispute}),
        );
        let settled = cases
            .iter()
            .filter(|case| matches!(case.state, CaseState::Fixed | CaseState::Dropped));
        // What one printed when it last failed would read as if it still did.
        let settled = settled.map(|case| Counterexample {
            output: String::new(),
            ..case.clone()
        });
        let settled = settled.map(|case| bounded(&case.describe(), 1200));

        Ok(json!({
            "ids": CriterionId::list(subject.criteria.iter().map(|criterion| criterion.id)),
            "results": self.results(),
            "artifacts": self.artifacts(),
            "changed_tests": evidence.measurement.as_ref().map(|found| &found.changed_tests),
            "changed_behaviour": changed.iter().map(|one| &one.test).collect::<Vec<_>>(),
            "keeps": CriterionId::list(keeps.map(|check| check.id)),
            "survivors": survivors.take(MOST_HINTS).map(ToString::to_string).collect::<Vec<_>>(),
            "shared_literals": self.shared_literals().await?,
            "disputed": disputed.collect::<Vec<_>>(),
            "settled_cases": settled.collect::<Vec<_>>(),
            "range": format!("{}..{}", since.short(), subject.head.short()),
            "diff": diff.trim_end(),
        }))
    }

    fn artifacts(&self) -> Vec<Document> {
        let checks = self.evidence.checks.iter().flat_map(|checks| &checks.runs);
        let left = checks.flat_map(|check| check.artifacts.iter().map(|file| (check.id, file)));
        left.map(|(id, file)| {
            let is_short = std::fs::metadata(&file.path).is_ok_and(|it| it.len() <= SHORT_ARTIFACT);
            let text = is_short.then(|| std::fs::read_to_string(&file.path).ok());
            Document::new(format!("{id}, {file}"), &text.flatten().unwrap_or_default())
        })
        .collect()
    }

    fn results(&self) -> Vec<String> {
        let Evidence {
            measurement,
            checks,
            pinning,
            ..
        } = self.evidence;
        let passed = self.evidence.commands().iter().filter(|run| run.passed());
        let mut results: Vec<_> = passed.map(CommandRun::briefly).collect();
        results.extend(measurement.iter().flat_map(|found| found.faults()));

        let is_final = !matches!(self.subject.occasion, Occasion::Stage(_));
        let Some(checks) = checks.as_ref().filter(|_| is_final) else {
            return results;
        };
        for check in checks.runs.iter().filter(|check| check.run.holds()) {
            let pin = pinning
                .as_ref()
                .and_then(|found| found.of(&Probe::Command(check.run.command.clone())));
            let noticed = match pin.map(|pin| (pin.pinned, &pin.caught)) {
                Some((_, Some(version))) => {
                    format!(" It fails on a wrong version of the change, {version}.")
                }
                Some((Some(false), _)) => " It noticed no wrong version of the change.".into(),
                _ => String::new(),
            };
            results.push(format!(
                "The check of {}: {}.{noticed}",
                check.id,
                check.headline()
            ));
        }

        let faults = bounded(&checks.faults().collect::<Vec<_>>().join("\n"), MAX_FAULTS);
        results.extend((!faults.is_empty()).then_some(faults));
        results
    }

    /// Those that the issue has too are no sign of anything.
    async fn shared_literals(&self) -> Result<Vec<String>> {
        let change = Change::read(self.context, self.since, &self.subject.head, &[]).await?;
        let mut shared = shared_literals(&change.product, &change.tests);
        shared.retain(|(literal, _)| {
            let first = literal.split(['`', '"', ' ']).find(|word| !word.is_empty());
            !first.is_some_and(|word| self.issue.iter().any(|file| file.text.contains(word)))
        });
        let shared = shared.iter().take(MOST_HINTS);
        Ok(shared
            .map(|(literal, place)| format!("`{literal}` at {place}"))
            .collect())
    }
}
