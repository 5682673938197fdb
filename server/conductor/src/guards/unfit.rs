//! Finds what no branch should hold, in the staged work and in the commits made on the way.

use std::path::Path;

use diablo_core::id::{CommitId, TreeId};
use diablo_core::proof::unfit::{Version, stray_link, unfit};

use crate::Result;
use crate::git::read::Reader;

pub(crate) struct UnfitFiles<'a> {
    pub reader: &'a Reader,
    /// What this commit has is not the work's doing.
    pub base: &'a CommitId,
    pub max_bytes: u64,
    /// The user's checkout, which holds Diablo's.
    pub home: &'a Path,
    /// Whether a person has allowed the path.
    pub is_allowed: &'a dyn Fn(&str) -> bool,
}

impl UnfitFiles<'_> {
    /// Each unfit path that differs between the commit and the tree, and why it is unfit.
    pub fn between(&self, since: &CommitId, tree: &TreeId) -> Result<Vec<(String, String)>> {
        let version = |revision: &str, path: &str| {
            Some(Version {
                bytes: self.reader.size(revision, path)?,
                text: self.reader.text(revision, path)?,
            })
        };

        let changed = self.reader.changed_paths(since, tree)?.into_iter();
        let found = changed
            .filter(|path| !(self.is_allowed)(path))
            .filter_map(|path| {
                let (before, after) = (version(self.base, &path), version(tree, &path)?);
                let is_new_link = self.reader.is_link(tree, &path)
                    && before.as_ref().is_none_or(|old| old.text != after.text);
                let why = is_new_link
                    .then(|| stray_link(&path, &after.text, self.home))
                    .flatten()
                    .or_else(|| unfit(&path, before.as_ref(), &after, self.max_bytes))?;
                Some((path, why))
            });
        Ok(found.collect())
    }

    /// Whether a commit after `since` holds one, even if a later commit removes it.
    pub fn is_in_history(&self, since: &CommitId, head: &CommitId) -> Result<bool> {
        for commit in self.reader.commits_since(since, head) {
            if !self
                .between(since, &self.reader.tree(&commit).unwrap_or_default())?
                .is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The reason, one file to a line.
pub(crate) fn feedback(files: &[(String, String)]) -> Option<String> {
    let mut lines: Vec<_> = files
        .iter()
        .take(20)
        .map(|(path, why)| format!("{path} {why}."))
        .collect();
    lines.push(
        "Nothing was committed. Remove that, or have git ignore the file. Only a plan that a \
         person approved can allow it, by listing the file under Target Files."
            .into(),
    );
    (!files.is_empty()).then(|| lines.join("\n"))
}
