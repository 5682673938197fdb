//! The steps that judge: a stage's Verifier, and final verification.

use std::collections::BTreeMap;

use diablo_base::evidence::{Author, CommandRun, Probe, Proof};
use diablo_base::text::bounded;
use diablo_core::documents::remarks;
use diablo_core::documents::verdict::{Claim, Verdict, checklist, verdict};
use diablo_core::history::event::{Judgement, StepKind, StepOutcome};
use diablo_core::prompts::Document;
use diablo_ecosystems::wrong_versions::shared_literals;
use diablo_proof::baseline;
use diablo_proof::change::Change;
use diablo_proof::verdict::{Claims, CommitTree, changed_behaviour};
use serde_json::{Value, json};

use super::stop::Performed;
use super::turn::{Answer, Continuity, Request, Turn};
use super::worker::MAX_NOTE;
use super::{proving, reading};
use crate::guards::instructions::Instructions;
use crate::store::forks::Forks;
use crate::store::sources::Sources;
use crate::{CriterionId, Result, Tier};

const MAX_FAULTS: usize = 32_000;
const MOST_HINTS: usize = 15;

pub(super) async fn judge(mut turn: Turn<'_>) -> Performed {
    let (state, is_final) = (turn.state(), turn.step.kind == StepKind::Final);
    let criteria = if is_final {
        state.judged_criteria(&turn.material.issue)
    } else {
        Vec::new()
    };
    let ids: Vec<_> = criteria.iter().map(|criterion| criterion.id).collect();
    let accepted = criteria.iter().filter(|criterion| {
        let acceptance = state.evidence.accepted.get(&criterion.id);
        acceptance.is_some_and(|acceptance| acceptance.fingerprint == criterion.fingerprint())
    });

    let mut fields = evidence(&turn, is_final).await?;
    fields["part"] = json!(turn.step.part());
    fields["accepted"] = json!(CriterionId::list(accepted.map(|criterion| criterion.id)));
    fields["ids"] = json!(CriterionId::list(ids.iter().copied()));
    let template = if is_final { "final" } else { "verifier" };
    let answer = ask_uninstructed(&mut turn, template, fields).await?;

    let read = || {
        if !answer.whole {
            return Err("The reply was cut off before it ended.".to_owned());
        }

        // A judge who could measure nothing owes no checklist.
        match (
            verdict(&answer.text)?,
            is_final.then(|| checklist(&answer.text, &ids)),
        ) {
            (Verdict::FailEnvironment, Some(Err(_))) => Ok((Verdict::FailEnvironment, None)),
            (ruling, claims) => Ok((ruling, claims.transpose()?)),
        }
    };
    let reply = bounded(&answer.text, MAX_NOTE);
    Ok(match read() {
        Ok((ruling, claims)) => {
            let proof = claims
                .map(|claims| weigh(&turn, &claims, &remarks::changes(&answer.text)))
                .transpose()?;
            StepOutcome::Judged(Judgement {
                verdict: ruling,
                reply,
                proof,
            })
        }
        Err(complaint) => StepOutcome::Unreadable {
            complaint,
            reply: bounded(&reply, 6000),
        },
    })
}

/// Asks with the rules and the agents' settings as the base has them.
async fn ask_uninstructed(
    turn: &mut Turn<'_>,
    template: &'static str,
    mut fields: Value,
) -> Performed<Answer> {
    let (context, worktree) = (turn.context().clone(), turn.worktree);
    let instructions = Instructions {
        context: &context,
        worktree,
    };
    let base = worktree
        .reader
        .base_under(turn.state(), &turn.state().work.head);

    let answer = async {
        let set_aside = instructions.use_those_of(&base).await?;
        let is_changed = !set_aside.is_empty();
        fields["set_aside"] = json!(set_aside);

        if is_changed {
            turn.dismiss_waiting_agents().await;
        }
        let answer = turn
            .ask(Request {
                template,
                fields,
                continuity: Continuity::Fresh,
            })
            .await;
        if is_changed {
            turn.dismiss_waiting_agents().await;
        }
        answer
    };
    let answer = answer.await;

    let put_back = instructions.put_back();
    answer.and_then(|answer| Ok(put_back.map(|()| answer)?))
}

/// Sets the judge's claims against the tree and the measurements.
fn weigh(
    turn: &Turn,
    checklist: &BTreeMap<CriterionId, Claim>,
    ties: &[(String, CriterionId)],
) -> Result<Proof> {
    let (state, context, reader) = (turn.state(), turn.context(), &turn.worktree.reader);
    let (project, folder) = (&context.project, turn.worktree.folder());
    let base = reader.base_under(state, &state.work.head);
    let (subject, evidence) = (
        proving::subject(context, state, &turn.material.issue, base),
        proving::evidence(state),
    );

    let roots = [
        folder.display().to_string(),
        project.display(folder),
        project.root().display().to_string(),
    ];
    let statements = &Sources(project).own_paths(&context.id);
    let [base, tree] = [&subject.base, &subject.head].map(|commit| CommitTree {
        reader,
        commit,
        statements,
    });
    let baseline = state.evidence.baseline.as_ref();
    let base_tests = baseline.and_then(|base| baseline::tests(&context.for_proof(), &base.key));
    let of_the_judge = checklist.iter().map(|(id, Claim { ticked, words })| {
        (
            *id,
            diablo_proof::verdict::Claim {
                ticked: *ticked,
                words,
            },
        )
    });
    let junit_step = evidence
        .measurement
        .as_ref()
        .and_then(|found| found.junit_step);

    let claims = Claims {
        of_the_judge: of_the_judge.collect(),
        accepted: &state.evidence.accepted,
        tree: &tree,
        roots: &roots.map(|root| root + "/"),
        tests: &proving::kept_tests(&context.paths, junit_step)?,
        base: &base,
        base_tests: base_tests.as_deref(),
        ties,
        is_strict: state.runs.tier() == Some(Tier::Strict),
    };
    let verdict = diablo_proof::verdict(&subject, &evidence, Some(&claims));
    Ok(Proof {
        commit: subject.head.clone(),
        criteria: verdict.criteria,
        changed_behaviour: verdict.changed_behaviour,
    })
}

