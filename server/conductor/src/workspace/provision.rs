//! Makes a checkout ready to work in: submodules, copied files and setup commands.

use std::fs;
use std::path::Path;

use diablo_core::config::Worktree;
use diablo_core::error::At;
use diablo_core::text::fingerprint;
use serde_json::json;

use crate::context::Context;
use crate::git::checkout::{Checkout, exact_pattern};
use crate::runner::Runner;
use crate::store::files;
use crate::store::project::PLANS;
use crate::{Error, Result};

/// What tools leave behind wherever they run. No commit wants it, whatever the project's ignore
/// file forgets.
const CACHES: [&str; 8] = [
    "__pycache__/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".venv/",
    "node_modules/",
    ".coverage",
    ".DS_Store",
];
/// Holds a fingerprint of the setup that has run, then an ignore pattern for each thing it left.
const READY: &str = "diablo-ready";
/// Past this many new files, setup's leavings are ignored by the folder.
const MOST_PATTERNS: usize = 500;

pub(super) struct Provisioner<'a> {
    pub context: &'a Context,
    pub checkout: &'a Checkout,
}

impl Provisioner<'_> {
    /// Nothing that this leaves is ever committed.
    pub async fn provision(&self, runner: &Runner) -> Result<()> {
        let (wanted, root) = (&self.context.config.worktree, self.context.project.root());
        self.fill_submodules().await?;
        for path in wanted
            .copy
            .iter()
            .flat_map(|glob| files::matching(root, glob))
        {
            copy_missing(root, self.checkout.folder(), &path)?;
        }

        let mut record = vec![setup_fingerprint(wanted)];
        record.extend(self.left_by_setup());
        if !wanted.setup.is_empty() {
            record.extend(self.run_setup(runner).await?);
        }

        files::replace(&self.checkout.private_file(READY), record.join("\n"))?;
        self.write_excludes().await
    }

    /// Returns an ignore pattern for each new file. Its edits to tracked files are undone.
    async fn run_setup(&self, runner: &Runner) -> Result<Vec<String>> {
        let checkout = self.checkout;
        let before = checkout.changes().await?;
        for command in &self.context.config.worktree.setup {
            let run = runner.run(command, checkout.folder()).await?;
            if !run.passed() {
                return Err(Error::failed(format!(
                    "worktree.setup failed\n{}",
                    run.describe()
                )));
            }
        }

        let mut after = checkout.changes().await?;
        if after.len() > MOST_PATTERNS {
            after = checkout.changes_in("--untracked-files=normal").await?;
        }
        after.retain(|change| !before.contains(change));

        let (new, edited): (Vec<_>, Vec<_>) =
            after.into_iter().partition(|change| change.untracked);
        let edited: Vec<_> = edited.into_iter().map(|change| change.path).collect();
        checkout.lay_over("HEAD", &edited).await?;
        Ok(new
            .iter()
            .map(|change| exact_pattern(&change.path))
            .collect())
    }

    pub fn is_done(&self) -> bool {
        let wanted = &self.context.config.worktree;
        let known = [setup_fingerprint(wanted), format_1_fingerprint(wanted)];
        self.record()
            .lines()
            .next()
            .is_some_and(|found| known.iter().any(|one| one == found))
    }

    pub fn forget(&self) -> Result<()> {
        files::remove(&self.checkout.private_file(READY))
    }

    fn record(&self) -> String {
        fs::read_to_string(self.checkout.private_file(READY)).unwrap_or_default()
    }

    fn left_by_setup(&self) -> Vec<String> {
        self.record().lines().skip(1).map(str::to_owned).collect()
    }

    pub async fn write_excludes(&self) -> Result<()> {
        let config = &self.context.config;
        let mut patterns: Vec<_> = CACHES.map(String::from).into();
        if self.checkout.folder().join("Cargo.toml").exists() {
            patterns.push("/target/".into());
        }

        // A report is a result. A glob such as `**/*.xml` is too wide to hide files by.
        let reports = config
            .verify
            .junit
            .iter()
            .filter(|glob| !glob.starts_with('*'));
        let never_committed = reports
            .chain(&config.worktree.copy)
            .map(String::as_str)
            .chain([PLANS]);
        patterns.extend(never_committed.map(|glob| format!("/{}", glob.trim_start_matches("./"))));

        patterns.extend(self.left_by_setup());
        self.checkout.write_excludes(&patterns).await
    }

    /// From the user's own checkout where that has them, which needs no network and no password.
    async fn fill_submodules(&self) -> Result<()> {
        let git = &self.checkout.git;
        if !self.checkout.folder().join(".gitmodules").exists() {
            return Ok(());
        }

        let _lock = self.context.lock_repository("worktrees").await?;
        let listed = git
            .attempt(&[
                "config",
                "-z",
                "--file",
                ".gitmodules",
                "--get-regexp",
                r"\.path$",
            ])
            .await?;
        for (key, path) in listed
            .stdout
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
        {
            let local = self.context.project.root().join(path);
            if local.join(".git").exists()
                && git.succeeds(&["submodule", "init", "--", path]).await?
            {
                let url = format!("{}url={}", key.trim_end_matches("path"), local.display());
                let settings = ["-c", "protocol.file.allow=always", "-c", &url];
                git.attempt(&[settings, ["submodule", "update", "--", path]].concat())
                    .await?;
            }
        }

        git.run(&["submodule", "update", "--init", "--recursive"])
            .await
            .map(drop)
    }
}

fn setup_fingerprint(wanted: &Worktree) -> String {
    fingerprint(&json!([wanted.copy, wanted.setup]).to_string())
}

/// Worktrees of format 1 hold this, and must not be set up a second time.
fn format_1_fingerprint(wanted: &Worktree) -> String {
    fingerprint(&format!(
        "Worktree {{ copy: {:?}, setup: {:?} }}",
        wanted.copy, wanted.setup
    ))
}

/// A link inside a copied folder stays a link.
fn copy_missing(from: &Path, to: &Path, path: &str) -> Result<()> {
    let entries = walkdir::WalkDir::new(from.join(path)).into_iter().flatten();
    for entry in entries.filter(|entry| !entry.file_type().is_dir()) {
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(Path::new(path)));
        if fs::symlink_metadata(&target).is_ok() {
            continue;
        }

        target
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .at(&target)?;
        match fs::read_link(entry.path())
            .ok()
            .filter(|_| entry.depth() > 0)
        {
            Some(link) => std::os::unix::fs::symlink(link, &target).at(&target)?,
            None => fs::copy(entry.path(), &target).map(drop).at(entry.path())?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_stored_with_a_worktree_stays_as_it_is() {
        let wanted = Worktree {
            copy: vec![".env".into()],
            setup: vec!["echo \"é\"".into()],
        };

        assert_eq!(setup_fingerprint(&wanted), "8111b9e770e7c22d");
        assert_eq!(format_1_fingerprint(&wanted), "d841fbee77133009");
    }
}
