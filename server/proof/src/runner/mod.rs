//! The only thing that runs a user's command: setup, verify commands and checks, on any commit.

pub(crate) mod artifacts;
mod company;
mod leaks;
mod printout;
mod reports;
mod taps;

use std::fs::{File, Metadata};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use diablo_base::Result;
use diablo_base::error::At;
use diablo_base::evidence::{CommandRun, EVIDENCE, Footprint, Side};
use diablo_base::text::duration;
use diablo_ecosystems::runners::asking::Selection;
use diablo_ecosystems::runners::expects_failure;
use diablo_ecosystems::scripts::spelled_out;
use diablo_host::files;
use diablo_host::process::awake::Stopwatch;
use diablo_host::process::output::each_line;
use diablo_host::process::{Process, Purpose, Streams, failure, footprint};

use crate::context::{Context, Watcher};
use crate::memory::collected;
use company::Company;
use printout::Printout;
use reports::Reports;

/// Past either of these, a command is stopped.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub time: Duration,
    pub footprint: Option<Footprint>,
}

#[derive(Clone)]
pub(crate) struct Runner {
    context: Context,
    purpose: Purpose,
    /// Variables, each with a path that the commands may write.
    given: Vec<(&'static str, PathBuf)>,
    selection: Option<Selection>,
    /// Under which side it keeps what its commands leave to look at.
    keeps: Option<Side>,
}

/// Keeps a log, and shows nothing.
struct Unwatched(PathBuf);

impl Watcher for Unwatched {
    fn log(&self) -> Result<PathBuf> {
        files::create(&self.0, "").map(|_| self.0.clone())
    }

    fn doing(&self, _: &str) {}

    fn counting(&self, _: &str) {}

