//! Git. git2 does the reads. The `git` program does all that touches an index, a working tree or a ref, because git2
//! ignores hooks, signing, filters and sparse checkouts.

pub mod checkout;
pub mod confined;
pub mod pointers;
pub mod read;
pub mod scratch;
mod working_tree;

use std::path::{Path, PathBuf};

use diablo_base::error::{At, Topic};
use diablo_base::{Error, Result};

use crate::process::output::Output;
use crate::process::{Launcher, Process, Purpose};

/// Nothing may outlive a command, and no setting of the user's may change what is parsed.
const SETTINGS: [&str; 6] = [
    "gc.auto=0",
    "maintenance.auto=false",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=false",
    "log.showSignature=false",
];

const RUN_HOOKS: [&str; 8] = [
    "hook",
    "cherry-pick",
    "commit",
    "merge",
    "rebase",
    "checkout",
    "worktree",
    "push",
];

/// These run only filters, and the hooks of the index and of refs.
const PLUMBING: [&str; 11] = [
    "add",
    "check-ignore",
    "clean",
    "config",
    "diff",
    "ls-files",
    "reset",
    "restore",
    "rm",
    "status",
    "write-tree",
];

/// These have no effect after which a crash would differ from one before it.
const ONLY_READ: [&str; 7] = [
    "status",
    "ls-files",
    "config",
    "var",
    "diff",
    "write-tree",
    "rev-list",
];

pub const PLAIN_DIFF: [&str; 4] = ["diff", "--no-ext-diff", "--no-color", "--no-textconv"];

#[derive(Debug, Clone)]
pub struct Git {
    pub launcher: Launcher,
    pub folder: PathBuf,
    /// Stands in for the user's global ignore file.
    pub excludes: Option<PathBuf>,
    /// Variables that name another index, folder for new objects, or date.
    pub stand_ins: Vec<(&'static str, std::ffi::OsString)>,
    /// Stands in for `core.hooksPath`.
    pub hooks: Option<PathBuf>,
    /// For one of Diablo's checkouts, its own git folder and the common one.
    pub folders: Option<(PathBuf, PathBuf)>,
    /// The repository gives `PLUMBING` no program to run.
    pub is_plain: bool,
}

impl Git {
    pub fn new(launcher: &Launcher, folder: &Path) -> Self {
        Self {
            launcher: launcher.clone(),
            folder: folder.to_owned(),
            excludes: None,
            stand_ins: Vec::new(),
            hooks: None,
            folders: None,
            is_plain: false,
        }
    }

    /// For putting things back after a cancel.
    pub fn uninterruptible(&self) -> Self {
        Self {
            launcher: self.launcher.uninterruptible(),
            ..self.clone()
        }
    }

    /// Runs git. Only a failure to start it, or its time running out, is an error.
    pub async fn attempt(&self, arguments: &[&str]) -> Result<Output> {
        let excludes = self
            .excludes
            .iter()
            .map(|file| format!("core.excludesFile={}", file.display()));
        let hooks = self
            .hooks
            .iter()
            .map(|folder| format!("core.hooksPath={}", folder.display()));
        let settings = SETTINGS
            .map(String::from)
            .into_iter()
            .chain(excludes)
            .chain(hooks);
        let subcommand = subcommand_of(arguments);
        let purpose = if RUN_HOOKS.contains(&subcommand) {
            Purpose::GitWithHooks
        } else if self.is_plain && PLUMBING.contains(&subcommand) {
            Purpose::GitAlone
        } else {
            Purpose::Git
        };
        let process = Process::new(purpose, "git", &self.folder)
            .args(settings.flat_map(|setting| ["-c".to_owned(), setting]));
        let process = match (&self.launcher.sandbox, &self.folders) {
            (Some(sandbox), None) => self.confining(sandbox, process, subcommand)?,
            (Some(sandbox), Some((own, _))) => self
                .confining(sandbox, process, subcommand)?
                .env("GIT_DIR", own)
                .env("GIT_WORK_TREE", &self.folder),
            (None, _) => process,
        };
        let process = process.args(arguments).env("GIT_EDITOR", "true");
        let stand_ins = self.stand_ins.iter();
        let process = stand_ins.fold(process, |process, (name, path)| process.env(name, path));

        let ended = self.launcher.output(&process).await;
        if let Some((_, common)) = &self.folders
            && purpose == Purpose::GitWithHooks
            && self.launcher.sandbox.is_some()
        {
            // A hook that was killed has left it leading to the throwaway folder.
            pointers::mend_pointer(common, &self.folder);
        }
        let ended = ended?;
        if !ONLY_READ.contains(&subcommand) {
            crate::process::crash::crash_point();
        }

        ended.ok_or_else(|| {
            Error::failed(format!(
                "`git {subcommand}` was stopped at limits.stepTimeoutMs"
            ))
            .hint("A hook, filter or signing program may hang, or wait for a terminal.")
        })
    }

