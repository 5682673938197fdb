//! Makes a checkout ready to work in: submodules, copied files and setup commands.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path};

use diablo_base::evidence::CommandRun;
use diablo_base::id::CommitId;
use diablo_base::text::fingerprint;
use diablo_base::{Error, PLANS, Result};
use diablo_ecosystems::installs::runs_changed_code;
use diablo_ecosystems::shell::copies_code;
use diablo_ecosystems::toolchains::{self, is_manifest};
use diablo_host::files;
use diablo_host::git::checkout::{Change, Checkout, exact_pattern};
use serde_json::json;

use super::originals::Original;
use crate::context::{Context, Settings};
use crate::runner::Runner;

/// Holds a fingerprint of the setup that has run, then an ignore pattern for each thing it left.
const READY: &str = "diablo-ready";
/// Lists the files that were last copied into the measuring checkout.
const COPIED: &str = "diablo-copied";
/// Past this many new files, setup's leavings are ignored by the folder.
const MOST_PATTERNS: usize = 500;

pub struct Provisioner<'a> {
    pub context: &'a Context,
    pub checkout: &'a Checkout,
}

impl Provisioner<'_> {
    /// Submodules, copies and setup, for a checkout that someone is to work in.
    pub async fn make_ready(&self, base: &CommitId) -> Result<()> {
        self.fill_submodules().await?;
        self.copy_files(false)?;
        self.link_path_dependencies()?;
        let failure = self.set_up(&self.context.settings.setup, base).await?;
        failure.map_or(Ok(()), |run| Err(setup_failed(&run)))
    }

    pub(super) fn link_path_dependencies(&self) -> Result<()> {
        super::neighbours::link_path_dependencies(
            &self.checkout.reader,
            &self.context.repository.top,
        )
    }

    /// Has the checkout's `node_modules` lead to its own workspace packages.
    pub fn redirect_links(&self) -> Result<()> {
        super::links::redirect(&self.context.repository.top, self.checkout.folder())
    }

    /// `refresh` also replaces a copy that is older than the user's file, and removes one that
    /// would no longer be made.
    pub fn copy_files(&self, refresh: bool) -> Result<()> {
        let (globs, root) = (
            &self.context.settings.copy,
            self.context.repository.top.as_path(),
        );
        let matches = globs.iter().flat_map(|glob| files::matching(root, glob));
        let originals: Vec<_> = matches
            .flat_map(|path| Original::all_in(root, &path))
            .collect();
        if refresh {
            self.remove_copies_other_than(&originals)?;
        }

        for original in &originals {
            let is_tracked = || self.checkout.reader.holds("HEAD", &original.name());
            original.copy_into(self.checkout.folder(), || refresh && !is_tracked())?;
        }
        Ok(())
    }

    /// Setup may make such a file where there is none, so it must then run again.
    fn remove_copies_other_than(&self, originals: &[Original]) -> Result<()> {
        let (record, folder) = (self.checkout.private_file(COPIED), self.checkout.folder());
        let wanted: BTreeSet<_> = originals.iter().map(Original::name).collect();
        let earlier: BTreeSet<String> =
            serde_json::from_slice(&fs::read(&record).unwrap_or_default()).unwrap_or_default();

        for path in earlier.difference(&wanted) {
            let file = folder.join(path);
            // The commands can write the record.
            let is_inside = Path::new(path)
                .components()
                .all(|part| matches!(part, Component::Normal(_)));
            if is_inside
                && !self.checkout.reader.holds("HEAD", path)
                && files::link_between(folder, file.parent().unwrap_or(folder)).is_none()
            {
                self.forget()?;
                files::remove(&file)?;
            }
        }
        files::replace(&record, json!(wanted).to_string())
    }

    /// Runs the commands, and returns the one that failed. Nothing that they leave is committed.
    pub async fn set_up(&self, commands: &[String], base: &CommitId) -> Result<Option<CommandRun>> {
        let mut record = vec![setup_fingerprint(&self.context.settings)];
        record.extend(self.left_by_setup());

        if !commands.is_empty() {
            let before = self.checkout.changes().await?;
            let runner = Runner::new(self.context)
                .for_setup(self.runs_only_the_bases(commands, base, &before)?);
            for command in commands {
                let run = runner.run(command, self.checkout.folder()).await?;
                if !run.passed() {
                    return Ok(Some(run));
                }
            }
            record.extend(self.settle_changes(&before).await?);
        }

        files::replace(&self.checkout.private_file(READY), record.join("\n"))?;
        self.write_excludes().await.map(|()| None)
    }

    fn runs_only_the_bases(
        &self,
        commands: &[String],
        base: &CommitId,
        edits: &[Change],
    ) -> Result<bool> {
        let (reader, package) = (
            &self.checkout.reader,
            self.context.repository.package.as_str(),
        );
        let mut changed = reader.changed_paths(base, &self.checkout.head()?)?;
        changed.extend(edits.iter().map(|change| change.path.clone()));

        let in_package = |path: &String| path.strip_prefix(package).unwrap_or(path).to_owned();
        let inner: Vec<_> = changed.iter().map(in_package).collect();
        let read = |path: &str| reader.text(base, &format!("{package}{path}"));
        let builds = commands.iter().any(|command| copies_code(command));
        Ok(changed.is_empty()
            || !(builds
                || changed.iter().any(|path| is_manifest(path))
                || runs_changed_code(commands, &inner, &read)))
    }

    /// Returns an ignore pattern for each new file. Setup's edits to tracked files are undone.
    async fn settle_changes(&self, before: &[Change]) -> Result<Vec<String>> {
        let checkout = self.checkout;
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
        self.is_done_as(&setup_fingerprint(&self.context.settings))
    }

    pub fn is_done_as(&self, fingerprint: &str) -> bool {
        self.record().lines().next() == Some(fingerprint)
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
        let (folder, environment) = (self.checkout.folder(), &self.context.launcher.environment);
        let mut patterns = never_committed(&self.context.settings, folder);
        if environment
            .variables(folder)
            .values
            .keys()
            .any(|name| name.starts_with("CARGO_"))
        {
            patterns.push("/target/".into());
        }

        patterns.extend(self.left_by_setup());
        self.checkout.write_excludes(&patterns).await
    }

    /// From the user's own checkout where that has them, which needs no network and no password.
    pub async fn fill_submodules(&self) -> Result<()> {
        let git = &self.checkout.git;
        if !self.checkout.folder().join(".gitmodules").exists() {
            return Ok(());
        }

        let _lock = self.context.lock("worktrees").await?;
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
            let local = self.context.repository.top.as_path().join(path);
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

pub(crate) fn setup_failed(run: &CommandRun) -> Error {
    let run = CommandRun {
        tail: diablo_ecosystems::output::gist(&run.tail),
        ..run.clone()
    };
    Error::failed(format!("worktree.setup failed\n{}", run.describe()))
}

/// Ignore patterns for caches, reports, copied files and plans.
pub fn never_committed(settings: &Settings, checkout: &Path) -> Vec<String> {
    let leftovers = toolchains::ALL.iter().flat_map(|one| one.leftovers);
    let leftovers =
        leftovers.filter(|(sign, _)| sign.is_none_or(|file| checkout.join(file).exists()));
    let mut patterns: Vec<_> = leftovers.map(|(_, pattern)| pattern.to_string()).collect();

    // A report is a result. A glob such as `**/*.xml` is too wide to hide files by.
    let reports = settings.junit.iter().filter(|glob| !glob.starts_with('*'));
    let globs = reports
        .chain(&settings.copy)
        .map(String::as_str)
        .chain([PLANS]);
    patterns.extend(globs.map(|glob| format!("/{}", glob.trim_start_matches("./"))));
    patterns
}

fn setup_fingerprint(wanted: &Settings) -> String {
    fingerprint(&json!([wanted.copy, wanted.setup]).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_stored_with_a_worktree_stays_as_it_is() {
        let wanted = Settings {
            copy: vec![".env".into()],
            setup: vec!["echo \"é\"".into()],
            ..Settings::default()
        };

        assert_eq!(setup_fingerprint(&wanted), "8111b9e770e7c22d");
    }
}
