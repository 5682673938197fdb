//! A repository, and a project's place in it.

use std::path::{Path, PathBuf};

use diablo_base::{Error, Result};
use tokio_util::sync::CancellationToken;

use crate::files;
use crate::git::Git;
use crate::git::read::Reader;
use crate::lock::Lock;
use crate::process::Launcher;

#[derive(Debug, Clone)]
pub struct Repository {
    /// The top of the user's checkout.
    pub top: PathBuf,
    /// The project's path from there, with a slash. Empty at the top.
    pub package: String,
    /// Where git is run: the top, or a repository that stands in for the user's.
    pub place: PathBuf,
    /// Holds the locks that all of its packages share.
    pub shared: PathBuf,
}

impl Repository {
    pub fn reader(&self) -> Result<Reader> {
        Reader::discover(&self.place).ok_or_else(|| {
            Error::refused("this is not a git repository", "Run `git init` and commit.")
        })
    }

    pub fn git(&self, launcher: &Launcher) -> Git {
        Git::new(launcher, &self.place)
    }

    /// The project's folder in a checkout.
    pub fn within(&self, checkout: &Path) -> PathBuf {
        checkout.join(&self.package).components().collect()
    }

    /// Waits for as long as it takes, unless interrupted.
    pub async fn lock(&self, purpose: &str, cancel: &CancellationToken) -> Result<Lock> {
        files::create_ignored_folder(&self.shared)?;
        Lock::wait(&self.shared.join(format!(".{purpose}.lock")), cancel).await
    }
}
