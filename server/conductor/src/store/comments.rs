//! A person's comments on lines of the branch. They can be written while a run holds the log, so
//! they have a file of their own, and the log says only which were sent.

use std::path::PathBuf;

use diablo_core::history::state::State;
use diablo_host::files;
use diablo_host::lock::Lock;
use serde::{Deserialize, Serialize};

use super::project::Paths;
use crate::{Error, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LineComment {
    pub id: u32,
    /// From the worktree's root.
    pub path: String,
    /// Counted from 1.
    pub line: u32,
    /// The line as it was when the comment was made.
    pub line_text: String,
    pub text: String,
    /// A Worker has it, and no judge has passed its work yet.
    #[serde(default)]
    pub sent: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub last_id: u32,
    pub comments: Vec<LineComment>,
}

pub(crate) struct Comments(PathBuf);

impl Comments {
    pub fn of(paths: &Paths) -> Self {
        Self(paths.state().join("comments.json"))
    }

    fn read(&self) -> Result<Stored> {
        let damaged = |error| {
            Error::refused(
                format!("{} is damaged: {error}", self.0.display()),
                "Mend or remove it.",
            )
        };
        files::read_text(&self.0)?.map_or(Ok(Stored::default()), |text| {
            serde_json::from_str(&text).map_err(damaged)
        })
    }

    /// Those that are not dealt with.
    pub fn standing(&self, state: &State) -> Result<Vec<LineComment>> {
        let mut comments = self.read()?.comments;
        comments.retain_mut(|comment| {
            let note = state.dialogue.comments.get(&comment.id);
            comment.sent = note.is_some();
            note.is_none_or(|note| {
                (state.dialogue.settled_notes..state.dialogue.notes.len()).contains(note)
            })
        });
        Ok(comments)
    }

    pub fn has_unsent(&self, state: &State) -> Result<bool> {
        Ok(self.standing(state)?.iter().any(|comment| !comment.sent))
    }

    pub async fn edit<T>(&self, change: impl FnOnce(&mut Stored) -> T) -> Result<T> {
        let busy = || Error::refused("another command is writing the comments", "Try again.");
        let _lock = Lock::take(&self.0.with_extension("lock"))
            .await?
            .ok_or_else(busy)?;

        let mut stored = self.read()?;
        let result = change(&mut stored);
        files::replace(&self.0, serde_json::json!(stored).to_string()).map(|()| result)
    }
}
