//! Reads `events.jsonl`. A torn last line is left out; damage anywhere else is refused,
//! never reset.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use diablo_base::error::At;
use diablo_core::history::event::Record;
use diablo_core::history::line::Unreadable;
use diablo_core::history::narrate::Entry;
use diablo_core::history::state::State;

use crate::{Error, Result};

/// Follows a log as it grows.
#[derive(Debug, Clone)]
pub struct Follower {
    path: PathBuf,
    /// The bytes and the count of the whole lines read so far.
    pub(crate) length: u64,
    lines: usize,
    pub(crate) state: State,
}

impl Follower {
    /// Starts before the first line.
    pub fn new(log: &Path) -> Self {
        Self {
            path: log.to_owned(),
            length: 0,
            lines: 0,
            state: State::default(),
        }
    }

    /// The entries added since the last call.
    pub fn entries(&mut self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.advance(|before, record| entries.push(Entry::of(before, record)))?;
        Ok(entries)
    }

    pub(crate) fn state_of(log: &Path) -> Result<State> {
        let mut follower = Self::new(log);
        follower.advance(|_, _| {}).map(|()| follower.state)
    }

    /// `visit` gets each new record with the state before it. A log that shrank is read anew.
    pub(crate) fn advance(&mut self, mut visit: impl FnMut(&State, &Record)) -> Result<()> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                *self = Self::new(&self.path);
                return Ok(());
            }
            file => file.at(&self.path)?,
        };

        if self.length > 0 {
            if self.length > file.metadata().at(&self.path)?.len() {
                *self = Self::new(&self.path);
            }
            file.seek(SeekFrom::Start(self.length)).at(&self.path)?;
        }

        let (mut reader, mut line) = (
            BufReader::with_capacity(32 * 1024, file),
            Vec::with_capacity(4096),
        );
        while reader.read_until(b'\n', &mut line).at(&self.path)? > 0 && line.ends_with(b"\n") {
            let place = || format!("{}:{}", self.path.display(), self.lines + 1);
            if let Some(record) = parse(&line, self.state.updated.is_none(), place)? {
                visit(&self.state, &record);
                self.state.apply(&record);
            }
            (self.length, self.lines) = (self.length + line.len() as u64, self.lines + 1);
            line.clear();
        }
        Ok(())
    }
}

/// None for a blank line, and for what stands before the first record.
fn parse(line: &[u8], is_first: bool, place: impl Fn() -> String) -> Result<Option<Record>> {
    let cause = match Record::parse(line) {
        Ok(record) => return Ok(Some(record)),
        Err(_) if line.trim_ascii().is_empty() => return Ok(None),
        Err(_) if is_first && diablo_core::stored::is_typescripts_line(line) => return Ok(None),
        Err(Unreadable::Newer(sign)) => {
            let cause = format!(
                "{}: this log was written by a newer Diablo ({sign})",
                place()
            );
            return Err(Error::refused(
                cause,
                "Upgrade Diablo. The log was left as it is.",
            ));
        }
        Err(Unreadable::Damaged(cause)) => cause,
    };

    Err(Error::refused(
        format!("{}: the log is damaged: {cause}", place()),
        "Fix that line, or move the folder away to start the issue again. \
         The branch is untouched.",
    )
    .about(crate::Topic::DamagedLog))
}