/// What a judge is shown, so that it need not spend calls on finding it.
async fn evidence(turn: &Turn<'_>, is_final: bool) -> Result<Value> {
    let state = turn.state();
    let (head, base) = (
        &state.work.head,
        turn.worktree.reader.base_under(state, &state.work.head),
    );
    let since = if is_final || state.attempt.since.is_empty() {
        &base
    } else {
        &state.attempt.since
    };

    let diff = reading::changes(&turn.worktree.reader, since, head, reading::DIFF_BYTES)?;

    let measurement = state.evidence.measurement.clone().unwrap_or_default();
    let passed = measurement
        .commands
        .iter()
        .filter(|run| run.passed())
        .map(CommandRun::briefly);
    let mut results: Vec<_> = passed.chain(measurement.faults()).collect();
    if let Some(checks) = state.evidence.checks.as_ref().filter(|_| is_final) {
        let held = checks.runs.iter().filter(|check| check.run.holds());
        results.extend(held.map(|check| {
            let pin = state
                .pinning()
                .and_then(|found| found.of(&Probe::Command(check.run.command.clone())));
            let noticed = match pin.and_then(|pin| pin.pinned) {
                Some(true) => " It fails on a wrong version of the change.",
                Some(false) => " It noticed no wrong version of the change.",
                None => "",
            };
            format!("The check of {}: {}.{noticed}", check.id, check.headline())
        }));

        let faults = bounded(&checks.faults().collect::<Vec<_>>().join("\n"), MAX_FAULTS);
        results.extend((!faults.is_empty()).then_some(faults));
    }

    let change = Change::read(&turn.context().for_proof(), since, head, &[]).await?;
    let mut shared = shared_literals(&change.product, &change.tests);
    shared.retain(|(literal, _)| {
        let first = literal.split(['`', '"', ' ']).find(|word| !word.is_empty());
        let mut files = turn.material.brief.issue.iter();
        !first.is_some_and(|word| files.any(|file| file.text.contains(word)))
    });
    let shared = shared.iter().take(MOST_HINTS);
    let shared: Vec<_> = shared
        .map(|(literal, place)| format!("`{literal}` at {place}"))
        .collect();
    let survivors = state
        .pinning()
        .into_iter()
        .flat_map(|found| &found.survivors);
    let survivors: Vec<_> = survivors
        .take(MOST_HINTS)
        .map(ToString::to_string)
        .collect();

    let stages = state
        .plan
        .frozen
        .iter()
        .flat_map(|plan| &plan.stages)
        .zip(1_u32..);
    let findings = stages.filter(|_| is_final).filter_map(|(stage, number)| {
        let said = state
            .stages
            .findings
            .get(&stage.key)?
            .trim_end_matches("VERDICT: PASS")
            .trim();
        (!said.is_empty()).then(|| Document::new(number.to_string(), &bounded(said, 1500)))
    });
    let replaced = state
        .evidence
        .workers_checks
        .iter()
        .filter(|check| check.is_replacement());

    let subject = proving::subject(turn.context(), state, &turn.material.issue, base.clone());
    let mut changed = changed_behaviour(&subject, &proving::evidence(state), &[]);
    changed.retain(|one| !one.allowed && !one.failed_before);
    let keeps = subject
        .checks
        .iter()
        .filter(|check| check.author == Author::Keeper);

    let unusable = &state.steps.unusable;
    let earlier = unusable
        .unreadable
        .last()
        .filter(|_| unusable.void.is_empty());
    Ok(json!({
        "handoff": state.attempt.handoff,
        "results": results,
    "findings": findings.collect::<Vec<_>>(),
    "replaced_checks": replaced.map(ToString::to_string).collect::<Vec<_>>(),
        "changed_tests": measurement.changed_tests,
    "changed_behaviour": changed.iter().map(|one| &one.test).collect::<Vec<_>>(),
    "keeps": CriterionId::list(keeps.map(|check| check.id)),
        "survivors": survivors,
        "shared_literals": shared,
        "range": format!("{since}..{head}"),
        "diff": diff.trim_end(),
        "complaint": unusable.complaint(),
        "earlier_reply": earlier.map(|earlier| &earlier.reply),
        "voided": !unusable.void.is_empty(),
    }))
}
