//! Takes the steps of a proof in the lab.

mod aloof;
pub mod baseline;
mod behaviour;
mod bench;
mod checks;
mod commands;
pub mod counterexamples;
pub mod hidden;
mod merged;
mod ownership;
mod persons_test;
mod reach;
mod reaction;
mod reports;
mod search;
mod shared_runs;
mod survey;
mod switchboard;
mod together;
mod trial;
mod uncommitted;
mod wrong_versions;

use diablo_base::Result;
use diablo_base::evidence::{Baseline, CommandRun, Counterexample};

use crate::evidence::{Evidence, Found};
use crate::lab::Lab;
use crate::memory::Memory;
use crate::next::{Step, next_step};
use crate::subject::Subject;

pub async fn perform(
    lab: &Lab,
    subject: &Subject,
    evidence: &Evidence,
    step: Step,
) -> Result<Found> {
    let none = Baseline::default();
    let baseline = evidence.baseline.as_ref().unwrap_or(&none);

    Ok(match step {
        Step::Base => Found::Base(baseline::measure(lab, &subject.base).await?),
        Step::Commands => commands::measure(lab, subject, baseline).await?,
        Step::Checks => {
            let mut found = checks::check(lab, subject, baseline, evidence.commands()).await?;
            found.counterexamples = counterexamples::run_again(lab, subject).await?;
            found.hidden = hidden::run(lab, subject, baseline).await?;
            Found::Checks(found)
        }
        Step::WrongVersions(request) => Found::WrongVersions(
            wrong_versions::pin(lab, subject, baseline, evidence, request).await?,
        ),
        Step::Survey => Found::Survey(survey::take(lab, subject).await?),
        Step::Merged => {
            let mut found = merged::measure(lab, subject, baseline).await?;
            let cases = counterexamples::run_again(lab, subject).await?;
            found
                .commands
                .extend(
                    cases
                        .into_iter()
                        .filter(Counterexample::fails)
                        .map(|case| CommandRun {
                            failure: Some(format!(
                                "fails, which is counter-example {}",
                                case.number
                            )),
                            command: case.command,
                            tail: case.output,
                            ..CommandRun::default()
                        }),
                );
            Found::Commands(found, None)
        }
    })
}

/// Takes every step that is left, for a caller that logs none. `begin` is told of each. What is
/// remembered takes no step.
pub async fn perform_all(
    lab: &Lab,
    subject: &Subject,
    mut evidence: Evidence,
    begin: impl Fn(&Step),
) -> Result<Evidence> {
    let (context, commands) = (&lab.context, subject.commands());
    let memory = Memory::of(
        context,
        &format!("{subject:?} {evidence:?}"),
        &subject.head,
        &commands,
    );
    if let Some(known) = memory.recall() {
        return Ok(known);
    }

    while let Some(step) = next_step(subject, &evidence) {
        begin(&step);
        evidence.add(perform(lab, subject, &evidence, step).await?);
    }
    if evidence.is_lasting() {
        memory.keep(&context.secrets.mask_inside(evidence.clone())?)?;
    }
    Ok(evidence)
}
