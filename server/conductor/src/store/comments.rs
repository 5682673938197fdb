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
    /// The line that was read is no longer in the file, so `line` is only where it stood.
    #[serde(default)]
    pub outdated: bool,
    /// What the Worker said to it.
    #[serde(default)]
    pub answer: Option<String>,
}

impl LineComment {
    /// Moves it to where its line is in this version of the file, if there is one such place.
    fn follow(&mut self, content: &str) {
        let lines = content.lines().zip(1..);
        let places: Vec<u32> = lines
            .filter(|(line, _)| quoted(line) == self.line_text)
            .map(|(_, at)| at)
            .collect();
        match places[..] {
            _ if places.contains(&self.line) => {}
            [only] => self.line = only,
            _ => self.outdated = true,
        }
    }
}

/// A line as a comment keeps it.
pub(crate) fn quoted(line: &str) -> String {
    diablo_base::text::headline(line, 300)
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub last_id: u32,
    pub comments: Vec<LineComment>,
}

pub(crate) struct Comments {
    file: PathBuf,
    worktree: PathBuf,
}

impl Comments {
    pub fn of(paths: &Paths) -> Self {
        Self {
            file: paths.state().join("comments.json"),
            worktree: paths.worktree().to_owned(),
        }
    }

    fn read(&self) -> Result<Stored> {
        let damaged = |error| {
            Error::refused(
                format!("{} is damaged: {error}", self.file.display()),
                "Fix or remove it.",
            )
        };
        files::read_text(&self.file)?.map_or(Ok(Stored::default()), |text| {
            serde_json::from_str(&text).map_err(damaged)
        })
    }

    /// Those that are not dealt with, and those that the Worker has resolved.
    pub fn all(&self, state: &State) -> Result<(Vec<LineComment>, Vec<LineComment>)> {
        let (mut standing, mut resolved, dialogue) = (Vec::new(), Vec::new(), &state.dialogue);
        for mut comment in self.read()?.comments {
            comment.sent = dialogue.comments.contains_key(&comment.id);
            comment.answer = dialogue.answers.get(&comment.id).cloned();
            if self.worktree.exists() {
                comment.follow(&self.text_of(&comment.path).unwrap_or_default());
            }

            if !comment.sent || dialogue.is_unsettled(comment.id) {
                standing.push(comment);
            } else if comment.answer.is_some() {
                resolved.push(comment);
            }
        }
        Ok((standing, resolved))
    }

    pub fn standing(&self, state: &State) -> Result<Vec<LineComment>> {
        Ok(self.all(state)?.0)
    }

    /// A file of the worktree, unless a link leads out of it.
    pub fn text_of(&self, path: &str) -> Option<String> {
        let file = self.worktree.join(path).canonicalize().ok();
        let file = file.filter(|file| file.starts_with(&self.worktree) && file.is_file())?;
        Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned())
    }

    pub fn has_unsent(&self, state: &State) -> Result<bool> {
        Ok(self.standing(state)?.iter().any(|comment| !comment.sent))
    }

    pub async fn edit<T>(&self, change: impl FnOnce(&mut Stored) -> T) -> Result<T> {
        let busy = || Error::refused("another command is writing the comments", "Try again.");
        let _lock = Lock::take(&self.file.with_extension("lock"))
            .await?
            .ok_or_else(busy)?;

        let mut stored = self.read()?;
        let result = change(&mut stored);
        files::replace(&self.file, serde_json::json!(stored).to_string()).map(|()| result)
    }
}
