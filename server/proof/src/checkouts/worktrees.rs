//! Git's part in making and removing a checkout.

use std::fs;
use std::path::Path;

use diablo_base::error::At;
use diablo_base::{Error, Result};
use diablo_host::files;
use diablo_host::git::checkout::Checkout;

use crate::context::Context;

/// `start` is a branch, or else a commit.
pub async fn add(
    context: &Context,
    folder: &Path,
    start: &str,
    on_branch: bool,
) -> Result<Checkout> {
    if on_branch {
        files::create_ignored_folder(folder.parent().unwrap_or(folder))?;
    }
    remove(context, folder).await?;

    let _lock = context.lock("worktrees").await?;
    let (git, path) = (context.git(), folder.to_string_lossy());
    // Forgets one that was deleted by hand. `worktree prune` would forget the user's own too.
    git.attempt(&["worktree", "remove", "--force", "--force", &path])
        .await?;
    let mode = if on_branch { "--checkout" } else { "--detach" };
    git.run(&["worktree", "add", "--quiet", mode, &path, start])
        .await?;

    // The package may be too new to be in this commit.
    let package = context.repository.within(folder);
    fs::create_dir_all(&package).at(&package)?;
    Checkout::open(&context.launcher, folder, on_branch.then_some(start))
        .ok_or_else(|| Error::failed(format!("git made no usable worktree at {path}")))
}

pub async fn remove(context: &Context, folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }

    // By hand and first: git refuses a worktree with submodules, and a large build folder
    // would hold up other runs.
    files::remove(folder)?;

    let _lock = context.lock("worktrees").await.ok();
    let forget = [
        "worktree",
        "remove",
        "--force",
        "--force",
        &folder.to_string_lossy(),
    ];
    context
        .git()
        .uninterruptible()
        .attempt(&forget)
        .await
        .map(drop)
}
