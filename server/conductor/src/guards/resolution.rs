//! A Worker's resolution of conflicts with the target.

use diablo_base::id::TreeId;
use diablo_base::pattern;
use diablo_core::history::event::Update;
use diablo_host::git::checkout::Checkout;
use diablo_host::git::read::Reader;

use crate::Result;

/// Feedback if a conflict is still marked. A file may have had such lines all along.
pub(super) fn fault(reader: &Reader, update: &Update, tree: &TreeId) -> Option<String> {
    let markers = |revision: &str, path: &str| {
        pattern!(r"(?m)^(?:<{7}|>{7}) ")
            .find_iter(&reader.text(revision, path).unwrap_or_default())
            .count()
    };
    let mut marked = update.conflicts.clone();
    marked.retain(|path| {
        markers(tree, path) > markers(&update.base, path) + markers(&update.state.head, path)
    });

    (!marked.is_empty()).then(|| {
        format!(
            "Conflict markers are left in {}. Nothing was committed.",
            marked.join(", ")
        )
    })
}

/// A Worker that resets the worktree would have the merge undo the target's changes in silence.
pub(super) async fn keep_targets_changes(
    worktree: &Checkout,
    update: &Update,
    tree: &TreeId,
) -> Result<TreeId> {
    let (reader, merged) = (&worktree.reader, &update.state);
    let mut lost = reader.changed_paths(&merged.head, &merged.tree)?;
    lost.retain(|path| {
        !update.conflicts.contains(path)
            && reader.blob(tree, path) == reader.blob(&merged.head, path)
    });

    worktree.lay_over(&merged.tree, &lost).await?;
    worktree.staged_tree().await
}
