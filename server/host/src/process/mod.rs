//! The one door for subprocesses. Each has no terminal and a time limit, and leaves nothing alive.

pub mod awake;
pub mod crash;
mod description;
pub mod environment;
pub mod footprint;
pub mod keeper;
pub mod output;
pub mod sandbox;

use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use diablo_base::error::At;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio_util::sync::CancellationToken;

pub use description::{Agent, Family, Process, Purpose};
use environment::Environment;
use output::{Output, Tail};
use sandbox::{Denials, Sandbox};

use diablo_base::{Error, Result};

/// Starts the processes of one command.
#[derive(Debug, Clone)]
pub struct Launcher {
    /// Every process carries this, so that the next run can find any that a crash left.
    pub run_id: String,
    /// For a process whose description sets none.
    pub time_limit: Duration,
    pub cancel: CancellationToken,
    pub environment: Arc<Environment>,
    pub sandbox: Option<Arc<Sandbox>>,
}

/// How a process's standard streams are joined to Diablo.
pub enum Streams {
    /// No input, and a pipe for each output.
    Separate,
    /// A pipe for each of the three.
    Dialogue,
    /// No input, and both outputs into this pipe, in the order in which they were written.
    Joined(OwnedFd),
}

impl Launcher {
    /// For putting things back after a cancel.
    pub fn uninterruptible(&self) -> Self {
        Self {
            cancel: CancellationToken::new(),
            ..self.clone()
        }
    }

    /// Starts the process, under a keeper if it can start others.
    pub fn spawn(&self, process: &Process, streams: Streams) -> Result<(Child, Pipes)> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let mark = format!(
            "{}/{}/",
            self.run_id,
            STARTED.fetch_add(1, Ordering::Relaxed)
        );
        let folder = process.folder();

        let (command, entry) = match process.purpose() {
            Purpose::GitAlone => {
                let mut git = Command::new(process.program());
                // Ctrl-C is for the conductor.
                git.process_group(0);
                (git, None)
            }
            _ => self.keeper_of(process)?,
        };

        let mut command = tokio::process::Command::from(process.configure(command));
        command.env(keeper::MARK, mark);
        match streams {
            Streams::Separate => command.stdout(Stdio::piped()).stderr(Stdio::piped()),
            Streams::Dialogue => command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped()),
            Streams::Joined(pipe) => command.stdout(pipe.try_clone().at(folder)?).stderr(pipe),
        };

        let mut inner = command.spawn().at(folder)?;
        let pipes = Pipes {
            stdin: inner.stdin.take(),
            stdout: inner.stdout.take(),
            stderr: inner.stderr.take(),
        };
        let time_limit = process.time_limit().unwrap_or(self.time_limit);
        Ok((
            Child {
                inner,
                sandbox: entry,
                has_keeper: process.purpose() != Purpose::GitAlone,
                time_limit,
                cancel: self.cancel.clone(),
            },
            pipes,
        ))
    }

    /// The command for a keeper, up to the program's name, and the way into the sandbox.
    fn keeper_of(&self, process: &Process) -> Result<(Command, Option<sandbox::Entry>)> {
        let (folder, purpose) = (process.folder(), process.purpose());
        let is_confined = process.is_project_code();

        let mut keeper = Command::new(own_program()?);
        keeper
            .arg0("diablo")
            .arg(keeper::ARGUMENT)
            .arg(std::process::id().to_string());
        if is_confined || purpose == Purpose::GitWithHooks {
            keeper.envs(self.environment.variables(folder).values);
        }

        // Git stays outside, and its hooks and filters enter by themselves.
        let sandbox = self
            .sandbox
            .as_ref()
            .filter(|_| is_confined || matches!(purpose, Purpose::Git | Purpose::GitWithHooks));
        let entry = sandbox
            .map(|sandbox| sandbox.entry(process, &self.environment.variables(folder)))
            .transpose()
            .at(folder)?;
        if entry.is_some() && is_confined {
            keeper.arg(own_program()?).arg(sandbox::rules::ARGUMENT);
        }
        keeper.envs(entry.iter().flat_map(|entry| entry.variables.clone()));

        keeper.arg(process.program());
        Ok((keeper, entry))
    }

    /// Runs it with Diablo's own terminal, and so with no keeper and no time limit. Returns its exit code.
    pub async fn attend(&self, process: &Process) -> Result<i32> {
        let (folder, variables) = (
            process.folder(),
            self.environment.variables(process.folder()),
        );
        let entry = self
            .sandbox
            .as_ref()
            .map(|sandbox| sandbox.entry(process, &variables))
            .transpose()
            .at(folder)?;
        let mut command = Command::new(process.program());
        if entry.is_some() {
            command = Command::new(own_program()?);
            command.arg(sandbox::rules::ARGUMENT).arg(process.program());
        }
        command
            .envs(variables.values)
            .envs(entry.iter().flat_map(|entry| entry.variables.clone()));

        let mut command = tokio::process::Command::from(process.configure(command));
        let status = command
            .stdin(Stdio::inherit())
            .status()
            .await
            .map_err(|error| {
                Error::refused(
                    format!("{} cannot be started: {error}", process.program().display()),
                    "Check the command's name.",
                )
            })?;
        Ok(status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1))
    }

    /// Runs the process to its end. None means that its time ran out.
    pub async fn output(&self, process: &Process) -> Result<Option<Output>> {
        let (mut child, pipes) = self.spawn(process, Streams::Separate)?;
        let reading = async { tokio::join!(output::whole(pipes.stdout), Tail::of(pipes.stderr)) };

        let ended = child.finish(reading).await?;
        Ok(ended.map(|(status, (stdout, stderr))| Output {
            code: status.code(),
            stdout,
            stderr,
            denials: child.denials(),
        }))
    }
}

