//! The measuring checkout at one commit, and the commands that run in it.

use std::path::Path;

use diablo_base::Result;
use diablo_base::evidence::{Baseline, CommandRun, Rewrite, Side, Surroundings};
use diablo_base::id::CommitId;
use diablo_ecosystems::shell::{copies_code, simple_commands};
use diablo_host::files;
use diablo_host::git::checkout::Checkout;

use crate::checkouts::{self, MeasuringCheckout, SPOILED, setup_failed};
use crate::context::Context;
use crate::runner::Runner;

/// The most paths that one event lists.
pub(crate) const MAX_LISTED: usize = 200;

/// A checkout that is kept for measuring.
#[derive(Clone)]
pub struct Lab {
    pub context: Context,
    place: MeasuringCheckout,
    pub(crate) runner: Runner,
}

/// The measuring checkout, ready at one commit. The next one that is asked for replaces it.
pub struct Site {
    pub checkout: Checkout,
    pub(crate) commit: CommitId,
    pub(crate) runner: Runner,
}

impl Lab {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            place: MeasuringCheckout::new(context),
            runner: Runner::new(context),
        }
    }

    /// Removes the checkout, with the builds in it.
    pub async fn remove(&self) -> Result<()> {
        let checkout = &self.context.places.checkout;
        checkouts::remove(&self.context, checkout).await?;
        files::remove(&checkout.with_file_name("node_modules"))
    }

    /// Fails if the command would test another checkout's code when it is run in this one.
    pub async fn require_own_code(&self, command: &str, checkout: &Path) -> Result<()> {
        self.runner.require_own_code(command, checkout).await
    }

    /// The checkout at a commit, with no setup, for git to work in.
    pub async fn bare(&self, commit: &CommitId) -> Result<Checkout> {
        self.place.at(commit).await
    }

    /// The inner error is the setup command that failed, which the work may have broken.
    pub async fn site(
        &self,
        commit: &CommitId,
        base: &CommitId,
    ) -> Result<Result<Site, Box<CommandRun>>> {
        let prepared = self.place.ready_at(commit, base).await?;
        Ok(prepared.map(|checkout| Site {
            checkout,
            commit: commit.clone(),
            runner: self.runner.clone(),
        }))
    }

    /// For a commit whose setup has no excuse to fail.
    pub async fn sound_site(&self, commit: &CommitId, base: &CommitId) -> Result<Site> {
        self.site(commit, base)
            .await?
            .map_err(|run| setup_failed(&run))
    }

    /// What must run before these commands see the code that is in the checkout. Builds are kept, so
    /// a check that only uses one would otherwise test another commit's.
    pub(crate) async fn builders(
        &self,
        site: &Site,
        baseline: &Baseline,
        commands: &[&str],
    ) -> Result<Vec<String>> {
        let settings = &self.context.settings;
        let mut users = Vec::new();
        for command in commands {
            users.push((*command, uses_a_build(site, command).await?));
        }
        let runs_tests =
            |command: &str| baseline.of(command).is_some_and(|run| run.tests.is_some());
        let building = settings
            .commands
            .iter()
            .enumerate()
            .filter(|(at, command)| {
                // A verify command needs only those before it.
                let is_later =
                    |user: &str| !settings.commands[..=*at].iter().any(|one| one == user);
                let copies = copies_code(command) && !runs_tests(command);
                users
                    .iter()
                    .any(|(user, uses_a_build)| is_later(user) && (*uses_a_build || copies))
            });
        Ok(settings
            .setup
            .iter()
            .filter(|command| copies_code(command))
            .chain(building.map(|(_, command)| command))
            .cloned()
            .collect())
    }

    pub(crate) fn mark_spoiled(&self, site: &Site, spoiled: bool) -> Result<()> {
        let mark = site.checkout.private_file(SPOILED);
        if spoiled {
            files::replace(&mark, "")
        } else {
            files::remove(&mark)
        }
    }
}

impl Site {
    pub async fn run(&self, command: &str) -> Result<CommandRun> {
        self.runner.run(command, self.checkout.folder()).await
    }

    /// Keeps what it leaves for a person to look at.
    pub(crate) async fn run_check(&self, command: &str, side: Side) -> Result<CommandRun> {
        self.runner
            .keeping(side)
            .run(command, self.checkout.folder())
            .await
    }

    /// Returns the first that a compiler refused. Other failures are for the command that needs the build to tell.
    pub(crate) async fn build(&self, builders: &[String]) -> Result<Option<CommandRun>> {
        let mut unbuilt = None;
        for command in builders {
            let run = self.run(command).await?;
            unbuilt = unbuilt.or(run.unbuilt.then_some(run));
        }
        Ok(unbuilt)
    }

    /// Goes back to the commit, whatever was laid over it.
    pub async fn reset(&self) -> Result<()> {
        self.checkout
            .restore(&self.checkout.snapshot_of(&self.commit))
            .await
    }

    /// Goes back to the commit, and tells what commands had done. `expected` are the tracked files
    /// whose change is no news.
    pub async fn tidy(&self, expected: &[String]) -> Result<Surroundings> {
        let (checkout, commit) = (&self.checkout, &self.commit);
        let changes = checkout.changes().await?;
        let moved = !checkout.is_on_branch() || checkout.head()? != *commit;
        if changes.is_empty() && !moved {
            return Ok(Surroundings::default());
        }

        let mut rewrite = None;
        if moved
            || changes
                .iter()
                .any(|change| !change.untracked && !expected.contains(&change.path))
        {
            checkout.git.run(&["add", "--update", "--sparse"]).await?;
            let tree = checkout.staged_tree().await?;
            let mut paths = checkout.reader.changed_paths(commit, &tree)?;
            paths.retain(|path| {
                !expected.contains(path) && checkout.reader.blob(commit, path).is_some()
            });
            rewrite = (!paths.is_empty()).then_some(Rewrite { paths, tree });
        }

        self.reset().await?;
        let leftovers = changes
            .into_iter()
            .map(|change| change.path)
            .take(MAX_LISTED)
            .collect();
        Ok(Surroundings {
            leftovers,
            rewrite,
            uncommitted: Vec::new(),
        })
    }
}

/// Whether a command names a file that git ignores, other than an installed tool.
async fn uses_a_build(site: &Site, command: &str) -> Result<bool> {
    let is_installed = |word: &str| word.contains("venv/") || word.contains("node_modules/");
    let words = simple_commands(command).into_iter().flatten();
    let paths: Vec<_> = words
        .filter(|word| word.contains('/') && !word.starts_with(['/', '-', '$']))
        .filter(|word| !word.contains("..") && !is_installed(word))
        .filter(|path| site.checkout.folder().join(path).exists())
        .collect();

    let asked = ["check-ignore", "--"]
        .into_iter()
        .chain(paths.iter().map(String::as_str));
    Ok(!paths.is_empty()
        && site
            .checkout
            .git
            .succeeds(&asked.collect::<Vec<_>>())
            .await?)
}
