//! An issue's changes, as a patch or file by file. A Worker's uncommitted edits are included.

use std::path::Path;

use diablo_base::id::CommitId;
use diablo_core::config::Config;
use diablo_host::git::checkout::Checkout;
use diablo_host::git::{Git, PLAIN_DIFF};
use serde::Serialize;

use super::review::{DiffScope, Review};
use crate::views::snapshot::Snapshots;
use crate::{Conductor, IssueId, Result};

const MOST_FILES: usize = 300;

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    base: String,
    head: String,
    total: usize,
    /// The first [`MOST_FILES`].
    files: Vec<ChangedFile>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ChangedFile {
    path: String,
    renamed_from: Option<String>,
    /// Its sides then hold a description.
    binary: bool,
    before: Option<String>,
    after: Option<String>,
}

part! {
    /// Shows an issue's changes.
    pub Diffs of Conductor
}

impl Diffs<'_> {
    pub async fn diff(
        &self,
        id: &IssueId,
        scope: DiffScope,
        stat_only: bool,
        file: &Path,
    ) -> Result<()> {
        let (git, from, to) = self.sides(id, scope).await?;
        let form = if stat_only { "--stat" } else { "--patch" };
        git.write_diff(&[form, &from, &to], file).await
    }

    pub async fn compare(&self, id: &IssueId, scope: DiffScope) -> Result<Comparison> {
        let (git, base, head) = self.sides(id, scope).await?;
        let asked = [
            &PLAIN_DIFF[..],
            &["--numstat", "-z", "--find-renames", &base, &head],
        ]
        .concat();
        let (listing, reader) = (git.run(&asked).await?, self.project.reader()?);
        let changes = changes_in(&listing);

        let files = changes.iter().take(MOST_FILES).map(|(old, new, binary)| {
            let side = |commit: &str, path: &str| {
                let (size, blob) = (reader.size(commit, path)?, reader.blob(commit, path)?);
                let text = reader.text(commit, path).filter(|_| !binary);
                let what = if *binary {
                    "A binary file"
                } else {
                    "A file too large to show"
                };
                let text = text.filter(|text| !text.is_empty() || size == 0);
                Some(text.unwrap_or_else(|| format!("{what}: {size} bytes, {blob:.8}\n")))
            };
            ChangedFile {
                path: new.to_string(),
                renamed_from: (old != new).then(|| old.to_string()),
                binary: *binary,
                before: side(&base, old),
                after: side(&head, new),
            }
        });
        let files = files.collect();
        Ok(Comparison {
            total: changes.len(),
            files,
            base,
            head,
        })
    }

    async fn sides(&self, id: &IssueId, scope: DiffScope) -> Result<(Git, String, String)> {
        let (mut from, mut to) = Review(&self.project).range_of(id, scope)?;
        let git = self.git(&self.config().unwrap_or_else(|_| Config::default()));
        let work = Snapshots(&self.project).snapshot(id)?.state.work;

        let worktree = Checkout::open(&git.launcher, self.project.paths(id).worktree(), None);
        let is_ahead = |worktree: &Checkout| {
            work.has_uncommitted_edits() && worktree.head().is_ok_and(|head| *head == to)
        };
        if let Some(worktree) = worktree.filter(is_ahead) {
            let ignored = std::fs::read_to_string(worktree.private_file("diablo-exclude"));
            let (reader, parent, ignored) = (
                &worktree.reader,
                CommitId::new(to),
                [ignored.unwrap_or_default()],
            );
            to = worktree
                .git
                .commit_working_tree(reader, &parent, &ignored, reader)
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
        Ok((git, from, to))
    }
}

/// Each file's old path, its new one, and whether it is binary, from `--numstat -z`.
fn changes_in(listing: &str) -> Vec<(&str, &str, bool)> {
    let mut fields = listing.split('\0');
    let next = || {
        let mut counts = fields.next()?.splitn(3, '\t');
        let is_binary = counts.next()? == "-";
        Some(match counts.nth(1)? {
            "" => (fields.next()?, fields.next()?, is_binary),
            path => (path, path, is_binary),
        })
    };
    std::iter::from_fn(next).collect()
}
