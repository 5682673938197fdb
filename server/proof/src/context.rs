//! All that a proof is given beside its subject.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use diablo_base::Result;
use diablo_base::secrets::Secrets;
use diablo_host::git::Git;
use diablo_host::lock::Lock;
use diablo_host::process::Launcher;
use diablo_host::repository::Repository;

#[derive(Clone)]
pub struct Context {
    pub settings: Arc<Settings>,
    pub repository: Repository,
    pub places: Places,
    pub launcher: Launcher,
    /// Masked in all that is stored or shown.
    pub secrets: Arc<Secrets>,
    pub watcher: Arc<dyn Watcher>,
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// What finished work must pass.
    pub commands: Vec<String>,
    /// What a stage must pass.
    pub stage_commands: Vec<String>,
    pub hidden_commands: Vec<String>,
    /// Globs for the reports that the commands write.
    pub junit: Vec<String>,
    /// Globs for files that are tests whatever their names, and after a `!` for those that are none.
    pub tests: Vec<String>,
    /// Globs for what the change may not touch.
    pub protect: Vec<String>,
    /// Globs for the user's files that a checkout gets.
    pub copy: Vec<String>,
    pub setup: Vec<String>,
    /// For all wrong versions together. By default it follows from how long the checks take.
    pub budget: Option<Duration>,
    pub max_file_bytes: u64,
    /// Stands for the sandbox's settings.
    pub confinement: String,
}

#[derive(Debug, Clone)]
pub struct Places {
    /// The measuring checkout.
    pub checkout: PathBuf,
    /// Holds what proofs share.
    pub memory: PathBuf,
    /// Holds what the hidden commands printed.
    pub hidden: PathBuf,
    /// Holds what the checks left to look at.
    pub artifacts: PathBuf,
}

/// Whoever follows a proof.
pub trait Watcher {
    /// The file that takes what the commands print.
    fn log(&self) -> Result<PathBuf>;
    fn doing(&self, activity: &str);
    /// How far the step has come, as in `12 of 40`.
    fn counting(&self, progress: &str);
    fn warn(&self, text: String);
}

impl Context {
    pub fn git(&self) -> Git {
        self.repository.git(&self.launcher)
    }

    /// Waits for a lock that all of the repository's commands share.
    pub async fn lock(&self, purpose: &str) -> Result<Lock> {
        self.repository.lock(purpose, &self.launcher.cancel).await
    }
}

impl Settings {
    /// Both lists of commands, with each command once.
    pub fn all_commands(&self) -> Vec<String> {
        let others = self
            .stage_commands
            .iter()
            .filter(|command| !self.commands.contains(command));
        self.commands.iter().chain(others).cloned().collect()
    }

    /// `checks_ms` is how long one run of the checks takes.
    pub(crate) fn budget_for(&self, checks_ms: u64) -> Duration {
        let usual = checks_ms.saturating_mul(10).clamp(30_000, 600_000);
        self.budget.unwrap_or(Duration::from_millis(usual))
    }
}
