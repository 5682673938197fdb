//! Brings the branch and the worktree in line with the log.

use diablo_base::id::CommitId;
use diablo_core::history::event::{Branch, Event};
use diablo_core::history::state::Phase;
use diablo_host::files;
use diablo_host::git::checkout::Checkout;

use super::session::Session;
use crate::workspace::Workspace;
use crate::{Error, Result};

/// The worktree, on its branch, with the plan in it. What is missing is made again.
pub(super) async fn open_worktree(
    session: &mut Session,
    workspace: &Workspace,
) -> Result<Checkout> {
    ensure_branch(session).await?;
    let worktree = workspace.worktree(&session.branch_name()).await?;
    follow_target(session, workspace, &worktree).await?;

    if let Some(text) = session.state().plan.latest_text() {
        files::create(&session.context.paths.plan(), text)?;
    }
    Ok(worktree)
}

/// The branch that the work lands on, and the commit that it starts from.
fn chosen_target(session: &Session) -> Result<(String, CommitId)> {
    let (context, runs) = (&session.context, &session.state().runs);
    let reader = context.project.reader()?;
    let chosen = runs
        .target
        .as_ref()
        .and_then(|name| Some((name.clone(), reader.branch_tip(name)?)));
    let (name, tip) = chosen.map_or_else(|| context.project.target(&context.config), Ok)?;
    Ok((name, runs.here.clone().unwrap_or(tip)))
}

async fn ensure_branch(session: &mut Session) -> Result<()> {
    let (context, work) = (&session.context, &session.state().work);
    let (reader, name) = (context.project.reader()?, session.branch_name());
    let tip = reader.branch_tip(&name);
    let create = async |commit: &CommitId| {
        context
            .git()
            .run(&["update-ref", &format!("refs/heads/{name}"), commit, ""])
            .await
    };

    if work.branch.is_some() {
        if tip.is_some() {
            return Ok(());
        }

        let pushed = reader.commit(&format!("refs/remotes/origin/{name}"));
        let pushed = pushed.filter(|remote| reader.is_ancestor(&work.head, remote));
        if let Some(commit) = pushed.or_else(|| reader.commit(&work.head)) {
            create(&commit).await?;
            return session.warn(format!(
                "The branch {name} was missing, and is back at its last commit"
            ));
        }
    }

    let (target, target_tip) = chosen_target(session)?;
    let base = match tip {
        Some(_) if session.state().runs.here.is_some() => target_tip,
        Some(tip) => reader.merge_base(&target_tip, &tip).ok_or_else(|| {
            Error::failed(format!(
                "the branch {name} exists and shares no history with {target}"
            ))
            .hint("Rename or delete it.")
        })?,
        None => create(&target_tip).await.map(|_| target_tip)?,
    };
    session.record(Event::BranchCut(Branch { name, target, base }))
}

/// A branch with no work on it yet starts from where the target is now, not from where it was at
/// planning.
async fn follow_target(
    session: &mut Session,
    workspace: &Workspace,
    worktree: &Checkout,
) -> Result<()> {
    let state = session.state();
    let untouched = state.stages.passed.is_empty()
        && !state.work.has_uncommitted_edits()
        && state.attempt.phase == Phase::Start;
    let branch = state
        .work
        .branch
        .clone()
        .filter(|branch| untouched && branch.base == state.work.head);
    let Some(branch) = branch else { return Ok(()) };

    let (target, tip) = chosen_target(session)?;
    let is_empty = worktree.is_on_branch() && [&branch.base, &tip].contains(&&worktree.head()?);
    if tip == branch.base || !is_empty || !worktree.changes().await?.is_empty() {
        return Ok(());
    }

    workspace.restart_at(worktree, &tip).await?;
    session.record(Event::BranchCut(Branch {
        target,
        base: tip,
        ..branch
    }))
}
