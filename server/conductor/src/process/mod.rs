//! The one door for subprocesses. Each runs under a keeper, with no terminal and a time limit, and leaves nothing alive.

pub(crate) mod keeper;
pub(crate) mod shell;

use std::ffi::OsStr;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::sync::CancellationToken;

use crate::error::At;
use crate::{Error, Result};

/// Variables that no child may inherit: secrets, and whatever would point git at another repository.
pub(crate) const WITHHELD: [&str; 10] = [
    "DIABLO_TELEGRAM_BOT_TOKEN",
    "DIABLO_TELEGRAM_CHAT_ID",
    "DIABLO_TELEGRAM_API_URL",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// Starts the processes of one command.
#[derive(Debug, Clone)]
pub(crate) struct Launcher {
    /// Every process carries this in its environment, so that the next run can find any that a crash left.
    pub run_id: String,
    pub timeout: Duration,
    pub cancel: CancellationToken,
}

impl Launcher {
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Result<Command> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let mut command = Command::new(own_program()?);
        let mark = format!("{}/{}/", self.run_id, STARTED.fetch_add(1, Ordering::Relaxed));
        command.arg0("diablo").arg(keeper::ARGUMENT).arg(std::process::id().to_string()).arg(program);
        command.current_dir(folder).env("PWD", folder).env(keeper::MARK, mark).env("GIT_TERMINAL_PROMPT", "0");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        WITHHELD.iter().fold(&mut command, Command::env_remove);
        Ok(command)
    }

    /// Waits for `work`, which reads the child's output, and then for the child. None means that time ran out.
    pub async fn finish<T>(&self, child: &mut Child, work: impl Future<Output = T>) -> Result<Option<(ExitStatus, T)>> {
        let both = async { tokio::join!(child.inner.wait(), work) };
        let ended = self.cancel.run_until_cancelled(tokio::time::timeout(self.timeout, both)).await;
        child.stop().await;
        match ended {
            None => Err(Error::interrupted()),
            Some(Err(_)) => Ok(None),
            Some(Ok((status, output))) => Ok(Some((status.map_err(|error| Error::failed(error.to_string()))?, output))),
        }
    }
}

/// This program again. On Linux that holds even after an upgrade has replaced its file.
pub(crate) fn own_program() -> Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe().at(Path::new("diablo"))
    }
}

/// A running keeper. Dropping it ends everything below it.
#[derive(Debug)]
pub(crate) struct Child {
    inner: tokio::process::Child,
}

pub(crate) struct Pipes {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Child {
    /// Takes the command, because it holds this side's copies of any pipes given to it.
    pub fn spawn(mut command: Command) -> Result<(Self, Pipes)> {
        let folder = command.as_std().get_current_dir().unwrap_or(Path::new(".")).to_owned();
        let mut inner = command.spawn().at(&folder)?;
        let pipes = Pipes { stdin: inner.stdin.take(), stdout: inner.stdout.take(), stderr: inner.stderr.take() };
        Ok((Self { inner }, pipes))
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.inner.try_wait(), Ok(None))
    }

    fn terminate(&self) {
        // An id is only given while the child is not reaped, so it cannot be another process's.
        if let Some(pid) = self.inner.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(pid, Signal::TERM);
        }
    }

    /// Ends it and all it started, and waits until they are gone.
    pub async fn stop(&mut self) -> Option<ExitStatus> {
        self.terminate();
        self.inner.wait().await.ok()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.terminate();
    }
}

/// How a process failed, or None for exit 0. A keeper reports a signal as 128 plus its number, as shells do.
pub(crate) fn failure(status: ExitStatus) -> Option<String> {
    match status.code() {
        Some(0) => None,
        Some(code @ 129..=159) => Some(format!("was killed by signal {} (exit {code})", code - 128)),
        Some(code) => Some(format!("exited {code}")),
        None => Some("was killed by a signal".into()),
    }
}
