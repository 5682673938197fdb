//! For `do --here`: takes the user's working tree as the base, and puts the change back into it as
//! uncommitted edits. Their index and their commits are never touched.

use diablo_base::error::At;
use diablo_base::id::CommitId;
use diablo_base::{Action, hint};
use diablo_core::history::event::Branch;
use diablo_host::files;
use diablo_host::git::{Git, failed};
use diablo_proof::checkouts::never_committed;

use crate::context::{Context, proof_settings};
use crate::{Error, Result, SCRATCH};

/// The working tree as a child of `parent`, without the issue's own files.
pub(crate) async fn working_tree(context: &Context, parent: &CommitId) -> Result<CommitId> {
    let reader = context.project.reader()?;
    let mut ignored = never_committed(&proof_settings(&context.config), &reader.top);
    ignored.push(format!(
        "/{}{SCRATCH}/{}/",
        context.project.package(),
        context.id
    ));
    context
        .git()
        .commit_working_tree(&reader, parent, &ignored, &reader)
        .await
}

pub(super) async fn deliver(
    context: &Context,
    branch: &Branch,
    verified: &CommitId,
) -> Result<CommitId> {
    let _lock = context.lock_repository("merge").await?;
    let (git, reader) = (context.git().uninterruptible(), context.project.reader()?);
    let refusal = |cause: String| {
        Error::failed(cause).hint(hint!(
            context.id,
            format!("Nothing of yours was overwritten, and {} holds the work. Once that is settled, use ", branch.name),
            Action::Merge,
            "."
        ))
    };
    if reader
        .current_branch()
        .is_some_and(|now| now != branch.target)
    {
        return Err(refusal(format!(
            "You have left {}, where the work began",
            branch.target
        )));
    }

    let now = working_tree(context, &branch.base).await?;
    let merged = git
        .attempt(&[
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            &now,
            verified,
        ])
        .await?;
    let mut listed = merged.stdout.split_terminator('\0');
    let tree = listed
        .next()
        .filter(|_| merged.code <= Some(1))
        .ok_or_else(|| failed("merge-tree", &merged))?;

    let paths = reader.changed_paths(&now, tree)?;
    let is_ignored_file = |path: &&String| {
        !reader.holds(&now, path) && reader.top.join(path).symlink_metadata().is_ok()
    };
    let clashes: Vec<_> = listed
        .chain(paths.iter().filter(is_ignored_file).map(String::as_str))
        .collect();
    if !clashes.is_empty() {
        return Err(refusal(format!(
            "You changed the same lines meanwhile, in {}",
            clashes.join(", ")
        )));
    }

    let (present, gone): (Vec<_>, Vec<_>) = paths
        .iter()
        .cloned()
        .partition(|path| reader.blob(tree, path).is_some());
    gone.iter()
        .filter(|path| reader.blob(&now, path).is_some())
        .try_for_each(|path| files::remove(&reader.top.join(path)))?;
    let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
    let git = Git {
        stand_ins: vec![("GIT_INDEX_FILE", folder.path().join("index").into())],
        ..git
    };
    git.run(&["read-tree", tree]).await?;
    git.for_paths(&["restore", "--worktree"], &present)
        .await
        .map(|()| verified.clone())
}
