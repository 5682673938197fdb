//! Finds what no branch should hold, in the staged work and in the commits made on the way.

use std::path::Path;

use diablo_base::Result;
use diablo_base::id::{CommitId, TreeId};
use diablo_base::secrets::{Secret, Secrets};
use diablo_host::git::read::Reader;

use super::fitness::{Version, stray_link, unfit};

pub struct UnfitFiles<'a> {
    pub reader: &'a Reader,
    /// What this commit has is not the work's doing.
    pub base: &'a CommitId,
    pub max_bytes: u64,
    /// The user's checkout, which holds Diablo's.
    pub home: &'a Path,
    pub secrets: &'a Secrets,
    /// Whether a person has allowed the path. That allows no secret in it.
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
        let unless_allowed = |path: &str| {
            let (before, after) = (version(self.base, path), version(tree, path)?);
            let is_new_link = self.reader.is_link(tree, path)
                && before.as_ref().is_none_or(|old| old.text != after.text);
            is_new_link
                .then(|| stray_link(path, &after.text, self.home))
                .flatten()
                .or_else(|| unfit(path, before.as_ref(), &after, self.max_bytes))
        };
        let found = changed.filter_map(|path| {
            let why = (!(self.is_allowed)(&path))
                .then(|| unless_allowed(&path))
                .flatten();
            let why = why.or_else(|| self.secret_at(tree, &path))?;
            Some((path, why))
        });
        Ok(found.collect())
    }

    fn secret_at(&self, tree: &TreeId, path: &str) -> Option<String> {
        if self.secrets.is_empty() {
            return None;
        }
        let text = format!("{path}\n{}", self.reader.whole_text(tree, path)?);
        let name = &self.new_secret_in(&text)?.name;
        Some(format!(
            "holds the value of {name}, a secret; put a placeholder there"
        ))
    }

    /// A value that the base holds anywhere is in the repository already.
    fn new_secret_in(&self, text: &str) -> Option<&Secret> {
        let mut found = self.secrets.found_in(text).into_iter();
        found.find(|secret| !self.reader.holds_text(self.base, &secret.value))
    }

    /// Whether a commit after `since` holds one, even if a later commit removes it.
    pub fn is_in_history(&self, since: &CommitId, head: &CommitId) -> Result<bool> {
        if since != head && !self.secrets.is_empty() {
            let commits = self.reader.messages(&[&format!("{since}..{head}"), "--"]);
            if commits
                .iter()
                .any(|(_, message)| self.new_secret_in(message).is_some())
            {
                return Ok(true);
            }
        }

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
