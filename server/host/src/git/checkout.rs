//! A working tree that Diablo owns: its state, and the way back to an earlier one.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use diablo_base::error::At;
use diablo_base::evidence::Snapshot;
use diablo_base::id::{CommitId, TreeId};
use diablo_base::{Error, Result, pattern};

use super::Git;
use super::read::Reader;
use crate::process::output::Output;
use crate::process::{Launcher, Process, Purpose};

/// A path that differs from HEAD.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub untracked: bool,
}

#[derive(Clone)]
pub struct Checkout {
    pub git: Git,
    pub reader: Rc<Reader>,
    /// None for the measuring checkout, which is on no branch.
    pub branch: Option<String>,
}

impl Checkout {
    /// None unless the folder is a whole worktree.
    pub fn open(launcher: &Launcher, folder: &Path, branch: Option<&str>) -> Option<Self> {
        if let Some(sandbox) = &launcher.sandbox {
            super::pointers::mend_pointer(
                &Reader::discover(&sandbox.layout.repository)?.common_dir,
                folder,
            )?;
        }
        let reader = folder
            .join(".git")
            .is_file()
            .then(|| Reader::discover(folder))??;
        // Git writes the index last, so a worktree without one was never finished.
        if Some(&reader.top) != folder.canonicalize().ok().as_ref()
            || !reader.git_dir.join("index").exists()
        {
            return None;
        }
        // Hooks in an ignored folder, as husky installs them, are only in the user's checkout.
        let hooks = reader
            .setting("core.hooksPath")
            .filter(|path| !reader.holds("HEAD", path.trim_start_matches("./")));
        let hooks = hooks
            .map(|path| launcher.environment.top.join(path))
            .filter(|folder| folder.is_dir());

        let git = Git {
            hooks,
            // The sandbox has git use its stand-ins, and there is none for such a hook.
            is_plain: reader.has_no_filter()
                && (launcher.sandbox.is_some() || reader.has_no_plumbing_hook()),
            folders: Some((reader.git_dir.clone(), reader.common_dir.clone())),
            excludes: Some(reader.git_dir.join("diablo-exclude")),
            ..Git::new(launcher, folder)
        };
        Some(Self {
            git,
            reader: Rc::new(reader),
            branch: branch.map(str::to_owned),
        })
    }

    /// For putting things back after a cancel.
    pub fn uninterruptible(&self) -> Self {
        Self {
            git: self.git.uninterruptible(),
            reader: self.reader.clone(),
            branch: self.branch.clone(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.git.folder
    }

    /// A file of Diablo's own that goes when the worktree does.
    pub fn private_file(&self, name: &str) -> PathBuf {
        self.reader.git_dir.join(name)
    }

    pub fn head(&self) -> Result<CommitId> {
        self.reader
            .commit("HEAD")
            .ok_or_else(|| Error::failed(format!("{} is on no commit", self.folder().display())))
    }

    pub fn is_on_branch(&self) -> bool {
        self.reader.current_branch() == self.branch
    }

    /// Only the holder of the run's lock uses this worktree, so a lock file that it finds here is a dead one's.
    pub fn clear_stale_locks(&self) {
        let branch = self.branch.iter().map(|branch| {
            self.reader
                .common_dir
                .join(format!("refs/heads/{branch}.lock"))
        });
        for lock in branch.chain(["index.lock", "HEAD.lock"].map(|name| self.private_file(name))) {
            let _ = fs::remove_file(lock);
        }
    }

    /// A rebase that has stopped, or conflicts that are not resolved.
    pub async fn unfinished_operation(&self) -> Result<Option<&'static str>> {
        if ["rebase-merge", "rebase-apply"]
            .iter()
            .any(|name| self.private_file(name).exists())
        {
            return Ok(Some("a rebase that is not finished"));
        }
        Ok(
            (!self.git.run(&["ls-files", "--unmerged"]).await?.is_empty())
                .then_some("conflicts that are not resolved"),
        )
    }

    /// Fails if it is the `commit-msg` hook that turns this message down, which no Worker can mend.
    pub async fn require_fit_message(&self, message: &str) -> Result<()> {
        let output = self.run_message_hook(message).await?;
        if output.succeeded() {
            return Ok(());
        } else if output.denial().is_some() {
            return Err(super::failed("commit", &output));
        }

        let subject = message.lines().next().unwrap_or_default();
        Err(Error::failed(format!(
            "The commit-msg hook refuses Diablo's message; set integration.commitMessage\nIt was: {subject}\n{}",
            output.stderr
        )))
    }

    /// It succeeds if there is no such hook.
    pub async fn run_hook(&self, name: &str, arguments: &[&str]) -> Result<Output> {
        let asked = ["hook", "run", "--ignore-missing", name, "--"];
        self.git.attempt(&[&asked, arguments].concat()).await
    }

    pub async fn run_message_hook(&self, message: &str) -> Result<Output> {
        let file = self.private_file("COMMIT_EDITMSG");
        fs::write(&file, format!("{message}\n")).at(&file)?;
        self.run_hook("commit-msg", &[&file.to_string_lossy()])
            .await
    }

    /// The paths that a merge has left unresolved.
    pub async fn conflicts(&self) -> Result<Vec<String>> {
        self.git
            .list(&["diff", "--name-only", "-z", "--diff-filter=U"])
            .await
    }

    /// Whether a commit was made or a file was saved after this time.
    pub async fn is_touched_after(&self, time: SystemTime) -> Result<bool> {
        let files = self
            .changes()
            .await?
            .into_iter()
            .map(|change| self.folder().join(change.path));
        let mut times = files
            .chain([self.private_file("logs/HEAD")])
            .flat_map(|path| path.metadata()?.modified());
        Ok(times.any(|changed| changed > time))
    }

    pub async fn changes(&self) -> Result<Vec<Change>> {
        self.changes_in("--untracked-files=all").await
    }

    pub async fn changes_in(&self, untracked: &str) -> Result<Vec<Change>> {
        let asked = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules=untracked",
            untracked,
        ];
        let entries = self.git.list(&asked).await?;
        Ok(entries
            .iter()
            .filter_map(|entry| {
                Some(Change {
                    path: entry.get(3..)?.to_owned(),
                    untracked: entry.starts_with("??"),
                })
            })
            .collect())
    }

