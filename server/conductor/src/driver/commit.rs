//! Puts work on the branch, with the user's hooks and signing.

use diablo_core::history::event::{Event, Step, StepOutcome};
use diablo_core::id::TreeId;
use diablo_core::text::fenced;

use super::session::Session;
use crate::git::checkout::Checkout;
use crate::git::failed;
use crate::guards::{Guards, Inspection};
use crate::{Error, Result};

/// Marks the issue's commits, so that they are known after a squash or in another clone.
pub(crate) const ISSUE_TRAILER: &str = "Diablo-Issue";

/// How often a hook's own version of the files is tried.
const HOOK_ROUNDS: u32 = 3;

pub(super) async fn commit(
    session: &Session,
    worktree: &Checkout,
    guards: &Guards,
    step: &Step,
) -> Result<StepOutcome> {
    worktree.clear_stale_locks();
    let rewrite = session.state().attempt.rewrite.pending();
    if let Some(rewrite) = rewrite {
        worktree.lay_over(&rewrite.tree, &rewrite.paths).await?;
    }

    let Inspection { tree, feedback } = guards.inspect_work(session.state()).await?;
    if let Some(feedback) = feedback {
        let lead = rewrite
            .map(|rewrite| format!("{}\n", rewrite.fault()))
            .unwrap_or_default();
        return Ok(StepOutcome::Rejected {
            feedback: lead + &feedback,
        });
    }

    let id = &session.context.id;
    let (subject, stage) = match step.stage {
        Some(number) => (
            format!("feat({id}): stage {number} - {}", step.title),
            number.to_string(),
        ),
        None if session.state().runs.is_direct() => {
            (format!("feat({id}): the change"), "final".to_owned())
        }
        None => (
            format!("fix({id}): changes for final verification"),
            "final".to_owned(),
        ),
    };
    let subject = if rewrite.is_some() {
        format!("style({id}): changes made by the commands")
    } else {
        subject
    };
    let message = format!("{subject}\n\n{ISSUE_TRAILER}: {id}\nDiablo-Stage: {stage}");
    if let Some(feedback) = commit_tree(worktree, tree, &message).await? {
        return Ok(StepOutcome::Rejected { feedback });
    }

    // Counted from the log's last commit, so that one made just before a crash is found.
    let commit = worktree.head()?;
    let commits = worktree
        .reader
        .commits_since(&session.state().work.head, &commit)
        .count() as u32;
    Ok(StepOutcome::Committed { commit, commits })
}

/// Commits the staged tree and leaves the worktree clean. Returns feedback if that was turned down.
async fn commit_tree(
    worktree: &Checkout,
    mut tree: TreeId,
    message: &str,
) -> Result<Option<String>> {
    let mut rejection = None;

    // A hook may reformat files, and then accept or reject. Either way its version is tried next.
    for _ in 0..HOOK_ROUNDS {
        if worktree.clean_snapshot()?.tree != tree || worktree.private_file("MERGE_HEAD").exists() {
            let output = worktree
                .git
                .attempt(&["commit", "--quiet", "--message", message])
                .await?;
            match output.code {
                Some(0) => rejection = None,
                // Git's own failures exit 128.
                Some(1) => rejection = Some(output),
                _ => return Err(failed("commit", &output)),
            }
        }

        let left = worktree.changes().await?;
        if left.is_empty() {
            return Ok(None);
        }

        let tried = std::mem::replace(&mut tree, worktree.stage().await?);
        if tree == tried && rejection.is_none() {
            let paths = left
                .into_iter()
                .map(|change| change.path)
                .collect::<Vec<_>>()
                .join(", ");
            return Ok(Some(format!(
                "Changes inside {paths} cannot go into this branch. Undo them."
            )));
        } else if tree == tried {
            break;
        }
    }

    match rejection {
        Some(output) => Ok(Some(format!(
            "A git hook rejected the commit.\n{}",
            fenced(&output.stderr)
        ))),
        // A hook that rewrites a file on every commit never settles.
        None => worktree
            .restore(&worktree.clean_snapshot()?)
            .await
            .map(|()| None),
    }
}

/// What a person did in the worktree between runs is theirs: committed and verified, not guarded.
pub(super) async fn take_in_changes_by_hand(
    session: &mut Session,
    worktree: &Checkout,
    guards: &Guards,
) -> Result<()> {
    let (id, work) = (&session.context.id, &session.state().work);
    if !work.is_in_a_persons_hands() {
        return Ok(());
    }
    guards.return_to_branch(&work.head).await?;

    // A Worker that has not finished goes on over its own files.
    if !work.has_uncommitted_edits() && !worktree.changes().await?.is_empty() {
        let message = format!("chore({id}): changes made by hand\n\n{ISSUE_TRAILER}: {id}");
        let tree = worktree.stage().await?;
        let refusal = match guards.unfit_by_hand(session.state(), &tree)? {
            Some(unfit) => worktree
                .git
                .run(&["reset", "--quiet"])
                .await
                .map(|_| Some(unfit))?,
            None => commit_tree(worktree, tree, &message).await?,
        };
        if let Some(refusal) = refusal {
            let cause = "The changes made by hand in the worktree cannot be committed";
            return Err(Error::failed(format!("{cause}\n{refusal}")));
        }
    }

    let head = worktree.head()?;
    if head == work.head {
        Ok(())
    } else {
        session.record(Event::OutsideChange { head })
    }
}
