//! Agents load rules and settings from the folder that they start in. While a judge is at work, the
//! worktree has the base's version of those, so that no Worker instructs its own judge.

use std::fs;
use std::path::PathBuf;

use diablo_base::error::At;
use diablo_base::id::CommitId;
use diablo_core::config::Config;
use diablo_host::files;
use diablo_host::git::checkout::Checkout;

use crate::Result;
use crate::context::Context;

/// Read from the root of a checkout.
const SETTINGS: [&str; 7] = [
    ".pi",
    ".claude",
    ".codex",
    ".gemini",
    ".agents",
    ".opencode",
    ".mcp.json",
];
/// Read from any folder.
const RULES: [&str; 6] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "CONTEXT.md",
];

pub(crate) fn instructs_agents(path: &str, config: &Config) -> bool {
    let (top, name) = (path.split('/').next(), path.rsplit('/').next());
    top.is_some_and(|top| SETTINGS.contains(&top))
        || name.is_some_and(|name| RULES.contains(&name))
        || config.constitution.files.iter().any(|file| file == path)
}

pub(crate) struct Instructions<'a> {
    pub context: &'a Context,
    pub worktree: &'a Checkout,
}

impl Instructions<'_> {
    /// Holds the branch's versions, each under its place in the list.
    fn aside(&self) -> PathBuf {
        self.context.paths.state().join("set-aside")
    }

    fn list(&self) -> PathBuf {
        self.aside().join("paths.json")
    }

    /// Puts the base's versions in place, and names the files that differed.
    pub async fn use_those_of(&self, base: &CommitId) -> Result<Vec<String>> {
        let paths = self.differing(base).await?;
        if paths.is_empty() {
            return Ok(paths);
        }

        // The list comes first, so that the next command can put them back after a kill.
        let folder = self.worktree.folder();
        let listed: Vec<_> = paths
            .iter()
            .map(|path| (path, folder.join(path).symlink_metadata().is_ok()))
            .collect();
        files::replace(&self.list(), serde_json::json!(listed).to_string())?;
        for (place, (path, _)) in listed
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, (_, exists))| *exists)
        {
            fs::rename(folder.join(path), self.aside().join(place.to_string()))
                .at(&folder.join(path))?;
        }

        let on_base = paths
            .iter()
            .filter(|path| self.worktree.reader.blob(base, path).is_some());
        let restore = [
            "restore",
            "--worktree",
            "--ignore-skip-worktree-bits",
            "--source",
            base,
        ];
        self.worktree
            .git
            .for_paths(&restore, &on_base.cloned().collect::<Vec<_>>())
            .await?;
        Ok(paths)
    }

    /// Brings the branch's versions back, if any are set aside.
    pub fn put_back(&self) -> Result<()> {
        let Ok(bytes) = fs::read(self.list()) else {
            return Ok(());
        };
        let listed: Vec<(String, bool)> = serde_json::from_slice(&bytes).unwrap_or_default();

        for (place, (path, existed)) in listed.iter().enumerate() {
            let (kept, path) = (
                self.aside().join(place.to_string()),
                self.worktree.folder().join(path),
            );
            if let Some(link) = path
                .parent()
                .and_then(|above| files::link_between(self.worktree.folder(), above))
            {
                files::remove(link)?;
            }

            if kept.symlink_metadata().is_ok() {
                files::remove(&path)?;
                path.parent().map_or(Ok(()), fs::create_dir_all).at(&path)?;
                fs::rename(&kept, &path).at(&path)?;
            } else if !existed {
                files::remove(&path)?;
            }
        }
        files::remove(&self.aside())
    }

    async fn differing(&self, base: &CommitId) -> Result<Vec<String>> {
        let (worktree, config) = (self.worktree, &self.context.config);
        let mut paths = worktree.reader.changed_paths(base, &worktree.head()?)?;
        paths.retain(|path| instructs_agents(path, config));

        // An agent loads a file whether git ignores it or not. A copy of the user's own may stay.
        let present = SETTINGS
            .iter()
            .chain(&RULES)
            .filter(|name| worktree.folder().join(name).exists());
        let present: Vec<_> = present
            .copied()
            .filter(|name| worktree.reader.blob(base, name).is_none())
            .collect();
        if !present.is_empty() {
            let untracked = worktree
                .git
                .list(&[&["ls-files", "-z", "--others", "--"], &present[..]].concat())
                .await?;
            let read = |folder: &std::path::Path, path: &str| fs::read(folder.join(path)).ok();
            let is_users = |path: &String| {
                read(self.context.project.top(), path) == read(worktree.folder(), path)
            };
            paths.extend(untracked.into_iter().filter(|path| !is_users(path)));
        }

        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}
