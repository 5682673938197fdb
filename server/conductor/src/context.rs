//! What every part needs to know about the command that it works for.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use diablo_base::secrets::Secrets;
use diablo_core::config::Config;

use crate::git::Git;
use crate::process::Launcher;
use crate::store::files;
use crate::store::lock::Lock;
use crate::store::step::CurrentStep;
use crate::{IssueId, Paths, Project, Result};

/// It gives no way to the log: only the driver records.
#[derive(Clone)]
pub(crate) struct Context {
    pub project: Project,
    pub id: IssueId,
    pub paths: Paths,
    pub config: Arc<Config>,
    pub launcher: Launcher,
    /// Masked in all that is stored, shown, posted or handed to an agent.
    pub secrets: Arc<Secrets>,
    pub step: CurrentStep,
}

impl Context {
    pub fn new(
        project: &Project,
        id: &IssueId,
        config: Config,
        launcher: Launcher,
        secrets: Secrets,
    ) -> Self {
        let paths = project.paths(id);
        Self {
            project: project.clone(),
            id: id.clone(),
            step: CurrentStep::new(&paths),
            paths,
            config: Arc::new(config),
            launcher,
            secrets: Arc::new(secrets),
        }
    }

    /// Gives its processes their port, and the redirect for Python. The issue's lock must be held.
    pub fn equip(&mut self) -> Result<()> {
        let hook = self.project.state_folder().join(".python");
        let (file, text) = (
            hook.join("sitecustomize.py"),
            include_str!("../templates/sitecustomize.py"),
        );
        if !std::fs::read(&file).is_ok_and(|found| found == text.as_bytes()) {
            files::replace(&file, text)?;
        }

        if let Some(sandbox) = &self.launcher.sandbox {
            crate::git::confined::write_stand_ins(&sandbox.layout.hooks)?;
        }

        let environment = Arc::make_mut(&mut self.launcher.environment);
        environment.port = self.project.claim_port(&self.id);
        environment.python_hook = Some(hook);
        Ok(())
    }

    /// Masks the secrets in a file that a model or git has written.
    pub fn mask_file(&self, path: &Path) -> Result<()> {
        let is_plain = path.symlink_metadata().is_ok_and(|found| found.is_file());
        let bytes = is_plain
            .then(|| std::fs::read(path).ok())
            .flatten()
            .unwrap_or_default();
        match self.secrets.mask_bytes(&bytes) {
            Cow::Owned(masked) => files::replace_in_checkout(path, masked),
            Cow::Borrowed(_) => Ok(()),
        }
    }

    /// Git in the repository that the checkouts belong to.
    pub fn git(&self) -> Git {
        Git::new(&self.launcher, self.project.repository())
    }

    /// Waits for a lock that all of the repository's runs share.
    pub async fn lock_repository(&self, purpose: &str) -> Result<Lock> {
        files::create_ignored_folder(&self.project.shared_folder())?;
        let path = self
            .project
            .shared_folder()
            .join(format!(".{purpose}.lock"));
        Lock::wait(&path, &self.launcher.cancel).await
    }
}
