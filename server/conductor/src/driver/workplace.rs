//! Makes, mends and removes the branch and the checkouts that work happens in.

use std::fs;
use std::path::Path;

use super::session::Session;
use crate::error::At;
use crate::git::checkout::{Checkout, exact_pattern};
use crate::history::event::{Branch, Event};
use crate::history::state::Phase;
use crate::process::shell;
use crate::proof::measurement::CommandRun;
use crate::store::files;
use crate::store::project::PLANS;
use crate::text::fingerprint;
use crate::{Error, Result};

/// What tools leave behind wherever they run. No commit wants it, whatever the project's ignore file forgets.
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
/// Holds a fingerprint of the setup that has run, then an ignore pattern for each thing that it left.
const READY: &str = "diablo-ready";

impl Session {
    /// The issue's worktree, on its branch, with the plan in it. Whatever of that is missing is made again.
    pub(crate) async fn worktree(&mut self) -> Result<Checkout> {
        self.ensure_branch().await?;
        let (folder, branch) = (self.paths.worktree().to_owned(), self.branch_name());
        if self.existing_worktree().is_none() && folder.join(".git").is_file() {
            // The repository may have been moved.
            self.git().attempt(&["worktree", "repair", &folder.to_string_lossy()]).await?;
        }
        let worktree = match self.existing_worktree() {
            Some(worktree) => worktree,
            None => {
                if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
                    let aside = self.paths.state().join(format!("stray-{}", self.launcher.run_id));
                    fs::rename(&folder, &aside).at(&folder)?;
                    self.warn(format!(
                        "{} was no worktree; it is now {}",
                        self.project.display(&folder),
                        self.project.display(&aside)
                    ))?;
                }
                self.add_checkout(&folder, &branch, true).await?
            }
        };
        worktree.clear_stale_locks();
        self.write_excludes(&worktree).await?;
        files::create_ignored_folder(&folder.join(PLANS))?;
        self.follow_target(&worktree).await?;
        let state = self.state();
        let drafted = state.draft.as_ref().and_then(|talk| talk.text.as_ref()).or(state.proposal.as_ref());
        if let Some(text) = drafted.or(state.frozen.as_ref().map(|frozen| &frozen.text)) {
            files::create(&self.paths.plan(), text)?;
        }
        Ok(worktree)
    }

    async fn ensure_branch(&mut self) -> Result<()> {
        let (reader, name) = (self.project.reader()?, self.branch_name());
        let tip = reader.branch_tip(&name);
        let create =
            async |commit: &str| self.git().run(&["update-ref", &format!("refs/heads/{name}"), commit, ""]).await;
        if self.state().branch.is_some() {
            if tip.is_some() {
                return Ok(());
            } else if let Some(commit) = reader
                .commit(&format!("refs/remotes/origin/{name}"))
                .filter(|remote| reader.is_ancestor(&self.state().head, remote))
                .or_else(|| reader.commit(&self.state().head))
            {
                create(&commit).await?;
                return self.warn(format!("The branch {name} was missing, and is back at its last commit"));
            }
        }
        let (target, target_tip) = self.project.target(&self.config)?;
        let base = match tip {
            Some(tip) => reader.merge_base(&target_tip, &tip).ok_or_else(|| {
                Error::failed(format!("the branch {name} exists and shares no history with {target}"))
                    .hint("Rename or delete it.")
            })?,
            None => create(&target_tip).await.map(|_| target_tip)?,
        };
        self.record(Event::BranchCut(Branch { name, target, base }))
    }

    /// A branch with no work on it yet starts from where the target is now, not from where it was at planning.
    async fn follow_target(&mut self, worktree: &Checkout) -> Result<()> {
        let state = self.state();
        let untouched = state.passed.is_empty() && !state.unguarded && state.attempt.phase == Phase::Start;
        let Some(branch) = state.branch.clone().filter(|branch| untouched && branch.base == state.head) else {
            return Ok(());
        };
        let (target, tip) = self.project.target(&self.config)?;
        let is_empty = worktree.is_on_branch() && [&branch.base, &tip].contains(&&worktree.head()?);
        if tip == branch.base || !is_empty || !worktree.changes().await?.is_empty() {
            return Ok(());
        }
        worktree.git.run(&["reset", "--quiet", "--hard", &tip]).await?;
        files::remove(&worktree.private_file(READY))?;
        self.record(Event::BranchCut(Branch { target, base: tip, ..branch }))
    }

    pub(super) fn base(&self) -> Result<String> {
        let (reader, state) = (self.project.reader()?, self.state());
        Ok(state
            .branch
            .as_ref()
            .map(|branch| crate::views::standing::base_of(&reader, branch, &state.head))
            .unwrap_or_default())
    }

    async fn add_checkout(&self, folder: &Path, start: &str, on_branch: bool) -> Result<Checkout> {
        files::create_ignored_folder(&self.project.worktrees())?;
        self.remove_checkout(folder).await?;
        let _turn = self.take_turn("worktrees").await?;
        let (git, path) = (self.git(), folder.to_string_lossy());
        // Forgets one that was deleted by hand. `worktree prune` would forget the user's own as well.
        git.attempt(&["worktree", "remove", "--force", "--force", &path]).await?;
        git.run(&["worktree", "add", "--quiet", if on_branch { "--checkout" } else { "--detach" }, &path, start])
            .await?;
        Checkout::open(&self.launcher, folder, on_branch.then_some(start))
            .ok_or_else(|| Error::failed(format!("git made no usable worktree at {path}")))
    }

    /// A ready checkout of a commit, on no branch.
    pub(super) async fn scratch_checkout(&self, commit: &str) -> Result<Checkout> {
        let checkout = self.add_checkout(&self.paths.scratch_checkout(), commit, false).await?;
        self.write_excludes(&checkout).await.map(|()| checkout)
    }

    pub(crate) async fn remove_checkout(&self, folder: &Path) -> Result<()> {
        if !folder.exists() {
            return Ok(());
        }
        // By hand and first: git refuses a worktree with submodules, and a large build folder would hold up other runs.
        files::remove(folder)?;
        let _turn = self.take_turn("worktrees").await.ok();
        self.git()
            .uninterruptible()
            .attempt(&["worktree", "remove", "--force", "--force", &folder.to_string_lossy()])
            .await
            .map(drop)
    }

    fn setup_fingerprint(&self) -> String {
        fingerprint(&format!("{:?}", self.config.worktree))
    }

    pub(super) fn is_provisioned(&self, checkout: &Checkout) -> bool {
        fs::read_to_string(checkout.private_file(READY)).is_ok_and(|text| text.starts_with(&self.setup_fingerprint()))
    }

    fn left_by_setup(checkout: &Checkout) -> Vec<String> {
        fs::read_to_string(checkout.private_file(READY))
            .unwrap_or_default()
            .lines()
            .skip(1)
            .map(str::to_owned)
            .collect()
    }

    async fn write_excludes(&self, checkout: &Checkout) -> Result<()> {
        let mut patterns: Vec<_> = CACHES.map(String::from).into();
        patterns.extend(checkout.folder().join("Cargo.toml").exists().then(|| "/target/".into()));
        // A report is a result. A glob such as `**/*.xml` is too wide to hide files by.
        let reports = self.config.verify.junit.iter().filter(|glob| !glob.starts_with('*'));
        let never_committed = reports.chain(&self.config.worktree.copy).map(String::as_str).chain([PLANS]);
        patterns.extend(never_committed.map(|glob| format!("/{}", glob.trim_start_matches("./"))));
        checkout.write_excludes(&[patterns, Self::left_by_setup(checkout)].concat()).await
    }

    /// Submodules, `worktree.copy` and `worktree.setup`. Nothing that they leave is ever committed.
    pub(super) async fn provision(&self, checkout: &Checkout) -> Result<()> {
        self.fill_submodules(checkout).await?;
        for path in self.config.worktree.copy.iter().flat_map(|glob| files::matching(self.project.root(), glob)) {
            copy_missing(self.project.root(), checkout.folder(), &path)?;
        }
        let mut left = Self::left_by_setup(checkout);
        if !self.config.worktree.setup.is_empty() {
            let before = checkout.changes().await?;
            for command in &self.config.worktree.setup {
                let run = self.shell(command, checkout).await?;
                if !run.passed() {
                    return Err(Error::failed(format!("worktree.setup failed\n{}", run.describe())));
                }
            }
            let mut after = checkout.changes().await?;
            if after.len() > 500 {
                after = checkout.changes_in("--untracked-files=normal").await?;
            }
            let (new, edited): (Vec<_>, Vec<_>) =
                after.into_iter().filter(|change| !before.contains(change)).partition(|(_, new)| *new);
            checkout.lay_over("HEAD", &edited.into_iter().map(|(path, _)| path).collect::<Vec<_>>()).await?;
            left.extend(new.iter().map(|(path, _)| exact_pattern(path)));
        }
        files::replace(&checkout.private_file(READY), [vec![self.setup_fingerprint()], left].concat().join("\n"))?;
        self.write_excludes(checkout).await
    }

    /// From the user's own checkout where that has them, which needs no network and no password.
    async fn fill_submodules(&self, checkout: &Checkout) -> Result<()> {
        if !checkout.folder().join(".gitmodules").exists() {
            return Ok(());
        }
        let _turn = self.take_turn("worktrees").await?;
        let listed =
            checkout.git.attempt(&["config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"]).await?;
        for (key, path) in listed.stdout.split('\0').filter_map(|entry| entry.split_once('\n')) {
            let local = self.project.root().join(path);
            if local.join(".git").exists() && checkout.git.succeeds(&["submodule", "init", "--", path]).await? {
                let url = format!("{}url={}", key.trim_end_matches("path"), local.display());
                checkout
                    .git
                    .attempt(&["-c", "protocol.file.allow=always", "-c", &url, "submodule", "update", "--", path])
                    .await?;
            }
        }
        checkout.git.run(&["submodule", "update", "--init", "--recursive"]).await.map(drop)
    }

    pub(super) async fn shell(&self, command: &str, checkout: &Checkout) -> Result<CommandRun> {
        self.pulse.doing(command);
        let progress = |line: &str| self.pulse.doing(&format!("{command}: {line}"));
        shell::run(&self.launcher, command, checkout.folder(), &self.step_file("output.log")?, &progress).await
    }
}

fn copy_missing(from: &Path, to: &Path, path: &str) -> Result<()> {
    for entry in
        walkdir::WalkDir::new(from.join(path)).into_iter().flatten().filter(|entry| !entry.file_type().is_dir())
    {
        let target = to.join(entry.path().strip_prefix(from).unwrap_or(Path::new(path)));
        if fs::symlink_metadata(&target).is_err() {
            target.parent().map_or(Ok(()), fs::create_dir_all).at(&target)?;
            match fs::read_link(entry.path()).ok().filter(|_| entry.depth() > 0) {
                Some(link) => std::os::unix::fs::symlink(link, &target).at(&target)?,
                None => fs::copy(entry.path(), &target).map(drop).at(entry.path())?,
            }
        }
    }
    Ok(())
}
