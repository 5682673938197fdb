//! Takes in what one command prints, in bounded memory. The log gets its start and its end.

use std::fs::File;
use std::io::{BufWriter, Write};

use diablo_base::evidence::CommandRun;
use diablo_base::text::printable;
use diablo_ecosystems::output::{Failures, Results};
use diablo_host::process::output::{TAIL_BYTES, Tail};
use diablo_host::process::sandbox::{Denial, Denials};

/// Once a log is this long, a command adds only its end.
const LOG_BYTES: usize = 4 * 1024 * 1024;
const LONGEST_SUMMARY: usize = 600;

pub(super) struct Printout {
    log: BufWriter<File>,
    pub bytes: usize,
    room: usize,
    log_ends_its_line: bool,
    tail: Tail,
    pub results: Results,
    failures: Failures,
    /// None with no sandbox.
    denials: Option<Denials>,
}

impl Printout {
    pub fn new(log: BufWriter<File>, denials: Option<Denials>) -> Self {
        let written = log.get_ref().metadata().map_or(0, |found| found.len());
        Self {
            room: LOG_BYTES.saturating_sub(written as usize),
            log,
            bytes: 0,
            log_ends_its_line: true,
            tail: Tail::default(),
            results: Results::default(),
            failures: Failures::default(),
            denials,
        }
    }

    /// Returns the line as text, if it is worth showing.
    pub fn take(&mut self, line: &[u8]) -> Option<String> {
        if self.failures.wants(line) {
            self.failures.read(self.bytes, &start(line));
        }

        self.tail.push(line);
        self.bytes += line.len();
        if self.bytes <= self.room {
            // In the log, only a command that Diablo ran starts like this.
            let indent: &[u8] = if line.starts_with(b"$ ") { b" " } else { b"" };
            let _ = self
                .log
                .write_all(indent)
                .and_then(|()| self.log.write_all(line));
            self.log_ends_its_line = line.ends_with(b"\n");
        }

        let words = telling(line)?;
        self.results.read_line(&words);
        if let Some(denials) = &mut self.denials {
            denials.read(&words);
        }
        Some(words)
    }

    /// Ends the log, and adds to a run what its output shows.
    pub fn complete(mut self, run: CommandRun) -> std::io::Result<CommandRun> {
        let tail = self.tail.text();
        if self.bytes > self.room {
            writeln!(
                self.log,
                "\n[… {} bytes in all, ending …]\n{tail}",
                self.bytes
            )?;
        } else if !self.log_ends_its_line {
            writeln!(self.log)?;
        }

        if let Some(how) = run.failure.as_ref().filter(|_| run.timed_out) {
            writeln!(self.log, "[It {how}]")?;
        }

        let mut run = self.results.complete(CommandRun { tail, ..run });
        let denials = self.denials.unwrap_or_default();
        if !run.passed() {
            run.tail = self
                .failures
                .before(self.bytes.saturating_sub(TAIL_BYTES), &run.tail);
            run.withheld.clone_from(&denials.withheld);
        }
        run.denial = denials.found().map(Denial::to_string);
        run.denied = !run.passed() && denials.found().is_some_and(|one| *one != Denial::Unnamed);
        Ok(run)
    }
}

/// A summary is short and has a capital or a space, so most of a flood is not read.
pub(super) fn telling(line: &[u8]) -> Option<String> {
    let is_telling = |byte: &u8| *byte == b' ' || byte.is_ascii_uppercase();
    (line.len() < LONGEST_SUMMARY && line.iter().any(is_telling)).then(|| start(line))
}

fn start(line: &[u8]) -> String {
    printable(&String::from_utf8_lossy(
        &line[..line.len().min(LONGEST_SUMMARY)],
    ))
}
