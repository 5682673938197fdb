//! A JavaScript workspace links its packages into `node_modules`. A checkout finds the user's
//! `node_modules` by looking upward, and with it the user's version of each package.

use std::fs;
use std::path::{Path, PathBuf};

use diablo_base::Result;
use diablo_base::error::At;
use diablo_host::files::link_between;

/// Gives the checkout links of its own, to its own packages.
pub(super) fn redirect(root: &Path, checkout: &Path) -> Result<()> {
    // The checkout's own may have been copied from the user's, with absolute links in it.
    for owner in [checkout, root] {
        for link in links_in(&owner.join("node_modules")) {
            let Some(package) = package_behind(&link, root, checkout) else {
                continue;
            };
            let own = checkout.join(link.strip_prefix(owner).unwrap_or(&link));
            if link_between(checkout, own.parent().unwrap_or(checkout)).is_some() {
                continue;
            } else if owner == checkout {
                fs::remove_file(&own).at(&own)?;
            } else if own.symlink_metadata().is_ok() {
                continue;
            }

            own.parent().map_or(Ok(()), fs::create_dir_all).at(&own)?;
            std::os::unix::fs::symlink(checkout.join(package), &own).at(&own)?;
        }
    }
    Ok(())
}

/// The links in the folder, in its scopes and in its `.bin`.
fn links_in(modules: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(modules)
        .min_depth(1)
        .max_depth(2)
        .into_iter()
        .filter_entry(|entry| {
            let name = entry.file_name().as_encoded_bytes();
            entry.path_is_symlink() || name.starts_with(b"@") || name == b".bin"
        });
    entries
        .flatten()
        .filter(|entry| entry.path_is_symlink())
        .map(|entry| entry.into_path())
        .collect()
}

/// The path from the repository's root, if the link leads to the user's own code.
fn package_behind(link: &Path, root: &Path, checkout: &Path) -> Option<PathBuf> {
    let target = link
        .canonicalize()
        .ok()
        .filter(|target| !target.starts_with(checkout))?;
    let inner = target.strip_prefix(root).ok()?;
    inner
        .iter()
        .all(|part| part != "node_modules" && part != ".worktrees")
        .then(|| inner.to_owned())
}
