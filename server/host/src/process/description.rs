//! The one description of a process: its purpose, folder, environment and time limit.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// Only a conductor may have these.
const SECRETS: [&str; 3] = [
    "DIABLO_TELEGRAM_BOT_TOKEN",
    "DIABLO_TELEGRAM_CHAT_ID",
    "DIABLO_TELEGRAM_API_URL",
];

/// These would point git at another repository.
const GIT_PLACES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// A partial clone may fetch while it reads.
const READ_LIMIT: Duration = Duration::from_secs(120);

/// What a process is for. That decides what it is trusted with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Agent,
    /// A verify command or a check.
    Command,
    /// A command that installs, and so keeps the network.
    Setup,
    /// The same, where all that it runs is the base's. It may read the logins to registries.
    TrustedSetup,
    HiddenTest,
    Git,
    /// Git, where it has no hook or filter to start. It needs no keeper, which would take longer
    /// to start than git does.
    GitAlone,
    /// Git, for a subcommand that may run the user's hooks.
    GitWithHooks,
    /// A program that Diablo asks one question, such as `gh`.
    Query,
    /// Another `diablo`, which withholds the secrets from its own children.
    Conductor,
}

/// Which program an agent is. That decides where its login is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Pi,
    PiOverAcp,
    Claude,
    Codex,
    Gemini,
    Other,
}

impl Family {
    /// An agent that Diablo does not know may be a wrapper of any that it does.
    pub(super) fn may_run(self, other: Self) -> bool {
        self == other || self == Self::Other || (self, other) == (Self::PiOverAcp, Self::Pi)
    }
}

/// What the sandbox must know of an agent.
#[derive(Debug, Clone)]
pub struct Agent {
    pub family: Family,
    pub provider: Option<String>,
    /// Where it keeps its conversation.
    pub own_folder: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct Process {
    purpose: Purpose,
    program: OsString,
    arguments: Vec<OsString>,
    folder: PathBuf,
    /// Changes to Diablo's own, in order. None removes a variable.
    environment: Vec<(OsString, Option<OsString>)>,
    time_limit: Option<Duration>,
    agent: Option<Agent>,
    /// Folders that it may write beside its checkout.
    pub(super) writable: Vec<PathBuf>,
}

impl Process {
    pub fn new(purpose: Purpose, program: impl AsRef<OsStr>, folder: &Path) -> Self {
        Self {
            purpose,
            program: program.as_ref().to_owned(),
            arguments: Vec::new(),
            folder: folder.to_owned(),
            environment: Vec::new(),
            time_limit: None,
            agent: None,
            writable: Vec::new(),
        }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments
            .extend(arguments.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.environment
            .push((name.as_ref().to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.environment.push((name.into(), None));
        self
    }

    pub fn within(self, time_limit: Duration) -> Self {
        Self {
            time_limit: Some(time_limit),
            ..self
        }
    }

    pub fn writing(mut self, folder: &Path) -> Self {
        self.writable.push(folder.to_owned());
        self
    }

    /// Names a folder in a variable and lets the process write there, if there is such a folder.
    pub fn lending(self, variable: &str, folder: &Path) -> Self {
        match folder.is_dir() {
            true => self.env(variable, folder).writing(folder),
            false => self,
        }
    }

    pub fn for_agent(self, agent: Agent) -> Self {
        Self {
            agent: Some(agent),
            ..self
        }
    }

    /// Such a process is confined as a whole.
    pub(super) fn is_project_code(&self) -> bool {
        matches!(
            self.purpose,
            Purpose::Agent
                | Purpose::Command
                | Purpose::Setup
                | Purpose::TrustedSetup
                | Purpose::HiddenTest
        )
    }

    pub(super) fn purpose(&self) -> Purpose {
        self.purpose
    }

    pub(super) fn agent(&self) -> Option<&Agent> {
        self.agent.as_ref()
    }

    pub(super) fn program(&self) -> &OsStr {
        &self.program
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn time_limit(&self) -> Option<Duration> {
        self.time_limit
    }

    /// Gives a command, which runs the program or its keeper, all but its output streams.
    pub(super) fn configure(&self, mut command: Command) -> Command {
        let Self {
            purpose,
            program,
            arguments,
            folder,
            ..
        } = self;
        tracing::debug!(
            ?purpose,
            ?program,
            ?arguments,
            ?folder,
            "starting a process"
        );
        command
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::null());
        command.env("PWD", folder).env("GIT_TERMINAL_PROMPT", "0");

        let secrets = SECRETS.iter().filter(|_| *purpose != Purpose::Conductor);
        for name in secrets.chain(&GIT_PLACES) {
            command.env_remove(name);
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// The output of a short read that succeeds. It blocks and has no keeper, because a program
    /// that only reads a project has no runtime and serves as no keeper.
    pub fn read(&self) -> Option<String> {
        let mut command = self.configure(Command::new(&self.program));
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let mut stdout = child.stdout.take()?;

        let (send, receive) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = send.send(std::io::copy(&mut stdout, &mut bytes).map(|_| bytes));
        });
        let read = receive.recv_timeout(self.time_limit.unwrap_or(READ_LIMIT));
        if read.is_err() {
            let _ = child.kill();
        }

        child.wait().ok().filter(|status| status.success())?;
        Some(String::from_utf8_lossy(&read.ok()?.ok()?).into_owned())
    }
}
