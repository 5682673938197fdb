//! Git. git2 does the reads. The `git` program does all that touches an index, a working tree or a ref, because git2
//! ignores hooks, signing, filters and sparse checkouts.

pub(crate) mod checkout;
pub(crate) mod read;

use std::path::{Path, PathBuf};

use tokio::io::AsyncReadExt;
use tokio_util::sync::CancellationToken;

use crate::process::shell::Tail;
use crate::process::{Child, Launcher};
use crate::{Error, Result};

const MAX_OUTPUT: u64 = 256 * 1024 * 1024;

/// Nothing may outlive a command, and no setting of the user's may change what is parsed.
const SETTINGS: [&str; 6] = [
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=false",
    "log.showSignature=false",
];

pub(crate) const PLAIN_DIFF: [&str; 4] = ["diff", "--no-ext-diff", "--no-color", "--no-textconv"];

#[derive(Debug, Clone)]
pub(crate) struct Git {
    pub launcher: Launcher,
    pub folder: PathBuf,
    /// Stands in for the user's global ignore file.
    pub excludes: Option<PathBuf>,
}

pub(crate) struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    /// The end of it.
    pub stderr: String,
}

impl Git {
    pub fn new(launcher: &Launcher, folder: &Path) -> Self {
        Self { launcher: launcher.clone(), folder: folder.to_owned(), excludes: None }
    }

    /// For putting things back after a cancel.
    pub fn uninterruptible(&self) -> Self {
        Self { launcher: Launcher { cancel: CancellationToken::new(), ..self.launcher.clone() }, ..self.clone() }
    }

    pub async fn attempt(&self, arguments: &[&str]) -> Result<Output> {
        let mut command = self.launcher.command("git", &self.folder)?;
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        if let Some(excludes) = &self.excludes {
            command.arg("-c").arg(format!("core.excludesFile={}", excludes.display()));
        }
        command.args(arguments).env("GIT_EDITOR", "true");
        let (mut child, pipes) = Child::spawn(command)?;
        let stdout = async {
            let mut bytes = Vec::new();
            if let Some(stdout) = pipes.stdout {
                let _ = stdout.take(MAX_OUTPUT).read_to_end(&mut bytes).await;
            }
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let ended = self.launcher.finish(&mut child, async { tokio::join!(stdout, Tail::of(pipes.stderr)) }).await?;
        crate::crash_point();
        match ended {
            Some((status, (stdout, stderr))) => Ok(Output { code: status.code(), stdout, stderr }),
            None => Err(Error::failed(format!("`git {}` was stopped at limits.stepTimeoutMs", arguments[0]))
                .hint("A hook, filter or signing program may hang, or wait for a terminal.")),
        }
    }

    /// Standard output, without its last newline.
    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.attempt(arguments).await?;
        match output.code {
            Some(0) => Ok(output.stdout.trim_end_matches('\n').to_owned()),
            _ => Err(output.error(arguments[0])),
        }
    }

    /// For a command given `-z`.
    pub async fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    pub async fn succeeds(&self, arguments: &[&str]) -> Result<bool> {
        Ok(self.attempt(arguments).await?.code == Some(0))
    }

    /// Runs a command over paths that are taken as they are, however many.
    pub async fn for_paths(&self, arguments: &[&str], paths: &[String]) -> Result<()> {
        for chunk in paths.chunks(200) {
            let specs: Vec<_> = chunk.iter().map(|path| format!(":(literal){path}")).collect();
            let specs = specs.iter().map(String::as_str);
            self.run(&arguments.iter().copied().chain(["--"]).chain(specs).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }

    pub async fn diffstat(&self, from: &str, to: &str) -> Result<String> {
        let stat = self.run(&[&PLAIN_DIFF[..], &["--stat=76", "--stat-count=60", from, to]].concat()).await?;
        Ok(crate::text::printable(&stat))
    }

    /// Writes a patch to a file, so that its size does not matter.
    pub async fn write_diff(&self, options: &[&str], file: &Path) -> Result<()> {
        let output = format!("--output={}", file.display());
        self.run(&[&PLAIN_DIFF[..], &["--src-prefix=a/", "--dst-prefix=b/", &output], options].concat()).await.map(drop)
    }

    pub async fn require_identity(&self) -> Result<()> {
        let output = self.attempt(&["var", "GIT_COMMITTER_IDENT"]).await?;
        match output.code {
            Some(0) => Ok(()),
            Some(127) => Err(Error::refused("git is not installed", "Install git, and put it on PATH.")),
            _ => Err(Error::refused(
                "git has no identity to commit with",
                "Run `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`.",
            )),
        }
    }
}

impl Output {
    pub fn error(&self, subcommand: &str) -> Error {
        let words = if self.stderr.is_empty() { crate::text::bounded(&self.stdout, 2000) } else { self.stderr.clone() };
        Error::failed(format!("`git {subcommand}` failed\n{}", words.trim_end()))
    }
}
