//! What the person says to a run from another process. Only the run may write the log, so each
//! message waits in a file of its own until the run has logged it.

use std::path::PathBuf;

use diablo_host::files;

use super::journal::new_id;
use super::project::Paths;
use crate::Result;

pub(crate) struct Inbox(PathBuf);

impl Inbox {
    pub fn of(paths: &Paths) -> Self {
        Self(paths.state().join("inbox"))
    }

    /// Returns the message's id.
    pub fn put(&self, text: &str) -> Result<String> {
        let id = new_id();
        files::replace(&self.file(&id), text).map(|()| id)
    }

    /// Each message with its id, oldest first.
    pub fn waiting(&self) -> Vec<(String, String)> {
        let names = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut messages: Vec<_> = names
            .filter_map(|entry| {
                let id = entry.file_name().to_str()?.strip_suffix(".txt")?.to_owned();
                Some((id, files::read_text(&entry.path()).ok()??))
            })
            .collect();
        messages.sort();
        messages
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        files::remove(&self.file(id))
    }

    fn file(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.txt"))
    }
}
