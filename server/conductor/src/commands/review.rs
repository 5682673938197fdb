//! Reading a branch as a pull request is read: diffs, and comments on lines.

use std::path::Path;

use diablo_base::id::CommitId;
use diablo_base::text::{fenced, headline};
use diablo_base::{Action, hint};
use diablo_core::config::Config;
use diablo_core::history::event::Event;
use diablo_host::git::checkout::Checkout;

use super::checked_message;
use crate::commands::steering::Steering;
use crate::store::comments::Comments;
use crate::store::forks::Forks;
use crate::views::snapshot::Snapshots;
use crate::{Conductor, Error, IssueId, LineComment, Project, Result, Topic};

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

    /// The paths that differ between two commits.
    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.reader()?.changed_paths(from, to)
    }

    /// A file as a commit has it. None if it has no such file.
    pub fn file_at(&self, commit: &str, path: &str) -> Option<String> {
        self.reader().ok()?.text(commit, path)
    }

    /// Keeps a comment on a line of the branch for the next run, and returns its id.
    pub async fn comment(&self, id: &IssueId, path: &str, line: u32, text: &str) -> Result<u32> {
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
        let on_disk = paths
            .worktree()
            .join(&path)
            .canonicalize()
            .ok()
            .filter(|file| file.starts_with(paths.worktree()));
        let content = on_disk
            .and_then(|file| std::fs::read_to_string(file).ok())
            .or_else(|| self.file_at(&head, &path));
        let content = content.ok_or_else(|| {
            Error::refused(
                format!("the branch of {id} has no file {path}"),
                hint!(id, Action::Diffstat, " lists what it changes."),
            )
        })?;
        let line_text = line
            .checked_sub(1)
            .and_then(|at| content.lines().nth(at as usize))
            .ok_or_else(|| {
                Error::refused(
                    format!("{path} has no line {line}"),
                    format!("Its lines are 1 to {}.", content.lines().count()),
                )
            })?;

        let line_text = headline(line_text, 300);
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
                });
                stored.last_id
            })
            .await
    }

    pub async fn drop_comment(&self, id: &IssueId, number: u32) -> Result<()> {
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
                Comments::of(&self.paths(id))
                    .edit(|stored| stored.comments.retain(|comment| comment.id != number))
                    .await
            }
        }
    }
}

/// The event that hands the Worker those comments that it has not had.
pub(super) fn sending(comments: &[LineComment]) -> Option<Event> {
    let unsent: Vec<_> = comments.iter().filter(|comment| !comment.sent).collect();
    let parts = unsent.iter().map(
        |LineComment {
             path,
             line,
             line_text,
             text,
             ..
         }| {
            format!(
                "\n\nOn {path}:{line}, which read:\n{}\n{text}",
                fenced(line_text)
            )
        },
    );

    (!unsent.is_empty()).then(|| Event::CommentsSent {
        ids: unsent.iter().map(|comment| comment.id).collect(),
        text: format!(
            "Line comments. Each must be dealt with.{}",
            parts.collect::<String>()
        ),
    })
}

part! {
    /// Writes an issue's changes out.
    pub Diffs of Conductor
}

impl Diffs<'_> {
    /// Writes the issue's changes to a file, as a patch or as a diffstat.
    /// A Worker's uncommitted edits are included.
    pub async fn diff(
        &self,
        id: &IssueId,
        scope: DiffScope,
        stat_only: bool,
        file: &Path,
    ) -> Result<()> {
        let (mut from, mut to) = Review(&self.project).range_of(id, scope)?;
        let (config, state) = (
            self.config().unwrap_or_else(|_| Config::default()),
            Snapshots(&self.project).snapshot(id)?.state,
        );
        let git = self.git(&config);

        let worktree = Checkout::open(&git.launcher, self.project.paths(id).worktree(), None);
        if let Some(worktree) = worktree.filter(|worktree| {
            state.work.has_uncommitted_edits() && worktree.head().is_ok_and(|head| *head == to)
        }) {
            let ignored = std::fs::read_to_string(worktree.private_file("diablo-exclude"))
                .unwrap_or_default();
            to = worktree
                .git
                .commit_working_tree(
                    &worktree.reader,
                    &CommitId::new(to),
                    &[ignored],
                    &worktree.reader,
                )
                .await?
                .to_string();
        }

        // What the target has brought since the review is not the work.
        let (base, _) = Review(&self.project).work_range(id)?;
        if scope == DiffScope::SinceReview
            && !git
                .succeeds(&["merge-base", "--is-ancestor", &base, &from])
                .await?
        {
            let merged = git
                .attempt(&["merge-tree", "--write-tree", &from, &base])
                .await?
                .stdout;
            from = merged.lines().next().map_or(from, str::to_owned);
        }
        git.write_diff(
            &[if stat_only { "--stat" } else { "--patch" }, &from, &to],
            file,
        )
        .await
    }
}
