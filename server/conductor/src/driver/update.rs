//! Brings the target's new commits into the branch. The result is worked out in the measuring
//! checkout and logged before the branch moves, so a kill leaves nothing half done.

use diablo_base::evidence::Snapshot;
use diablo_base::id::CommitId;
use diablo_base::text::bounded;
use diablo_core::config::commit_message::Subject;
use diablo_core::history::event::{Event, Update};
use diablo_host::git::checkout::Checkout;
use diablo_host::git::failed;

use super::session::Session;
use super::{branch, commit, merge};
use crate::guards::Guards;
use crate::store::forks::Forks;
use crate::workspace::Workspace;
use crate::{Issue, Result};

/// Returns whether there was anything to take in. A conflict changes nothing unless `resolve`.
pub(crate) async fn take_in_target(
    session: &mut Session,
    issue: &Issue,
    resolve: bool,
) -> Result<bool> {
    let context = session.context.clone();
    let worktree = branch::open_worktree(session, &Workspace::new(&context)).await?;
    if session.state().work.update.is_some() {
        return apply(session, &worktree).await.map(|()| true);
    }
    commit::take_in_changes_by_hand(session, &worktree, &Guards::new(&context, &worktree), issue)
        .await?;

    let (state, reader) = (session.state(), &worktree.reader);
    let Some(branch) = &state.work.branch else {
        return Ok(false);
    };
    let (head, target) = (&state.work.head, merge::target_tip(reader, branch)?);
    let base = reader.base_of(branch, head);
    let was_rewritten = !reader.is_ancestor(&base, &target);
    if !was_rewritten && reader.is_ancestor(&target, head) {
        return Ok(false);
    }

    let checkout = context.lab().bare(head).await?;
    let what = format!("Merge branch '{}' into {}", branch.target, branch.name);
    let message = commit::plain_message(&context, issue, &what, |_: &Subject| what.clone(), "")
        + "\nDiablo-Stage: none";
    let conflicts = match was_rewritten {
        true => move_onto(&checkout, &base, &target).await?,
        false => merge::merge_commit(&checkout, &target, &message).await?,
    };

    let state = Snapshot {
        head: checkout.head()?,
        tree: checkout.stage().await?,
    };
    checkout.restore(&checkout.snapshot_of(&state.head)).await?;
    if !conflicts.is_empty() && !resolve {
        return Err(merge::conflict(branch, &context.id, &conflicts));
    }

    let range = format!("{base}..{target}");
    let paths: Vec<_> = conflicts
        .iter()
        .take(100)
        .map(|path| format!(":(top,literal){path}"))
        .collect();
    let asked: Vec<_> = ["--max-count=20", &range, "--"]
        .into_iter()
        .chain(paths.iter().map(String::as_str))
        .collect();
    let messages = reader
        .messages(&asked)
        .into_iter()
        .filter(|_| !conflicts.is_empty());
    let theirs = bounded(
        &messages
            .map(|(_, message)| message)
            .collect::<Vec<_>>()
            .join("\n---\n"),
        6000,
    );

    session.record(Event::Updating(Update {
        base: target,
        state,
        conflicts,
        theirs,
    }))?;
    apply(session, &worktree).await.map(|()| true)
}

/// Replays the branch's own commits. If one conflicts, they are applied as a whole, so that there
/// is one set of conflicts to resolve.
async fn move_onto(checkout: &Checkout, base: &CommitId, target: &CommitId) -> Result<Vec<String>> {
    let (git, work) = (&checkout.git, checkout.clean_snapshot()?);
    git.attempt(&["rebase", "--quit"]).await?;
    if git
        .succeeds(&[
            "rebase",
            "--no-update-refs",
            "--no-autosquash",
            "--onto",
            target,
            base,
        ])
        .await?
    {
        return Ok(Vec::new());
    }
    git.attempt(&["rebase", "--quit"]).await?;
    checkout.restore(&checkout.snapshot_of(target)).await?;

    let message = checkout
        .reader
        .messages(&["-1", &work.head, "--"])
        .pop()
        .unwrap_or_default()
        .1;
    let whole = git
        .run(&["commit-tree", &work.tree, "-p", base, "-m", &message])
        .await?;
    let output = git
        .attempt(&["cherry-pick", "--no-rerere-autoupdate", &whole])
        .await?;
    match checkout.conflicts().await? {
        conflicts if conflicts.is_empty() && !output.succeeded() => {
            Err(failed("cherry-pick", &output))
        }
        conflicts => Ok(conflicts),
    }
}

/// Puts a logged update into the worktree, unless a Worker has begun on it.
pub(super) async fn apply(session: &mut Session, worktree: &Checkout) -> Result<()> {
    let work = &session.state().work;
    let Some(update) = work
        .update
        .as_ref()
        .filter(|_| !work.has_uncommitted_edits())
    else {
        return Ok(());
    };

    worktree.restore(&update.state).await?;
    match update.conflicts.is_empty() {
        true => session.record(Event::Updated),
        false => Ok(()),
    }
}
