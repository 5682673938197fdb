//! The files of the user's checkout that `worktree.copy` names, and how one is copied.

use std::fs;
use std::path::{Path, PathBuf};

use diablo_base::Result;
use diablo_base::error::At;
use diablo_host::files;
use walkdir::{DirEntry, WalkDir};

pub(super) struct Original {
    entry: DirEntry,
    /// From the top of a checkout.
    path: PathBuf,
}

impl Original {
    /// The file at this path, or each file in the folder.
    pub fn all_in(root: &Path, path: &str) -> Vec<Self> {
        let entries = WalkDir::new(root.join(path)).into_iter().flatten();
        entries
            .filter(|entry| !entry.file_type().is_dir())
            .filter_map(|entry| {
                let path = entry.path().strip_prefix(root).ok()?.to_owned();
                Some(Self { entry, path })
            })
            .collect()
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// A copy that is there stays, unless it is older and `may_replace` says so. A link inside a
    /// copied folder stays a link.
    pub fn copy_into(&self, checkout: &Path, may_replace: impl Fn() -> bool) -> Result<()> {
        let (source, target) = (self.entry.path(), checkout.join(&self.path));
        let folder = target.parent().unwrap_or(checkout);
        if files::link_between(checkout, folder).is_some() {
            return Ok(());
        }

        let saved = |path: &Path| {
            fs::symlink_metadata(path)
                .and_then(|found| found.modified())
                .ok()
        };
        match saved(&target) {
            Some(copied) if Some(copied) < saved(source) && may_replace() => {
                files::remove(&target)?
            }
            Some(_) => return Ok(()),
            None => {}
        }

        fs::create_dir_all(folder).at(&target)?;
        match fs::read_link(source)
            .ok()
            .filter(|_| self.entry.depth() > 0)
        {
            Some(link) => std::os::unix::fs::symlink(link, &target).at(&target),
            None => fs::copy(source, &target).map(drop).at(source),
        }
    }
}
