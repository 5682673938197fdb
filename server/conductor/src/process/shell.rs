//! Runs a user's command through `sh -c`, in bounded memory whatever it prints.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::{Child, Launcher, failure};
use crate::Result;
use crate::error::At;
use crate::proof::measurement::CommandRun;
use crate::proof::runners::TestCount;
use crate::text::{duration, printable};

const TAIL_BYTES: usize = 6000;
const LOG_BYTES: usize = 4 * 1024 * 1024;
const LONGEST_SUMMARY: usize = 400;

/// The last bytes of a stream.
#[derive(Debug, Default)]
pub(crate) struct Tail(VecDeque<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(TAIL_BYTES));
    }

    pub fn text(&mut self) -> String {
        printable(&String::from_utf8_lossy(self.0.make_contiguous())).trim_end().to_owned()
    }

    pub async fn of(stream: Option<impl AsyncRead + Unpin>) -> String {
        let mut tail = Self::default();
        if let Some(stream) = stream {
            each_line(stream, |line| tail.push(line)).await;
        }
        tail.text()
    }
}

/// A line that is too long comes in pieces.
async fn each_line(stream: impl AsyncRead + Unpin, mut take: impl FnMut(&[u8])) {
    const PIECE: usize = 64 * 1024;
    let mut reader = BufReader::with_capacity(PIECE, stream);
    let mut line = Vec::new();
    while (&mut reader).take(PIECE as u64).read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
        take(&line);
        line.clear();
    }
}

/// `log` gets the start and the end of the output. `progress` gets its lines as they come.
pub(crate) async fn run(
    launcher: &Launcher,
    script: &str,
    folder: &Path,
    log: &Path,
    progress: &dyn Fn(&str),
) -> Result<CommandRun> {
    let mut file = std::io::BufWriter::new(File::options().create(true).append(true).open(log).at(log)?);
    writeln!(file, "$ {script}").at(log)?;
    let (writer, reader) = tokio::net::unix::pipe::pipe().at(folder)?;
    let writer = writer.into_blocking_fd().at(folder)?;
    let mut command = launcher.command("sh", folder)?;
    // Python trusts a cached module of the same size and second, which swapping test files can produce.
    command.args(["-c", script]).env("PYTHONDONTWRITEBYTECODE", "1");
    command.stdout(writer.try_clone().at(folder)?).stderr(writer);
    let (mut child, _) = Child::spawn(command)?;

    let (mut tail, mut count, mut printed) = (Tail::default(), TestCount::default(), 0);
    let reading = each_line(reader, |line| {
        tail.push(line);
        printed += line.len();
        if printed <= LOG_BYTES {
            let _ = file.write_all(line);
        }
        // Every summary has a space in it, and most of a flood does not get as far as the patterns.
        if line.len() < LONGEST_SUMMARY && line.contains(&b' ') {
            let line = printable(&String::from_utf8_lossy(line));
            count.read(&line);
            progress(&line);
        }
    });
    let ended = launcher.finish(&mut child, reading).await?;
    let tail = tail.text();
    if printed > LOG_BYTES {
        writeln!(file, "\n[… {printed} bytes in all, ending …]\n{tail}").at(log)?;
    }
    let timed_out = format!("was stopped at limits.stepTimeoutMs ({})", duration(launcher.timeout.as_millis() as u64));
    Ok(CommandRun {
        command: script.to_owned(),
        failure: ended.map_or(Some(timed_out), |(status, ())| failure(status)),
        timed_out: ended.is_none(),
        ran_no_test: count.ran_no_test(),
        tail,
        fails_on_base: None,
    })
}
