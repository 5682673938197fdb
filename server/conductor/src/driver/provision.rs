//! Makes a checkout ready to work in: submodules, copied files and setup commands.

use std::fs;
use std::path::Path;

use super::session::Session;
use crate::error::At;
use crate::git::checkout::{Checkout, exact_pattern};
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
pub(super) const READY: &str = "diablo-ready";

impl Session {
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

    pub(super) fn is_provisioned(&self, checkout: &Checkout) -> bool {
        fs::read_to_string(checkout.private_file(READY)).is_ok_and(|text| text.starts_with(&self.setup_fingerprint()))
    }

    fn setup_fingerprint(&self) -> String {
        fingerprint(&format!("{:?}", self.config.worktree))
    }

    fn left_by_setup(checkout: &Checkout) -> Vec<String> {
        fs::read_to_string(checkout.private_file(READY))
            .unwrap_or_default()
            .lines()
            .skip(1)
            .map(str::to_owned)
            .collect()
    }

    pub(super) async fn write_excludes(&self, checkout: &Checkout) -> Result<()> {
        let mut patterns: Vec<_> = CACHES.map(String::from).into();
        patterns.extend(checkout.folder().join("Cargo.toml").exists().then(|| "/target/".into()));
        // A report is a result. A glob such as `**/*.xml` is too wide to hide files by.
        let reports = self.config.verify.junit.iter().filter(|glob| !glob.starts_with('*'));
        let never_committed = reports.chain(&self.config.worktree.copy).map(String::as_str).chain([PLANS]);
        patterns.extend(never_committed.map(|glob| format!("/{}", glob.trim_start_matches("./"))));
        checkout.write_excludes(&[patterns, Self::left_by_setup(checkout)].concat()).await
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