    /// Stages everything and names the tree.
    pub async fn stage(&self) -> Result<TreeId> {
        self.git.run(&["add", "--all", "--sparse"]).await?;
        self.staged_tree().await
    }

    pub async fn staged_tree(&self) -> Result<TreeId> {
        self.git.run(&["write-tree"]).await.map(TreeId::new)
    }

    /// The state of a worktree that is known to be clean.
    pub fn clean_snapshot(&self) -> Result<Snapshot> {
        Ok(self.snapshot_of(&self.head()?))
    }

    pub fn snapshot_of(&self, commit: &CommitId) -> Snapshot {
        Snapshot {
            head: commit.to_owned(),
            tree: self.reader.tree(commit).unwrap_or_default(),
        }
    }

    pub async fn snapshot(&self) -> Result<Snapshot> {
        let clean = self.clean_snapshot()?;
        Ok(if self.changes().await?.is_empty() {
            clean
        } else {
            Snapshot {
                tree: self.stage().await?,
                ..clean
            }
        })
    }

    /// Makes git see files that were marked to be overlooked.
    pub async fn reveal_hidden(&self) -> Result<()> {
        let entries = self.git.list(&["ls-files", "-v", "-z"]).await?;
        let is_sparse = self.private_file("info/sparse-checkout").exists();
        let hidden = entries
            .iter()
            .filter_map(|entry| entry.split_once(' '))
            .filter(|(tag, path)| {
                matches!(*tag, "h" | "s")
                    || (*tag == "S" && !is_sparse)
                    || (*tag == "S" && self.folder().join(path).exists())
            });
        for paths in hidden.map(|(_, path)| path).collect::<Vec<_>>().chunks(200) {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git
                    .run(&[&["update-index", flag, "--"], paths].concat())
                    .await?;
            }
        }
        Ok(())
    }

    /// Goes back to a snapshot. Ignored files stay.
    pub async fn restore(&self, snapshot: &Snapshot) -> Result<()> {
        let git = self.git.uninterruptible();
        // A reset must not move a branch that a command has switched to.
        match &self.branch {
            _ if self.is_on_branch() => {}
            Some(branch) => drop(
                git.run(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])
                    .await?,
            ),
            None => drop(
                git.run(&["update-ref", "--no-deref", "HEAD", &snapshot.head])
                    .await?,
            ),
        }

        git.run(&["reset", "--quiet", "--hard", &snapshot.head])
            .await?;
        if !git.succeeds(&["clean", "-ffdq"]).await? {
            // A read-only folder is in the way.
            let open_up =
                Process::new(Purpose::Query, "chmod", self.folder()).args(["-R", "u+rwX", "."]);
            git.launcher.output(&open_up).await?;
            git.run(&["clean", "-ffdq"]).await?;
        }
        if self.reader.tree(&snapshot.head).as_ref() != Some(&snapshot.tree) {
            git.run(&["read-tree", "--reset", "-u", &snapshot.tree])
                .await?;
        }
        if self.folder().join(".gitmodules").exists() {
            git.attempt(&[
                "submodule",
                "update",
                "--recursive",
                "--force",
                "--no-fetch",
            ])
            .await?;
        }
        Ok(())
    }

    /// Puts paths as a commit has them, in the index and on disk. One that it lacks is removed.
    pub async fn lay_over(&self, commit: &str, paths: &[String]) -> Result<()> {
        let (present, absent): (Vec<_>, Vec<_>) = paths
            .iter()
            .cloned()
            .partition(|path| self.reader.blob(commit, path).is_some());
        self.git
            .for_paths(&["rm", "-rfq", "--sparse", "--ignore-unmatch"], &absent)
            .await?;
        self.git
            .for_paths(
                &[
                    "restore",
                    "--staged",
                    "--worktree",
                    "--ignore-skip-worktree-bits",
                    "--source",
                    commit,
                ],
                &present,
            )
            .await
    }

    /// Keeps paths out of every commit, as if the user's global ignore file listed them.
    pub async fn write_excludes(&self, patterns: &[String]) -> Result<()> {
        self.git
            .write_excludes(&self.private_file("diablo-exclude"), patterns)
            .await
    }
}

/// An ignore pattern for exactly this path.
pub fn exact_pattern(path: &str) -> String {
    format!("/{}", pattern!(r"[\\*?\[ ]").replace_all(path, r"\$0"))
}
