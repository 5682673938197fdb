//! A worktree's `.git` file and its folder in the repository name each other. This mends that pair.

use std::fs;
use std::path::{Path, PathBuf};

/// Where a `.git` file leads.
pub(super) fn pointer(file: &Path) -> Option<PathBuf> {
    let text = file.is_file().then(|| fs::read_to_string(file).ok())??;
    file.with_file_name(text.trim().strip_prefix("gitdir: ")?)
        .canonicalize()
        .ok()
}

/// Makes a checkout's `.git` lead to the folder that the repository has for it, whatever it says now.
pub(super) fn mend_pointer(common: &Path, checkout: &Path) -> Option<()> {
    let file = checkout.join(".git");
    let leads_back = |own: &PathBuf| {
        let named = fs::read_to_string(own.join("gitdir")).map(|text| own.join(text.trim()));
        own.parent() == Some(&common.join("worktrees"))
            && named.is_ok_and(|named| {
                named
                    .parent()
                    .and_then(|folder| folder.canonicalize().ok())
                    .as_deref()
                    == Some(checkout)
            })
    };
    if !file.is_symlink() && pointer(&file).as_ref().is_some_and(leads_back) {
        return Some(());
    }

    let own = fs::read_dir(common.join("worktrees"))
        .ok()?
        .flatten()
        .map(|entry| entry.path())
        .find(leads_back)?;
    let _ = fs::remove_file(&file).or_else(|_| fs::remove_dir_all(&file));
    fs::write(&file, format!("gitdir: {}\n", own.display())).ok()
}

/// Joins a checkout to its repository after both were moved or copied. In a copy,
/// `git worktree repair` would take the original's worktrees away from the original.
pub fn rejoin(common: &Path, checkout: &Path) -> Option<()> {
    let file = checkout.join(".git");
    let recorded = |file: &Path| Some(PathBuf::from(fs::read_to_string(file).ok()?.trim()));

    if let Some(was) = recorded(&file)
        && let own = common.join("worktrees").join(was.file_name()?)
        && let Some(old) = recorded(&own.join("gitdir"))
        && old.parent()?.file_name() == checkout.file_name()
        && own.join(old).canonicalize().ok() != file.canonicalize().ok()
    {
        fs::write(own.join("gitdir"), format!("{}\n", file.display())).ok()?;
    }
    mend_pointer(common, checkout)
}
