//! Has the guards look over what a step did, however it ended.

use diablo_base::evidence::Snapshot;
use diablo_core::documents::verdict::blocked;
use diablo_core::history::event::{Step, StepKind, StepOutcome};
use diablo_core::history::next::Goal;

use super::session::Session;
use super::stop::Performed;
use crate::guards::{Guards, undone};

/// Only the Worker changes the tree, and nobody the frozen plan.
pub(super) async fn review(
    session: &Session,
    guards: &Guards,
    goal: Goal,
    step: &Step,
    performed: Performed,
) -> Performed {
    if step.role.is_none() && performed.is_ok() {
        return performed;
    }

    let frozen = session
        .state()
        .plan
        .frozen
        .as_ref()
        .filter(|_| goal.is_build() && step.role.is_some());
    let reviewed = async {
        let plan_patch = frozen.map_or(Ok(None), |plan| guards.restore_plan(&plan.text))?;
        match &step.snapshot {
            Some(snapshot) => review_reader(session, guards, step, snapshot, plan_patch).await,
            None => review_worker(session, guards, performed.as_ref().ok(), plan_patch).await,
        }
    };

    // If the step itself failed, that is the cause to give, whatever became of tidying up.
    match (reviewed.await, performed) {
        (_, Err(stop)) | (Err(stop), _) => Err(stop),
        (Ok(replaced), Ok(outcome)) => Ok(replaced.unwrap_or(outcome)),
    }
}

/// The commit step guards a Worker's tree. This covers the ends after which no commit follows.
async fn review_worker(
    session: &Session,
    guards: &Guards,
    outcome: Option<&StepOutcome>,
    plan_patch: Option<String>,
) -> Performed<Option<StepOutcome>> {
    let Some(StepOutcome::Worked { reply, .. }) = outcome else {
        return Ok(None);
    };

    if blocked(reply).is_some() {
        // What changes from here on may be a person's doing.
        if let Some(feedback) = guards.inspect_work(session.state()).await?.feedback {
            session.context.step.warn(feedback);
        }
        return Ok(None);
    }

    let Some(patch) = plan_patch else {
        return Ok(None);
    };
    let mut feedback = vec![undone(&[session.context.paths.artifact("plan")], &patch)];
    feedback.extend(guards.inspect_work(session.state()).await?.feedback);
    Ok(Some(StepOutcome::Rejected {
        feedback: feedback.join("\n"),
    }))
}

/// Undoes the changes of a step that may only read. They void a judge's verdict.
async fn review_reader(
    session: &Session,
    guards: &Guards,
    step: &Step,
    snapshot: &Snapshot,
    plan_patch: Option<String>,
) -> Performed<Option<StepOutcome>> {
    // A judge that runs the project's commands leaves what they leave.
    let evidence = &session.state().evidence;
    let of_commands = evidence
        .measurement
        .iter()
        .flat_map(|found| &found.surroundings.leftovers);
    let of_checks = evidence
        .checks
        .iter()
        .flat_map(|found| &found.surroundings.leftovers);
    let harmless: Vec<_> = of_commands.chain(of_checks).cloned().collect();

    let patch = guards.undo_since(snapshot, &harmless).await?.or(plan_patch);
    let Some((patch, role)) = patch.zip(step.role) else {
        return Ok(None);
    };
    if matches!(step.kind, StepKind::Verify | StepKind::Final) {
        return Ok(Some(StepOutcome::Void { patch }));
    }

    session.context.step.warn(format!(
        "The {role} changed files. That was undone, and saved as {patch}"
    ));
    Ok(None)
}
