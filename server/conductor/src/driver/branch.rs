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

    let (target, target_tip) = context.project.target(&context.config)?;
    let base = match tip {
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
    let (context, state) = (&session.context, session.state());
    let untouched = state.stages.passed.is_empty()
        && !state.work.has_uncommitted_edits()
        && state.attempt.phase == Phase::Start;
    let branch = state
        .work
        .branch
        .clone()
        .filter(|branch| untouched && branch.base == state.work.head);
    let Some(branch) = branch else { return Ok(()) };

    let (target, tip) = context.project.target(&context.config)?;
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
