//! The steps that judge: a stage's Verifier, and final verification.

use diablo_base::evidence::Proof;
use diablo_base::text::bounded;
use diablo_core::documents::remarks;
use diablo_core::history::event::{Judgement, StepKind, StepOutcome};
use diablo_core::prompts::Document;
use diablo_proof::{Lab, Subject};
use serde_json::{Value, json};

use super::proving;
use super::stop::Performed;
use super::turn::{Answer, Continuity, Request, Turn};
use super::worker::MAX_NOTE;
use crate::guards::instructions::Instructions;
use crate::judge::cases;
use crate::judge::exhibits::Exhibits;
use crate::judge::reply::{self, Checklist, Setting};
use crate::store::forks::Forks;
use crate::store::sources::Sources;
use crate::{CriterionId, Result, Tier};

pub(super) async fn judge(mut turn: Turn<'_>, lab: &Lab) -> Performed {
    let (state, is_final) = (turn.state(), turn.step.kind == StepKind::Final);
    let base = turn.worktree.reader.base_under(state, &state.work.head);
    let subject = proving::subject(turn.context(), state, &turn.material.issue, base);
    let ids: Vec<_> = subject
        .criteria
        .iter()
        .map(|criterion| criterion.id)
        .collect();

    let fields = fields(&turn, lab, &subject, is_final).await?;
    cases::clear(&lab.context.launcher.environment.cases)?;
    let template = if is_final { "final" } else { "verifier" };
    let answer = ask_uninstructed(&mut turn, template, fields).await?;

    let (state, reply) = (turn.state(), bounded(&answer.text, MAX_NOTE));
    let unreadable = |complaint| StepOutcome::Unreadable {
        complaint,
        reply: bounded(&reply, 6000),
    };
    let (verdict, checklist) =
        match reply::read(&answer.text, answer.whole, is_final.then_some(&ids)) {
            Ok(read) => read,
            Err(complaint) => return Ok(unreadable(complaint)),
        };
    let Some(checklist) = checklist else {
        return Ok(StepOutcome::Judged(Judgement {
            verdict,
            reply,
            proof: None,
            counterexamples: Vec::new(),
        }));
    };

    let counterexamples =
        cases::confirm(lab, &subject, &answer.text, &state.evidence.counterexamples).await?;
    if let Some(complaint) =
        cases::complaint(&counterexamples).filter(|_| state.steps.unusable.unreadable.is_empty())
    {
        return Ok(unreadable(complaint));
    }
    let proof = Some(weigh(&turn, lab, &subject, &answer.text, &checklist)?);
    Ok(StepOutcome::Judged(Judgement {
        verdict,
        reply,
        proof,
        counterexamples,
    }))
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

fn weigh(
    turn: &Turn,
    lab: &Lab,
    subject: &Subject,
    reply: &str,
    checklist: &Checklist,
) -> Result<Proof> {
    let (state, context) = (turn.state(), turn.context());
    let (project, folder) = (&context.project, turn.worktree.folder());
    let junit_step = state
        .evidence
        .measurement
        .as_ref()
        .and_then(|found| found.junit_step);

    let setting = Setting {
        roots: vec![
            folder.display().to_string(),
            project.display(folder),
            project.root().display().to_string(),
        ],
        statements: Sources(project).own_paths(&context.id),
        accepted: state.evidence.accepted.clone(),
        tests: proving::kept_tests(&context.paths, junit_step)?,
        is_strict: state.runs.tier() == Some(Tier::Strict),
    };
    let verdict = setting.weigh(
        &lab.context,
        subject,
        &proving::evidence(state),
        reply,
        checklist,
    )?;
    let (issue, mut verdict) = (&turn.material.issue, verdict);
    for finding in &mut verdict.criteria {
        let placed = issue
            .criteria
            .iter()
            .find(|placed| placed.criterion.id == finding.id);
        finding.requirement = placed.and_then(|placed| issue.requirement_of(placed));
    }
    Ok(Proof {
        commit: subject.head.clone(),
        criteria: verdict.criteria,
        changed_behaviour: verdict.changed_behaviour,
    })
}

/// The exhibits, and what only a run knows.
async fn fields(turn: &Turn<'_>, lab: &Lab, subject: &Subject, is_final: bool) -> Result<Value> {
    let state = turn.state();
    let exhibits = Exhibits {
        context: &lab.context,
        subject,
        evidence: &proving::evidence(state),
        since: if is_final || state.attempt.since.is_empty() {
            &subject.base
        } else {
            &state.attempt.since
        },
        issue: &turn.material.brief.issue,
        cases: &state.evidence.counterexamples,
    };

    let accepted = subject.criteria.iter().filter(|criterion| {
        let acceptance = state.evidence.accepted.get(&criterion.id);
        acceptance.is_some_and(|acceptance| acceptance.fingerprint == criterion.fingerprint)
    });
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

    let unusable = &state.steps.unusable;
    let earlier = unusable
        .unreadable
        .last()
        .filter(|_| unusable.void.is_empty());
    let handoffs = [
        &state.attempt.earlier_handoffs[..],
        std::slice::from_ref(&state.attempt.handoff),
    ]
    .concat();
    let caveats: Vec<_> = state.caveats.iter().map(|caveat| &*caveat.text).collect();
    let claims = remarks::without_caveats(&handoffs.join("\n\nA later Worker:\n"), &caveats);

    let mut fields = exhibits.fields().await?;
    for (name, value) in [
        ("part", json!(turn.step.part())),
        (
            "accepted",
            json!(CriterionId::list(accepted.map(|criterion| criterion.id))),
        ),
        ("handoff", json!(bounded(&claims, 8000))),
        ("findings", json!(findings.collect::<Vec<_>>())),
        (
            "replaced_checks",
            json!(replaced.map(ToString::to_string).collect::<Vec<_>>()),
        ),
        ("complaint", json!(unusable.complaint())),
        (
            "earlier_reply",
            json!(earlier.map(|earlier| &earlier.reply)),
        ),
        ("voided", json!(!unusable.void.is_empty())),
    ] {
        fields[name] = value;
    }
    Ok(fields)
}