/// This program again. On Linux that holds even after an upgrade has replaced its file.
pub fn own_program() -> Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe().at(Path::new("diablo"))
    }
}

/// A running keeper, or git by itself. Dropping it ends everything below it.
#[derive(Debug)]
pub struct Child {
    inner: tokio::process::Child,
    sandbox: Option<sandbox::Entry>,
    has_keeper: bool,
    pub time_limit: Duration,
    cancel: CancellationToken,
}

pub struct Pipes {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Child {
    /// Waits for `reading` its output, and for its end. None means that its time ran out.
    pub async fn finish<T>(
        &mut self,
        reading: impl Future<Output = T>,
    ) -> Result<Option<(ExitStatus, T)>> {
        let both = async { tokio::join!(self.inner.wait(), reading) };
        let ended = self
            .cancel
            .run_until_cancelled(awake::within(self.time_limit, both))
            .await;
        self.stop().await;

        let Some((status, output)) = ended.ok_or_else(Error::interrupted)? else {
            return Ok(None);
        };
        let status = status.map_err(|error| Error::failed(error.to_string()))?;
        tracing::debug!(%status, "process ended");
        Ok(Some((status, output)))
    }

    /// For reading its output, if it is confined.
    pub fn denials(&self) -> Option<Denials> {
        self.sandbox.as_ref().map(|entry| entry.denials.clone())
    }

    pub fn id(&self) -> Option<u32> {
        self.inner.id()
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.inner.try_wait(), Ok(None))
    }

    /// Ends it and all it started, and waits until they are gone.
    pub async fn stop(&mut self) -> Option<ExitStatus> {
        self.terminate();
        self.inner.wait().await.ok()
    }

    fn terminate(&self) {
        // An id is only given while the child is not reaped, so it cannot be another process's.
        if let Some(pid) = self.inner.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = match self.has_keeper {
                true => kill_process(pid, Signal::TERM),
                false => kill_process_group(pid, Signal::TERM),
            };
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.terminate();
    }
}

/// How a process failed, or None for exit 0. A keeper reports a signal as 128 plus its number, as
/// shells do.
pub fn failure(status: ExitStatus) -> Option<String> {
    match status.code() {
        Some(0) => None,
        Some(code @ 129..=159) => {
            Some(format!("was killed by signal {} (exit {code})", code - 128))
        }
        Some(code) => Some(format!("exited {code}")),
        None => Some("was killed by a signal".into()),
    }
}
