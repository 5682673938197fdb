//! The decisions between steps: freezing a plan, opening a gate, and finishing.

use diablo_base::id::CommitId;
use diablo_base::text::bounded;
use diablo_core::history::event::{Event, FrozenPlan, Gate, StepKind};
use diablo_core::history::halt::Reason;
use diablo_core::protected::Protected;
use diablo_host::files;
use diablo_host::git::Git;
use diablo_host::process::crash::crash_point;

use super::session::Session;
use super::stop::Performed;
use crate::context::Context;
use crate::store::issues::Issues;
use crate::{CriterionState, Issue, Plan, Result, SCRATCH};

/// Freezes these exact bytes as the contract for these criteria.
pub(crate) fn freeze(
    session: &mut Session,
    text: &str,
    issue: &Issue,
    approved: bool,
) -> Result<()> {
    let Context {
        project,
        paths,
        secrets,
        ..
    } = &session.context;
    let text = &*secrets.mask(text);
    session.context.mask_file(&paths.plan())?;
    let plan = Plan::of(issue, &project.display(&paths.plan()), text);
    files::replace(&paths.state().join("frozen-plan.md"), text)?;

    session.record(Event::PlanFrozen(FrozenPlan::new(text, issue, approved)))?;

    plan.problems
        .iter()
        .try_for_each(|problem| session.warn(format!("In the plan, {}", problem.message)))
}

/// An automatic plan may not give its own Worker leave to change what judges it.
pub(super) fn freeze_proposal(
    session: &mut Session,
    issue: &Issue,
    protected: &Protected,
) -> Result<()> {
    let text = session.state().plan.proposal().cloned().unwrap_or_default();
    let plan = Plan::parse("plan", &text, &[]);
    let listed: Vec<_> = plan
        .target_files()
        .filter(|path| protected.is_reached_by(path))
        .collect();
    if listed.is_empty() {
        return freeze(session, &text, issue, false);
    }

    let listed = listed.join(", ");
    let reason =
        format!("The plan lists {listed}, which judges the work, so a person must approve it");
    session.record(Event::PlanHeld { reason })
}

/// The gate's id names its commit, so that an answer cannot land on other work.
pub(super) async fn open_gate(session: &mut Session, git: &Git, base: &CommitId) -> Result<()> {
    let state = session.state();
    let (name, since) = match state.stage() {
        Some((number, _)) => (format!("stage-{number}"), &state.attempt.since),
        None => ("final".into(), base),
    };

    let gate = Gate::new(
        format!("{name}@{}", state.work.head.short()),
        state.describe(StepKind::Verify).part(),
        git.diffstat(since, &state.work.head).await?,
        bounded(&state.attempt.judgement, 4000),
    );
    session.record(Event::GateOpen(gate))
}

/// The done gate. The issue is read again, because a person may have changed it meanwhile.
pub(super) fn finish(session: &mut Session, as_judged: &Issue) -> Performed<()> {
    let (
        Context {
            project, id, step, ..
        },
        state,
    ) = (&session.context, session.state());
    let issue = Issues(project).sound_issue(id)?;
    let criteria = issue.contract();
    if state.plan.frozen.is_some() && criteria != state.judged_criteria(as_judged) {
        return Err(Reason::CriteriaChanged.into());
    }

    let commit = state.work.head.clone();
    let proof = state
        .evidence
        .proof
        .as_ref()
        .filter(|proof| proof.commit == commit);
    let proof = proof.filter(|proof| {
        criteria
            .iter()
            .all(|criterion| proof.proves(criterion.id, &criterion.fingerprint()))
    });
    let proof = proof.ok_or(Reason::ProofOutOfDate)?;

    let hollow = proof
        .criteria
        .iter()
        .filter(|one| one.pinned == Some(false) && one.state == CriterionState::Attested);
    for finding in hollow {
        step.warn(format!(
            "{} is only attested: {}",
            finding.id, finding.evidence
        ));
    }

    if let Err(error) = Issues(project).tick(&issue, |criterion| {
        proof.proves(criterion.id, &criterion.fingerprint())
    }) {
        step.warn(format!("The boxes were not ticked: {}", error.cause));
    }
    crash_point();
    Ok(session.record(Event::Done { commit })?)
}

/// Ends an intake by writing its issue files into the user's checkout.
pub(super) fn write_issues(session: &mut Session) -> Result<()> {
    let Context { project, id, .. } = &session.context;
    let folder = project.root().join(format!("{SCRATCH}/{id}/issues"));
    let intake = session.state().dialogue.intake.iter();

    let mut written = Vec::new();
    for (name, text) in intake.flat_map(|intake| &intake.files).flatten() {
        // A file of the person's own with that name stays as it is.
        let mut name = name.clone();
        while std::fs::read(folder.join(&name)).is_ok_and(|found| found != text.as_bytes()) {
            name = name.replace(".md", "-new.md");
        }

        files::create(&folder.join(&name), text)?;
        written.push(project.display(&folder.join(name)));
    }
    session.record(Event::IntakeDone { files: written })
}
