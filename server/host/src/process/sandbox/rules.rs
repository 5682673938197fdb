//! What one confined process may do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::places::real;

/// Given this first, the program confines itself and becomes the command that follows.
pub const ARGUMENT: &str = "--confine";
pub(super) const VARIABLE: &str = "DIABLO_CONFINEMENT";

/// All else can be read and not written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Rules {
    pub write: Vec<PathBuf>,
    /// Stay unwritable where they lie under one of those.
    pub protect: Vec<PathBuf>,
    /// Empty folders may be made and removed here, as locks.
    pub lock_in: Vec<PathBuf>,
    pub hide: Vec<PathBuf>,
    /// Each issue's kept conversations under this folder are hidden too. They are listed on entry,
    /// which most calls of git never make, so the rules do not grow with the issues.
    pub hide_threads_in: Option<PathBuf>,
    /// Can be read, although they lie under one of those.
    pub reveal: Vec<PathBuf>,
    /// Sockets that can be reached, beside those that lie where it may write.
    pub connect: Vec<PathBuf>,
    /// Sockets to mount something else over, where the kernel cannot refuse a connection.
    pub cover: Vec<PathBuf>,
    /// The checkout in this folder that the process starts in is writable too.
    pub checkouts: PathBuf,
    /// The same, one level further down.
    pub labs: PathBuf,
    pub is_offline: bool,
    pub needs_keychain: bool,
    /// Variables to remove, and variables to set. Git keeps its own, and its hooks get these.
    pub withhold: Vec<String>,
    pub set: BTreeMap<String, String>,
}

impl Rules {
    /// The checkout that holds this folder, which a process started there may write.
    pub(super) fn checkout_of(&self, folder: &Path) -> Option<PathBuf> {
        let mut above = folder.ancestors();
        above
            .find(|above| {
                above.parent() == Some(&self.checkouts)
                    || above.ancestors().nth(2) == Some(&self.labs)
            })
            .map(PathBuf::from)
    }

    pub(super) fn reveals(&self, path: &Path) -> bool {
        self.reveal.iter().any(|root| path.starts_with(root))
    }

    /// The kernel knows a file by where it really is.
    pub fn follow_links(&mut self) {
        let lists = [
            &mut self.write,
            &mut self.protect,
            &mut self.lock_in,
            &mut self.hide,
            &mut self.reveal,
            &mut self.connect,
            &mut self.cover,
        ];
        // Most share a few folders, and following one takes a call to the system for each of its parts.
        let mut folders = BTreeMap::new();
        for path in lists.into_iter().flatten() {
            *path = match path.parent().zip(path.file_name()) {
                Some((folder, name)) if !path.is_symlink() => {
                    let known = folders.entry(folder.to_owned());
                    known.or_insert_with(|| real(folder)).join(name)
                }
                _ => real(path),
            };
        }
    }

    pub fn set_path(&mut self, name: &str, path: &Path) {
        self.set.insert(name.into(), path.display().to_string());
    }
}
