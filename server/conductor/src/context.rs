//! What every part needs to know about the command that it works for.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use diablo_base::error::At;
use diablo_base::secrets::Secrets;
use diablo_core::config::Config;
use diablo_ecosystems::runners::asking;
use diablo_host::files;
use diablo_host::git::Git;
use diablo_host::lock::Lock;
use diablo_host::process::Launcher;
use diablo_proof::{Lab, Places, Settings};

use crate::store::labs;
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
            step: CurrentStep::new(paths.state()),
            paths,
            config: Arc::new(config),
            launcher,
            secrets: Arc::new(secrets),
        }
    }

    /// The part of it that a proof may know.
    pub fn for_proof(&self) -> diablo_proof::Context {
        diablo_proof::Context {
            settings: proof_settings(&self.config).into(),
            repository: self.project.repository(),
            places: Places {
                checkout: self.project.measuring_checkout(self.id.as_str()),
                memory: self.project.state_folder(),
                hidden: self.paths.hidden(),
                artifacts: self.paths.artifacts(),
            },
            launcher: self.launcher.clone(),
            secrets: self.secrets.clone(),
            watcher: Arc::new(self.step.clone()),
        }
    }

    pub fn lab(&self) -> Lab {
        Lab::new(&self.for_proof())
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
        Git::new(&self.launcher, self.project.top())
    }

    /// Waits for a lock that all of the repository's runs share.
    pub async fn lock_repository(&self, purpose: &str) -> Result<Lock> {
        self.project
            .repository()
            .lock(purpose, &self.launcher.cancel)
            .await
    }
}

pub(crate) fn proof_settings(config: &Config) -> Settings {
    let Config {
        verify, worktree, ..
    } = config;
    Settings {
        commands: verify.final_commands().to_vec(),
        stage_commands: verify.after(true).to_vec(),
        hidden_commands: verify.hidden.clone(),
        junit: verify.junit.clone(),
        tests: verify.tests.clone(),
        protect: verify.protect.clone(),
        copy: worktree.copy.clone(),
        setup: worktree.setup.clone(),
        budget: verify
            .mutation
            .budget_ms
            .map(|ms| Duration::from_millis(ms.into())),
        confinement: serde_json::json!(config.sandbox).to_string(),
        max_file_bytes: config.limits.max_file_bytes.get(),
    }
}

/// Gives a launcher's processes their port, and the hooks for Python and Node. The owner's lock must be held.
pub(crate) fn equip(launcher: &mut Launcher, project: &Project, owner: &str) -> Result<()> {
    let hook = project.state_folder().join(".python");
    for (name, text) in asking::HOOKS {
        files::install_script(&hook.join(name), text)?;
    }

    labs::note_use(project, owner)?;
    if let Some(sandbox) = &launcher.sandbox {
        diablo_host::git::confined::write_stand_ins(&sandbox.layout.hooks)?;
    }

    let environment = Arc::make_mut(&mut launcher.environment);
    environment.port = project.ports().claim(owner);
    environment.hooks = Some(hook);
    environment.cases = project.measuring_checkout(owner).with_file_name(".cases");
    environment.evidence = environment.cases.with_file_name(".evidence");
    files::remove(&environment.evidence)?;
    [&environment.cases, &environment.evidence]
        .iter()
        .try_for_each(|folder| std::fs::create_dir_all(folder).at(folder))
}
