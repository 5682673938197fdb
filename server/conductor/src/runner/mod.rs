//! The only thing that runs a user's command: setup, verify commands and checks, on any commit.

mod company;
mod leaks;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use diablo_core::error::At;
use diablo_core::proof::failures::Failures;
use diablo_core::proof::measurement::CommandRun;
use diablo_core::proof::runners::TestCount;
use diablo_core::text::{duration, printable};

use crate::Result;
use crate::context::Context;
use crate::process::awake::Stopwatch;
use crate::process::output::{TAIL_BYTES, Tail, each_line};
use crate::process::{Process, Purpose, Streams, failure, sandbox};
use company::Company;

const LOG_BYTES: usize = 4 * 1024 * 1024;
const LONGEST_SUMMARY: usize = 600;

#[derive(Clone)]
pub(crate) struct Runner {
    context: Context,
    purpose: Purpose,
}

impl Runner {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            purpose: Purpose::Command,
        }
    }

    pub fn for_setup(&self) -> Self {
        Self {
            purpose: Purpose::Setup,
            ..self.clone()
        }
    }

    /// What it runs may read the hidden paths, and its output goes where no actor can read it.
    pub fn for_hidden_tests(&self) -> Self {
        let context = Context {
            step: self.context.step.for_hidden_tests(),
            ..self.context.clone()
        };
        Self {
            context,
            purpose: Purpose::HiddenTest,
        }
    }

    /// Runs it through `sh -c`, for as long as one step may take.
    pub async fn run(&self, script: &str, checkout: &Path) -> Result<CommandRun> {
        self.run_within(script, checkout, self.context.launcher.time_limit)
            .await
    }

    /// A failure beside another issue's commands counts only once it has happened alone.
    pub async fn run_within(
        &self,
        script: &str,
        checkout: &Path,
        limit: Duration,
    ) -> Result<CommandRun> {
        let company = Company::join(&self.context).await?;
        let run = self.run_once(script, checkout, limit).await?;
        if company.was_alone() || run.passed() {
            return Ok(run);
        }

        self.context
            .step
            .doing(&format!("{script}: waiting to run it alone"));
        let _alone = Company::exclude(&self.context).await?;
        self.run_once(script, checkout, limit).await
    }

    /// Whether the shell finds a program of this name, or has it built in.
    pub async fn finds(&self, program: &str, checkout: &Path) -> Result<bool> {
        let lookup = Process::new(
            Purpose::Command,
            "sh",
            &self.context.project.within(checkout),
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
            &self.context.project.within(checkout),
        )
        .await
    }

    /// Says in the transcript what the commands that follow are run on.
    pub fn announce(&self, words: &str) -> Result<()> {
        self.log_command(&format!("# {words}")).map(drop)
    }

    fn log_command(&self, script: &str) -> Result<(PathBuf, BufWriter<File>)> {
        let log = self.context.step.file("output.log")?;
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&log)
            .at(&log)?;
        file.write_all(format!("$ {script}\n").as_bytes())
            .at(&log)?;
        Ok((log, BufWriter::new(file)))
    }

    /// The step's `output.log` gets the start and the end of the output.
    async fn run_once(&self, script: &str, folder: &Path, limit: Duration) -> Result<CommandRun> {
        let Context {
            launcher,
            step,
            project,
            ..
        } = &self.context;
        let folder = &project.within(folder);
        std::fs::create_dir_all(folder).at(folder)?;
        step.doing(script);
        let (log, mut file) = self.log_command(script)?;

        // Python trusts a cached module of the same size and second, which swapping files can make.
        let process = Process::new(self.purpose, "sh", folder)
            .args(["-c", script])
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .within(limit);
        let (writer, reader) = tokio::net::unix::pipe::pipe().at(folder)?;
        let streams = Streams::Joined(writer.into_blocking_fd().at(folder)?);
        let (started, (mut child, _)) = (Stopwatch::start(), launcher.spawn(&process, streams)?);

        let (mut tail, mut count, mut printed) = (Tail::default(), TestCount::default(), 0);
        let (mut failures, mut ends_its_line) = (Failures::default(), true);
        let reading = each_line(reader, |line| {
            if failures.wants(line) {
                let start = &line[..line.len().min(LONGEST_SUMMARY)];
                failures.read(printed, &printable(&String::from_utf8_lossy(start)));
            }

            tail.push(line);
            printed += line.len();
            if printed <= LOG_BYTES {
                // In the log, only a command that Diablo ran starts like this.
                let indent = if line.starts_with(b"$ ") { " " } else { "" };
                let _ = file
                    .write_all(indent.as_bytes())
                    .and_then(|()| file.write_all(line));
                ends_its_line = line.ends_with(b"\n");
            }

            // A summary is short and has a capital or a space, so most of a flood is not read.
            let is_telling = |byte: &u8| *byte == b' ' || byte.is_ascii_uppercase();
            if line.len() < LONGEST_SUMMARY && line.iter().any(is_telling) {
                let line = printable(&String::from_utf8_lossy(line));
                count.read(&line);
                step.doing(&format!("{script}: {line}"));
            }
        });
        let ended = child.finish(reading).await?;

        let tail = tail.text();
        if printed > LOG_BYTES {
            writeln!(file, "\n[… {printed} bytes in all, ending …]\n{tail}").at(&log)?;
        } else if !ends_its_line {
            writeln!(file).at(&log)?;
        }

        let tail = match ended {
            Some((status, ())) if status.success() => tail,
            _ => failures.before(printed.saturating_sub(TAIL_BYTES), &tail),
        };
        let limit = duration(limit.as_millis() as u64);
        let has_failed = ended.is_some_and(|(status, ())| !status.success());
        Ok(CommandRun {
            command: script.to_owned(),
            denial: launcher
                .sandbox
                .as_ref()
                .filter(|_| has_failed)
                .and_then(|_| sandbox::denial(&tail)),
            failure: match ended {
                Some((status, ())) => failure(status),
                None => Some(format!("was stopped at limits.stepTimeoutMs ({limit})")),
            },
            timed_out: ended.is_none(),
            ran_no_test: count.ran() == Some(0),
            tests: count.ran(),
            quiet_when_green: count.is_quiet_when_green(),
            unbuilt: count.is_unbuilt(),
            wall_ms: started.elapsed().as_millis() as u64,
            tail,
            ..CommandRun::default()
        })
    }
}