    fn warn(&self, _: String) {}
}

impl Runner {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            purpose: Purpose::Command,
            given: Vec::new(),
            selection: None,
            keeps: None,
        }
    }

    /// `is_bases` is whether all that the commands run is as the base has it.
    pub fn for_setup(&self, is_bases: bool) -> Self {
        Self {
            purpose: if is_bases {
                Purpose::TrustedSetup
            } else {
                Purpose::Setup
            },
            ..self.clone()
        }
    }

    /// What it runs may read the hidden paths, and its output goes where no actor can read it.
    pub fn for_hidden_tests(&self) -> Self {
        let mut context = self.context.clone();
        context.watcher = Arc::new(Unwatched(context.places.hidden.join("output.log")));
        Self {
            context,
            purpose: Purpose::HiddenTest,
            given: Vec::new(),
            selection: None,
            keeps: None,
        }
    }

    pub fn keeping(&self, side: Side) -> Self {
        Self {
            keeps: Some(side),
            ..self.clone()
        }
    }

    pub fn selecting(&self, selection: Selection) -> Self {
        Self {
            selection: Some(selection),
            ..self.clone()
        }
    }

    /// Its commands find the path in this variable, and may write there.
    pub fn giving(&self, variable: &'static str, path: &Path) -> Self {
        let mut runner = self.clone();
        runner.given.push((variable, path.to_owned()));
        runner
    }

    /// Runs it through `sh -c`, for as long as one step may take.
    pub async fn run(&self, script: &str, checkout: &Path) -> Result<CommandRun> {
        let limits = Limits {
            time: self.context.launcher.time_limit,
            footprint: None,
        };
        self.run_within(script, checkout, limits).await
    }

    /// A failure beside another proof's commands counts only once it has happened alone.
    pub async fn run_within(
        &self,
        script: &str,
        checkout: &Path,
        limits: Limits,
    ) -> Result<CommandRun> {
        let company = Company::join(&self.context).await?;
        let run = self.run_once(script, checkout, limits).await?;
        if company.was_alone() || run.passed() {
            return Ok(run);
        }

        self.context
            .watcher
            .doing(&format!("{script}: waiting to run it alone"));
        let _alone = Company::exclude(&self.context).await?;
        self.run_once(script, checkout, limits).await
    }

    /// Whether the shell finds a program of this name, or has it built in.
    pub async fn finds(&self, program: &str, checkout: &Path) -> Result<bool> {
        let lookup = Process::new(
            Purpose::Command,
            "sh",
            &self.context.repository.within(checkout),
        )
        .args(["-c", "command -v \"$0\"", program]);
        Ok(self
            .context
            .launcher
            .output(&lookup)
            .await?
            .is_none_or(|output| output.succeeded()))
    }

    /// Fails if the command would test another checkout's code.
    pub async fn require_own_code(&self, command: &str, checkout: &Path) -> Result<()> {
        leaks::require_own_code(
            &self.context,
            command,
            &self.context.repository.within(checkout),
        )
        .await
    }

    /// Says in the transcript what the commands that follow are run on.
    pub fn announce(&self, words: &str) -> Result<()> {
        self.log_command(&format!("# {words}")).map(drop)
    }

    fn log_command(&self, script: &str) -> Result<(PathBuf, BufWriter<File>)> {
        let log = self.context.watcher.log()?;
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&log)
            .at(&log)?;
        let line = format!("$ {}\n", self.context.secrets.mask(script));
        file.write_all(line.as_bytes()).at(&log)?;
        Ok((log, BufWriter::new(file)))
    }

    async fn run_once(&self, script: &str, folder: &Path, limits: Limits) -> Result<CommandRun> {
        let Context {
            launcher,
            watcher,
            repository,
            secrets,
            ..
        } = &self.context;
        let folder = &repository.within(folder);
        std::fs::create_dir_all(folder).at(folder)?;
        watcher.doing(script);
        let (log, file) = self.log_command(script)?;

        // Python trusts a cached module of the same size and second, which swapping files can make.
        let process = Process::new(self.purpose, "sh", folder)
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .within(limits.time);
        let process = self.given.iter().fold(process, |process, (name, path)| {
            process.env(name, path).writing(path)
        });
        let reports = Reports::new()?;
        let evidence = reports.for_evidence()?;
        let process = reports.asked_of(
            process.env(EVIDENCE, &evidence).writing(&evidence),
            &self.context,
            folder,
            self.selection.as_ref(),
        )?;
        let commands = spelled_out(script, &|path| start_of_script(&folder.join(path)));
        let process = taps::placed(process, &self.context, script, &commands, folder)?;
        let (writer, reader) = tokio::net::unix::pipe::pipe().at(folder)?;
        let streams = Streams::Joined(writer.into_blocking_fd().at(folder)?);
        let started = Stopwatch::start();
        let (mut child, _) = launcher.spawn(&process, streams)?;

        let mut printout = Printout::new(file, child.denials());
        let reading = each_line(reader, |line| {
            if let Some(words) = printout.take(&secrets.mask_bytes(line)) {
                watcher.doing(&format!("{script}: {words}"));
            }
        });
        let mut peak = Footprint::default();
        let overgrown = footprint::watch(child.id(), limits.footprint, &mut peak);
        let time = duration(limits.time.as_millis() as u64);
        let ended = tokio::select! {
            ended = child.finish(reading) => match ended? {
                Some((status, ())) => Ok(status),
                None => Err(format!("was stopped at limits.stepTimeoutMs ({time})")),
            },
            () = overgrown => Err("was stopped for the memory or the disk that it took".into()),
        };
        child.stop().await;

        if let Some(side) = self.keeps {
            artifacts::keep(
                &self.context,
                &evidence,
                &artifacts::folder(&self.context, script, side),
            )?;
        }
        let run = CommandRun {
            has_artifacts: artifacts::are_in(&evidence),
            command: script.to_owned(),
            timed_out: ended.is_err(),
            failure: ended.map_or_else(Some, failure),
            wall_ms: started.elapsed().as_millis() as u64,
            footprint: peak,
            ..CommandRun::default()
        };
        if expects_failure(&commands) {
            printout.results = Default::default();
        } else {
            reports.read_into(&mut printout, &self.context, folder);
        }
        collected::note(&self.context, printout.results.collected_files())?;
        printout.complete(run).at(&log)
    }
}

/// A model's code may have put a link or a FIFO there.
fn start_of_script(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(Metadata::is_file)?;
    let (text, _) = files::read_start(path, 1024 * 1024).ok()?;
    Some(text)
}
