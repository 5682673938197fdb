//! Reading a branch as a pull request is read: diffs, and comments on lines.

use std::path::Path;

use diablo_base::text::fenced;
use diablo_base::{Action, hint};
use diablo_core::history::event::Event;

use super::checked_message;
use crate::commands::steering::Steering;
use crate::store::comments::{Comments, Stored, quoted};
use crate::store::forks::Forks;
use crate::views::snapshot::Snapshots;
use crate::{Error, IssueId, LineComment, Project, Result, Topic};

const MOST_COMMENTS: usize = 200;

/// Which part of the work a diff shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DiffScope {
    #[default]
    Whole,
    /// Counted from 1.
    Stage(usize),
    /// Since the person last answered a gate or asked for changes.
    SinceReview,
}

part! {
    /// An issue's changes, and the comments on them.
    pub Review of Project
}

impl Review<'_> {
    /// The commits that the issue's work lies between.
    pub fn work_range(&self, id: &IssueId) -> Result<(String, String)> {
        self.range_of(id, DiffScope::Whole)
    }

    /// The commits that a part of it lies between.
    pub fn range_of(&self, id: &IssueId, scope: DiffScope) -> Result<(String, String)> {
        let (state, reader) = (Snapshots(self).snapshot(id)?.state, self.reader()?);
        let branch = state.work.branch.as_ref().ok_or_else(|| {
            Error::refused(
                format!("{id} has no branch yet"),
                hint!(id, "Use ", Action::Run, "."),
            )
            .about(Topic::NoBranchYet)
        })?;
        let head = reader
            .branch_tip(&branch.name)
            .unwrap_or(state.work.head.clone());

        let (from, to) = match (scope, &state.work.reviewed) {
            (DiffScope::Stage(number), _)
                if state.stage().is_some_and(|(now, _)| now.0 == number) =>
            {
                (state.attempt.since.clone(), head)
            }
            (DiffScope::Stage(number), _) => {
                let stage = state
                    .plan
                    .frozen
                    .as_ref()
                    .and_then(|plan| plan.stages.get(number.checked_sub(1)?));
                stage
                    .and_then(|stage| state.stages.ranges.get(&stage.key))
                    .cloned()
                    .ok_or_else(|| {
                        Error::refused(
                            format!("{id} has built no stage {number}"),
                            hint!(id, Action::Status, " lists its stages."),
                        )
                    })?
            }
            (DiffScope::SinceReview, Some(reviewed)) => (reviewed.clone(), head),
            _ => (reader.base_of(branch, &head), head),
        };
        Ok((from.to_string(), to.to_string()))
    }

    /// A file as a commit has it. None if it has no such file.
    fn file_at(&self, commit: &str, path: &str) -> Option<String> {
        self.reader().ok()?.text(commit, path)
    }

    /// Keeps a comment on a line of the branch for the next run, and returns its id. `as_read` is the
    /// line as the person saw it, which may have moved or gone since.
    pub async fn comment(
        &self,
        id: &IssueId,
        (path, line): (&str, u32),
        as_read: Option<&str>,
        text: &str,
    ) -> Result<u32> {
        Steering(self).require_a_person()?;
        let (text, paths, (_, head)) =
            (checked_message(text)?, self.paths(id), self.work_range(id)?);
        let snapshot = Snapshots(self).snapshot(id)?;
        if snapshot.merged {
            return Err(super::merged_already(id));
        } else if snapshot.comments.len() >= MOST_COMMENTS {
            return Err(Error::refused(
                format!("{id} has {MOST_COMMENTS} comments already"),
                hint!(id, "Send them with ", Action::Run, "."),
            ));
        }

        // In a package, `diff` prints paths from the repository's top.
        let package = self
            .root()
            .strip_prefix(self.top())
            .unwrap_or(Path::new(""));
        let from = if Path::new(path).starts_with(package) {
            self.top()
        } else {
            self.root()
        };
        let typed = from.join(path);
        let inner = typed
            .strip_prefix(paths.worktree())
            .or(typed.strip_prefix(self.top()))
            .unwrap_or(Path::new(path));
        let path = inner.to_string_lossy().into_owned();
        let line_text = match as_read {
            Some(line_text) => quoted(line_text),
            None => {
                let content = Comments::of(&paths)
                    .text_of(&path)
                    .or_else(|| self.file_at(&head, &path));
                let content = content.ok_or_else(|| {
                    Error::refused(
                        format!("the branch of {id} has no file {path}"),
                        hint!(id, Action::Diffstat, " lists what it changes."),
                    )
                })?;
                let found = line
                    .checked_sub(1)
                    .and_then(|at| content.lines().nth(at as usize));
                quoted(found.ok_or_else(|| {
                    Error::refused(
                        format!("{path} has no line {line}"),
                        format!("Its lines are 1 to {}.", content.lines().count()),
                    )
                })?)
            }
        };

        Comments::of(&paths)
            .edit(|stored| {
                stored.last_id += 1;
                stored.comments.push(LineComment {
                    id: stored.last_id,
                    path,
                    line,
                    line_text,
                    text,
                    sent: false,
                    outdated: false,
                    answer: None,
                });
                stored.last_id
            })
            .await
    }

    /// Gives an open comment other words, or with none drops it.
    pub async fn change_comment(
        &self,
        id: &IssueId,
        number: u32,
        text: Option<&str>,
    ) -> Result<()> {
        let text = text.map(checked_message).transpose()?;
        Steering(self).require_a_person()?;
        let hint = hint!(id, Action::ListComments, " shows them.");
        match Snapshots(self)
            .snapshot(id)?
            .comments
            .iter()
            .find(|comment| comment.id == number)
        {
            None => Err(Error::refused(
                format!("{id} has no comment {number}"),
                hint,
            )),
            Some(comment) if comment.sent => Err(Error::refused(
                format!("comment {number} has been sent to the Worker"),
                hint!(id, "Take it back with ", Action::Answer, "."),
            )),
            Some(_) => {
                let change = |stored: &mut Stored| match text {
                    Some(text) => {
                        let meant = stored
                            .comments
                            .iter_mut()
                            .find(|comment| comment.id == number);
                        meant
                            .into_iter()
                            .for_each(|comment| comment.text.clone_from(&text));
                    }
                    None => stored.comments.retain(|comment| comment.id != number),
                };
                Comments::of(&self.paths(id)).edit(change).await
            }
        }
    }
}

/// The event that hands the Worker those comments that it has not had.
pub(super) fn sending(comments: &[LineComment]) -> Option<Event> {
    let unsent: Vec<_> = comments.iter().filter(|comment| !comment.sent).collect();
    let parts = unsent.iter().map(|comment| {
        let LineComment {
            id,
            path,
            line,
            text,
            ..
        } = comment;
        let then = if comment.outdated {
            "which is gone now, and read"
        } else {
            "which read"
        };
        format!(
            "\n\nComment {id}. On {path}:{line}, {then}:\n{}\n{text}",
            fenced(&comment.line_text)
        )
    });
    (!unsent.is_empty()).then(|| Event::CommentsSent {
        ids: unsent.iter().map(|comment| comment.id).collect(),
        text: format!(
            "Line comments. Each must be dealt with. The Worker answers each in its reply, as `COMMENT <number>: what I did`.{}",
            parts.collect::<String>()
        ),
    })
}