    /// Standard output, without its last newline.
    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.attempt(arguments).await?;
        match output.code {
            Some(0) => Ok(output.stdout.trim_end_matches('\n').to_owned()),
            _ => Err(failed(subcommand_of(arguments), &output)),
        }
    }

    /// For a command given `-z`.
    pub async fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self
            .run(arguments)
            .await?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }

    pub async fn succeeds(&self, arguments: &[&str]) -> Result<bool> {
        Ok(self.attempt(arguments).await?.code == Some(0))
    }

    /// Runs a command over paths that are taken as they are, however many.
    pub async fn for_paths(&self, arguments: &[&str], paths: &[String]) -> Result<()> {
        for chunk in paths.chunks(200) {
            let specs: Vec<_> = chunk
                .iter()
                .map(|path| format!(":(literal){path}"))
                .collect();
            let specs = specs.iter().map(String::as_str);
            self.run(
                &arguments
                    .iter()
                    .copied()
                    .chain(["--"])
                    .chain(specs)
                    .collect::<Vec<_>>(),
            )
            .await?;
        }
        Ok(())
    }

    pub async fn diffstat(&self, from: &str, to: &str) -> Result<String> {
        let stat = self
            .run(&[&PLAIN_DIFF[..], &["--stat=76", "--stat-count=60", from, to]].concat())
            .await?;
        Ok(diablo_base::text::printable(&stat))
    }

    /// Writes a patch to a file, so that its size does not matter.
    pub async fn write_diff(&self, options: &[&str], file: &Path) -> Result<()> {
        let output = format!("--output={}", file.display());
        self.run(
            &[
                &PLAIN_DIFF[..],
                &["--src-prefix=a/", "--dst-prefix=b/", &output],
                options,
            ]
            .concat(),
        )
        .await
        .map(drop)
    }

    /// Writes a file for `excludes`: the user's global ignore file, and then these patterns.
    async fn write_excludes(&self, file: &Path, patterns: &[String]) -> Result<()> {
        let plain = Git {
            excludes: None,
            ..self.clone()
        };
        let configured = plain
            .attempt(&["config", "--path", "core.excludesFile"])
            .await?
            .stdout;
        let config_home = std::env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".config")));
        let users = match configured.trim() {
            "" => config_home.unwrap_or_default().join("git/ignore"),
            path => self.folder.join(path),
        };

        let ours = format!("\n{}\n", patterns.join("\n"));
        std::fs::write(
            file,
            [std::fs::read(users).unwrap_or_default(), ours.into()].concat(),
        )
        .at(file)
    }

    pub async fn require_identity(&self) -> Result<()> {
        let output = self.attempt(&["var", "GIT_COMMITTER_IDENT"]).await?;
        match output.code {
            Some(0) => Ok(()),
            Some(127) => Err(Error::refused(
                "git is not installed",
                "Install git, and put it on PATH.",
            )
            .about(Topic::Setup)),
            _ => Err(Error::refused(
                "git has no identity to commit with",
                "Run `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`.",
            )
            .about(Topic::Setup)),
        }
    }
}

/// It follows any settings, each of which is `-c` and one more word.
fn subcommand_of<'a>(arguments: &[&'a str]) -> &'a str {
    let mut words = arguments.iter().step_by(2);
    words.find(|word| **word != "-c").unwrap_or(&"")
}

/// The error for a subcommand that did not succeed, in git's own words.
pub fn failed(subcommand: &str, output: &Output) -> Error {
    let words = match output.stderr.as_str() {
        "" => diablo_base::text::bounded(&output.stdout, 2000),
        stderr => stderr.to_owned(),
    };
    let denial = output.denial().map(|denial| format!(". {denial}"));
    let cause = format!("`git {subcommand}` failed{}", denial.unwrap_or_default());
    let error = Error::failed(format!("{cause}\n{}", words.trim_end()));
    match diablo_base::pattern!(r"'([^']+\.lock)': File exists").captures(&words) {
        Some(lock) => error.hint(format!(
            "If no git is at work, remove {}, then repeat the command.",
            &lock[1]
        )),
        None => error,
    }
}

/// The hunks that turn one text into another.
pub fn patch_between(before: &str, after: &str) -> Option<String> {
    let mut patch =
        git2::Patch::from_buffers(before.as_bytes(), None, after.as_bytes(), None, None).ok()?;
    let whole = String::from_utf8_lossy(&patch.to_buf().ok()?).into_owned();
    Some(diablo_base::text::bounded(
        &whole[whole.find("@@")?..],
        8000,
    ))
}
