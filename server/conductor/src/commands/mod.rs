//! What a person can ask for. Each command refuses what it can before it spends or writes anything,
//! takes the issue's lock, records the request, and lets the driver go on.

pub(crate) mod answers;
pub(crate) mod authoring;
pub(crate) mod batch;
pub(crate) mod diffs;
pub(crate) mod doctor;
pub(crate) mod finished;
pub(crate) mod github;
pub(crate) mod hook;
pub(crate) mod init;
pub(crate) mod intake;
pub(crate) mod one_check;
pub(crate) mod phone;
pub(crate) mod plan;
pub(crate) mod prove;
pub(crate) mod review;
pub(crate) mod run;
pub(crate) mod steering;
pub(crate) mod trying;
pub(crate) mod update;
pub(crate) mod warnings;

use std::sync::Arc;
use std::time::Duration;

use diablo_base::action::Part;
use diablo_base::{Action, hint};
use diablo_core::config::{self, Config, SandboxMode};
use diablo_host::files;
use diablo_host::git::Git;
use diablo_host::lock::Lock;
use diablo_host::process::environment::Environment;
use diablo_host::process::sandbox::{self, Layout, Sandbox};
use diablo_host::process::{Launcher, Process, Purpose};
use diablo_proof::checkouts::detection;
use tokio_util::sync::CancellationToken;

use crate::agents::AgentPool;
use crate::context::Context;
use crate::driver::session::{Observer, Session, Update};
use crate::errand::Errand;
use crate::store::issues::Issues;
use crate::store::journal::{already_running, new_id};
use crate::store::secrets;
use crate::views::snapshot::Snapshots;
use crate::{Error, ErrorKind, Issue, IssueId, IssueSnapshot, Project, Result, Role, Topic};

/// Acts on a project. Its futures need a tokio runtime.
#[derive(Clone)]
pub struct Conductor {
    project: Project,
    observer: Observer,
    cancel: CancellationToken,
    /// The person has switched the sandbox off for this command.
    is_unconfined: bool,
}

impl Conductor {
    pub fn new(project: Project, observer: impl Fn(Update) + Send + Sync + 'static) -> Self {
        Self {
            project,
            observer: Arc::new(observer),
            cancel: CancellationToken::new(),
            is_unconfined: false,
        }
    }

