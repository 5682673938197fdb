//! Work that was done off the branch.

use diablo_base::id::CommitId;
use diablo_host::git::checkout::Checkout;

use crate::context::Context;
use crate::{Error, Result};

/// Puts the worktree back on its branch, with the work as uncommitted changes or as its commits.
pub(super) async fn return_to_branch(
    context: &Context,
    worktree: &Checkout,
    last_known: &CommitId,
) -> Result<()> {
    let Some(branch) = worktree
        .branch
        .as_ref()
        .filter(|_| !worktree.is_on_branch())
    else {
        return Ok(());
    };
    let git = &worktree.git;
    git.attempt(&["rebase", "--quit"]).await?;

    let (head, tree) = (worktree.head()?, worktree.stage().await?);
    let tip = worktree
        .reader
        .branch_tip(branch)
        .unwrap_or_else(|| last_known.clone());
    if worktree.reader.is_ancestor(&tip, &head) {
        return git
            .run(&["checkout", "--quiet", "-B", branch])
            .await
            .map(drop);
    }

    let elsewhere = git
        .run(&[
            "commit-tree",
            &tree,
            "-p",
            &head,
            "-m",
            "Work done off the branch",
        ])
        .await?;
    git.run(&["checkout", "--quiet", "--force", "-B", branch, &tip])
        .await?;
    if git
        .succeeds(&["merge", "--squash", "--ff", &elsewhere])
        .await?
    {
        return Ok(());
    }

    git.run(&["reset", "--quiet", "--hard"]).await?;
    let patch = context.step.file("off-branch.patch")?;
    git.write_diff(&["--binary", &format!("{tip}...{elsewhere}")], &patch)
        .await?;
    let patch = context.project.display(&patch);
    Err(Error::failed(format!(
        "Work done off {branch} conflicts with it\nIt is saved as {patch}."
    )))
}
