//! The checkout in which everything is measured. No agent works in it, so it holds only a commit,
//! `worktree.copy`, and what setup and the commands make. It is kept, so builds are incremental.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use diablo_base::evidence::CommandRun;
use diablo_base::id::CommitId;
use diablo_base::{ErrorKind, Result};
use diablo_ecosystems::languages::is_test;
use diablo_ecosystems::scripts::executed_by;
use diablo_ecosystems::shell::copies_code;
use diablo_ecosystems::toolchains::{is_manifest, reinstalls};
use diablo_host::files;
use diablo_host::git::checkout::Checkout;

use super::detection::{OnDisk, missing_for};
use super::provision::Provisioner;
use super::{neighbours, removed_packages, worktrees};
use crate::context::Context;

/// Names the commit at which dependencies were last installed with success.
const INSTALLED: &str = "diablo-installed";

/// While this exists, the checkout or a build in it may hold a wrong version.
pub(crate) const SPOILED: &str = "diablo-spoiled";

/// A checkout in which commands can run, or the setup command that failed in it.
pub(crate) type Prepared = std::result::Result<Checkout, Box<CommandRun>>;

#[derive(Clone)]
pub(crate) struct MeasuringCheckout {
    context: Context,
    /// This command has brought its copies and ignore rules up to date.
    furnished: Rc<Cell<bool>>,
}