    /// The same, with the sandbox off whatever the config says.
    pub fn without_sandbox(self) -> Self {
        Self {
            is_unconfined: true,
            ..self
        }
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Stops whatever this conductor, or a clone of it, is doing.
    pub fn interrupt(&self) {
        self.cancel.cancel();
    }

    /// Stops an issue's run in whichever process it is, and waits until it has.
    pub async fn cancel(&self, id: &IssueId) -> Result<()> {
        if !Snapshots(&self.project).is_running(id) {
            return Err(Error::refused(
                format!("{id} is not running"),
                hint!(id, "See ", Action::Status, "."),
            ));
        }

        for _ in 0..600 {
            files::create(&self.project.paths(id).cancel_request(), "")?;
            tokio::time::sleep(Duration::from_millis(50)).await;
            if !Snapshots(&self.project).is_running(id) {
                return Ok(());
            }
        }

        Err(
            Error::failed(format!("{id} has not stopped after 30 seconds"))
                .hint("Its process may be suspended. It stops once it runs again."),
        )
    }

    /// With no config file, the commands and the setup are those that `init` would propose.
    fn config(&self) -> Result<Config> {
        let (mut config, root) = (self.config_as_written()?, self.project.root());
        if !self.project.has_config() {
            let found = detection::suited(root, root, false);
            config.verify.commands = found.iter().flat_map(|one| one.test.clone()).collect();
            config.worktree.setup = found
                .into_iter()
                .filter(|one| one.test.is_some())
                .flat_map(|one| one.setup)
                .collect();
        }
        Ok(config)
    }

    fn config_as_written(&self) -> Result<Config> {
        self.overruled(self.project.config()?)
    }

    /// A config, with what the command line says in its place.
    fn overruled(&self, mut config: Config) -> Result<Config> {
        if self.is_unconfined && !config.verify.hidden.is_empty() {
            return Err(Error::refused(
                "nothing hides verify.hidden while the sandbox is off",
                "Leave out --no-sandbox.",
            ));
        } else if self.is_unconfined {
            config.sandbox.mode = SandboxMode::Off;
        }
        Ok(config)
    }

    /// Each has a run id of its own, and is cancelled with the conductor.
    fn launcher(&self, config: &Config) -> Launcher {
        Launcher {
            run_id: new_id(),
            time_limit: Duration::from_millis(config.limits.step_timeout_ms.get()),
            cancel: self.cancel.child_token(),
            sandbox: sandbox(config, self.project.sandbox_layout()),
            environment: Arc::new(Environment {
                root: self.project.root().to_owned(),
                top: self.project.top().to_owned(),
                checkouts: [self.project.worktrees(), self.project.labs()],
                configured: config.env.clone(),
                ..Environment::default()
            }),
        }
    }

    fn git(&self, config: &Config) -> Git {
        Git::new(&self.launcher(config), self.project.top())
    }

    /// The issue's snapshot, or a refusal while another process holds it.
    async fn idle(&self, id: &IssueId) -> Result<IssueSnapshot> {
        let lock = self.project.paths(id).lock();
        if Lock::is_held(&lock) && Lock::take(&lock).await?.is_none() {
            return Err(already_running(id));
        }
        Snapshots(&self.project).read_snapshot(id, false, &std::cell::OnceCell::new())
    }

    /// Takes the lock for what was decided from `seen`.
    /// If another command has acted since, this one is refused.
    async fn session(&self, seen: &IssueSnapshot, config: Config) -> Result<Session> {
        let launcher = self.launcher(&config);
        let issue = Issues(&self.project)
            .issue(&seen.id)
            .unwrap_or_else(|_| Issue::assemble(Vec::new()));
        let secrets = secrets::for_issue(&self.project, &config, &issue);
        let context = Context::new(&self.project, &seen.id, config, launcher, secrets);
        let mut session = Session::open(context, self.observer.clone(), seen.state.updated).await?;

        if let Some(imported) = seen
            .state
            .plan
            .frozen
            .as_ref()
            .filter(|_| seen.state.updated.is_none())
        {
            crate::driver::freeze(&mut session, &imported.text, &issue, imported.approved)?;
        }
        Ok(session)
    }

    async fn errand(&self, command: &str, config: &Config) -> Result<Errand> {
        self.require_sandbox(config).await?;
        Errand::open(command, &self.project, config, self.launcher(config)).await
    }

    /// A sandbox that is on and cannot be enforced is never passed over.
    async fn require_sandbox(&self, config: &Config) -> Result<()> {
        if !config.sandbox.is_on() {
            return Ok(());
        }

        let trial = Process::new(Purpose::Command, "true", self.project.root());
        let cause = match self.launcher(config).output(&trial).await {
            Ok(Some(output)) if !output.succeeded() => output.stderr,
            Err(error) if error.kind == ErrorKind::Failed => error.cause,
            other => return other.map(drop),
        };
        Err(Error::refused(
            format!("the sandbox cannot be enforced here, so nothing was run\n{cause}"),
            "To run the project's code with your own rights, pass --no-sandbox, or set sandbox.mode \
             to off in diablo.config.json.",
        )
        .about(Topic::Config))
    }

    /// The last checks before anything is spent or written.
    async fn agents(&self, config: &Config, roles: &[Role]) -> Result<AgentPool> {
        self.project.target(config)?;
        self.require_sandbox(config).await?;
        self.git(config).require_identity().await?;
        AgentPool::resolve(config, roles, &self.launcher(config), self.project.root()).await
    }
}

fn sandbox(config: &Config, layout: Layout) -> Option<Arc<Sandbox>> {
    let config::Sandbox {
        write,
        hide,
        read,
        env,
        network,
        ..
    } = config.sandbox.clone();
    let settings = sandbox::Settings {
        write,
        hide,
        read,
        env,
        network,
    };
    config
        .sandbox
        .is_on()
        .then(|| Arc::new(Sandbox::new(settings, layout)))
}

/// A message with words in it, or a refusal.
fn checked_message(text: &str) -> Result<String> {
    const LIMIT: usize = 100_000;
    match crate::printable(text).trim() {
        "" => Err(Error::refused(
            "the message is empty",
            "Say what you want changed.",
        )),
        text if text.len() > LIMIT => Err(Error::refused(
            format!("the message is over the limit of {LIMIT} bytes"),
            "Shorten it.",
        )),
        text => Ok(text.to_owned()),
    }
}

fn merged_already(id: &IssueId) -> Error {
    Error::refused(
        format!("{id} is merged already"),
        hint!(
            id,
            "Further changes need a new issue. ",
            Part::Typed("diablo new <name>".into()),
            " starts one."
        ),
    )
}
