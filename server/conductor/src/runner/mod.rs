//! The only thing that runs a user's command: setup, verify commands and checks, on any commit.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use diablo_core::error::At;
use diablo_core::proof::measurement::CommandRun;
use diablo_core::proof::runners::TestCount;
use diablo_core::text::{duration, printable};

use crate::Result;
use crate::context::Context;
use crate::process::output::{Tail, each_line};
use crate::process::{Launcher, Process, Purpose, Streams, failure};
use crate::store::step::CurrentStep;

const LOG_BYTES: usize = 4 * 1024 * 1024;
const LONGEST_SUMMARY: usize = 400;

#[derive(Clone)]
pub(crate) struct Runner {
    launcher: Launcher,
    step: CurrentStep,
}

impl Runner {
    pub fn new(context: &Context) -> Self {
        Self {
            launcher: context.launcher.clone(),
            step: context.step.clone(),
        }
    }

    /// Runs it through `sh -c`. The step's `output.log` gets the start and the end of its output.
    pub async fn run(&self, script: &str, folder: &Path) -> Result<CommandRun> {
        self.step.doing(script);
        let log = self.step.file("output.log")?;
        let mut file = BufWriter::new(
            File::options()
                .create(true)
                .append(true)
                .open(&log)
                .at(&log)?,
        );
        writeln!(file, "$ {script}").at(&log)?;

        // Python trusts a cached module of the same size and second, which swapping files can make.
        let process = Process::new(Purpose::Command, "sh", folder)
            .args(["-c", script])
            .env("PYTHONDONTWRITEBYTECODE", "1");
        let (writer, reader) = tokio::net::unix::pipe::pipe().at(folder)?;
        let streams = Streams::Joined(writer.into_blocking_fd().at(folder)?);
        let (mut child, _) = self.launcher.spawn(&process, streams)?;

        let (mut tail, mut count, mut printed) = (Tail::default(), TestCount::default(), 0);
        let reading = each_line(reader, |line| {
            tail.push(line);
            printed += line.len();
            if printed <= LOG_BYTES {
                let _ = file.write_all(line);
            }

            // Every summary has a space in it, so most of a flood never meets the patterns.
            if line.len() < LONGEST_SUMMARY && line.contains(&b' ') {
                let line = printable(&String::from_utf8_lossy(line));
                count.read(&line);
                self.step.doing(&format!("{script}: {line}"));
            }
        });
        let ended = child.finish(reading).await?;

        let tail = tail.text();
        if printed > LOG_BYTES {
            writeln!(file, "\n[… {printed} bytes in all, ending …]\n{tail}").at(&log)?;
        }

        let limit = duration(child.time_limit.as_millis() as u64);
        Ok(CommandRun {
            command: script.to_owned(),
            failure: match ended {
                Some((status, ())) => failure(status),
                None => Some(format!("was stopped at limits.stepTimeoutMs ({limit})")),
            },
            timed_out: ended.is_none(),
            ran_no_test: count.ran_no_test(),
            tail,
            fails_on_base: None,
        })
    }
}