impl MeasuringCheckout {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            furnished: Rc::default(),
        }
    }

    fn provisioner<'a>(&'a self, checkout: &'a Checkout) -> Provisioner<'a> {
        Provisioner {
            context: &self.context,
            checkout,
        }
    }

    /// The checkout at exactly this commit, whatever a killed run left in it. No setup is run.
    pub async fn at(&self, commit: &CommitId) -> Result<Checkout> {
        let context = &self.context;
        if let Some(checkout) = Checkout::open(&context.launcher, &context.places.checkout, None)
            && !checkout.private_file(SPOILED).exists()
        {
            checkout.clear_stale_locks();
            match checkout.restore(&checkout.snapshot_of(commit)).await {
                Err(error) if error.kind != ErrorKind::Interrupted => {}
                restored => return restored.map(|()| checkout),
            }
        }
        self.afresh(commit).await
    }

    /// The checkout at this commit, with its dependencies. `base` is what the work stands on.
    pub async fn ready_at(&self, commit: &CommitId, base: &CommitId) -> Result<Prepared> {
        let checkout = self.at(commit).await?;
        removed_packages::unblock(&checkout)?;
        self.furnish(&checkout).await?;

        let prepared = match self.context.settings.setup.as_slice() {
            [] => self.install_unasked(checkout, commit, base).await?,
            setup if self.is_installed(&checkout, commit, setup) => Ok(checkout),
            setup => self.install(checkout, commit, base, setup).await?,
        };
        if let Ok(checkout) = &prepared {
            self.provisioner(checkout).redirect_links()?;
            removed_packages::block(checkout, commit, base)?;
        }
        Ok(prepared)
    }

    async fn afresh(&self, commit: &CommitId) -> Result<Checkout> {
        self.furnished.set(false);
        let checkout =
            worktrees::add(&self.context, &self.context.places.checkout, commit, false).await?;
        self.provisioner(&checkout)
            .write_excludes()
            .await
            .map(|()| checkout)
    }

    /// The person may have mended a copied file since the last command, so a newer one is taken.
    async fn furnish(&self, checkout: &Checkout) -> Result<()> {
        let provisioner = self.provisioner(checkout);
        provisioner.fill_submodules().await?;
        provisioner.link_path_dependencies()?;
        if !self.furnished.replace(true) {
            let Context {
                repository,
                settings,
                ..
            } = &self.context;
            neighbours::lend_packages(repository, checkout.folder(), settings.setup.is_empty())?;
            provisioner.copy_files(true)?;
            provisioner.write_excludes().await?;
        }
        Ok(())
    }

    async fn furnished_afresh(&self, commit: &CommitId) -> Result<Checkout> {
        let checkout = self.afresh(commit).await?;
        self.furnish(&checkout).await.map(|()| checkout)
    }

    /// Whether the last setup still holds: the same commands, manifests and scripts.
    fn is_installed(&self, checkout: &Checkout, commit: &CommitId, setup: &[String]) -> bool {
        let Some(last) = last_installed(checkout).filter(|_| self.provisioner(checkout).is_done())
        else {
            return false;
        };
        let Ok(changed) = checkout.reader.changed_paths(&last, commit) else {
            return false;
        };

        if setup.iter().any(|command| copies_code(command)) {
            return changed.is_empty();
        }

        let scripts = executed_by(setup, &|path| checkout.reader.text(commit, path));
        !changed
            .iter()
            .any(|path| is_manifest(path) || scripts.contains(path))
    }

    /// What an earlier setup left may be what makes a repeat fail, so that gets a fresh try.
    async fn install(
        &self,
        mut checkout: Checkout,
        commit: &CommitId,
        base: &CommitId,
        commands: &[String],
    ) -> Result<Prepared> {
        let record = checkout.private_file(INSTALLED);
        let is_repeat = record.exists();
        files::replace(&record, "")?;

        let mut failure = self.provisioner(&checkout).set_up(commands, base).await?;
        if failure.is_some() && is_repeat {
            checkout = self.furnished_afresh(commit).await?;
            files::replace(&checkout.private_file(INSTALLED), "")?;
            failure = self.provisioner(&checkout).set_up(commands, base).await?;
        }

        match failure {
            Some(run) => Ok(Err(Box::new(run))),
            None => {
                files::replace(&checkout.private_file(INSTALLED), &**commit).map(|()| Ok(checkout))
            }
        }
    }

    /// With no `worktree.setup`, the commands use what the user has installed, which lacks whatever
    /// the branch has added to a manifest.
    async fn install_unasked(
        &self,
        checkout: Checkout,
        commit: &CommitId,
        base: &CommitId,
    ) -> Result<Prepared> {
        let changed = checkout.reader.changed_paths(base, commit)?;
        let commands = installs_for(checkout.folder(), &changed);
        if commands.is_empty() {
            // An earlier commit's packages must not stand in for those that this one lacks.
            let is_stale = commit != base && checkout.private_file(INSTALLED).exists();
            return Ok(Ok(if is_stale {
                self.furnished_afresh(commit).await?
            } else {
                checkout
            }));
        } else if self.is_installed(&checkout, commit, &commands) {
            return Ok(Ok(checkout));
        }

        let failure = match self.install(checkout, commit, base, &commands).await? {
            Ok(checkout) => return Ok(Ok(checkout)),
            Err(failure) => failure,
        };

        // The guess is Diablo's own, so it counts against the branch only if it suits the base.
        let on_base = self.furnished_afresh(base).await?;
        let commands = installs_for(on_base.folder(), &changed);
        if !commands.is_empty() && self.install(on_base, base, base, &commands).await?.is_ok() {
            return Ok(Err(failure));
        }

        self.context.watcher.warn(format!(
            "The branch changes its dependencies, and `{}` does not work here, so the commands \
             use what you have installed. Set worktree.setup",
            failure.command
        ));
        let checkout = self.furnished_afresh(commit).await?;
        self.provisioner(&checkout).set_up(&[], base).await?;
        files::replace(&checkout.private_file(INSTALLED), &**commit).map(|()| Ok(checkout))
    }
}

fn last_installed(checkout: &Checkout) -> Option<CommitId> {
    let text = std::fs::read_to_string(checkout.private_file(INSTALLED)).ok()?;
    (!text.is_empty()).then(|| CommitId::new(text))
}

/// The install commands that `init` would propose for the manifests among these paths.
fn installs_for(checkout: &Path, changed: &[String]) -> Vec<String> {
    let changed: Vec<_> = changed
        .iter()
        .map(String::as_str)
        .filter(|path| !is_test(path))
        .collect();
    reinstalls(&OnDisk(checkout), &changed, |proposal| {
        missing_for(proposal).is_none()
    })
}
