//! A command that works on no issue. It has a lab, a folder for its output, and no log.

use std::sync::Arc;

use diablo_core::config::Config;
use diablo_host::files;
use diablo_host::lock::Lock;
use diablo_host::ports::Ports;
use diablo_host::process::Launcher;
use diablo_proof::{Lab, Places};

use crate::context::{equip, proof_settings};
use crate::store::project::HIDDEN;
use crate::store::secrets;
use crate::store::step::CurrentStep;
use crate::{Project, Result};

pub(crate) struct Errand {
    pub context: diablo_proof::Context,
    pub step: CurrentStep,
    /// It starts with a dot, as no issue's does.
    name: String,
    ports: Ports,
    _lock: Lock,
}

impl Errand {
    /// Waits for any other of the same command.
    pub async fn open(
        command: &str,
        project: &Project,
        config: &Config,
        mut launcher: Launcher,
    ) -> Result<Self> {
        let (name, memory, repository) = (
            format!(".{command}"),
            project.state_folder(),
            project.repository(),
        );
        files::create_ignored_folder(&memory)?;
        let _lock = repository.lock(command, &launcher.cancel).await?;

        let folder = memory.join(&name);
        files::remove(&folder)?;
        equip(&mut launcher, project, &name)?;
        let step = CurrentStep::new(&folder).for_errand();
        step.begin(Default::default(), "Setup".into(), Default::default());
        let context = diablo_proof::Context {
            settings: proof_settings(config).into(),
            repository,
            places: Places {
                checkout: project.measuring_checkout(&name),
                hidden: memory.join(HIDDEN).join(&name),
                artifacts: folder.join("artifacts"),
                memory,
            },
            launcher,
            secrets: secrets::gather(project, config).into(),
            watcher: Arc::new(step.clone()),
        };
        Ok(Self {
            context,
            step,
            name,
            ports: project.ports(),
            _lock,
        })
    }

    pub fn lab(&self) -> Lab {
        Lab::new(&self.context)
    }

    /// Its checkout stays for the next time.
    pub fn release(&self) {
        self.ports.release(&self.name);
        let _ = files::remove(&self.context.places.hidden);
    }

    pub async fn tidy(&self) {
        self.release();
        let _ = self.lab().remove().await;
    }
}
