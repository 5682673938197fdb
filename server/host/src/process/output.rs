//! Reads what a process prints, in bounded memory.

use std::collections::VecDeque;

use diablo_base::evidence::withheld_note;
use diablo_base::text::printable;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::sandbox::{Denial, Denials};

pub const TAIL_BYTES: usize = 6000;
const MAX_OUTPUT: u64 = 256 * 1024 * 1024;

/// What a process that ended by itself left.
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    /// The end of it.
    pub stderr: String,
    /// Some if it, or the hooks that it may have run, were confined.
    pub denials: Option<Denials>,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// What the sandbox may have kept from it.
    pub fn denial(&self) -> Option<Denial> {
        self.denials.as_ref()?.found_in(&self.stderr)
    }

    /// A line on the secret variables that it did not get, or nothing.
    pub fn withheld(&self) -> String {
        let denials = self.denials.as_ref();
        let note = denials.and_then(|denials| withheld_note(&denials.withheld));
        note.map(|note| format!("\n{note}.")).unwrap_or_default()
    }
}

/// The last bytes of a stream.
#[derive(Debug, Default)]
pub struct Tail(VecDeque<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0
            .extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(TAIL_BYTES));
    }

    pub fn text(&mut self) -> String {
        printable(&String::from_utf8_lossy(self.0.make_contiguous()))
            .trim_end()
            .to_owned()
    }

    pub async fn of(stream: Option<impl AsyncRead + Unpin>) -> String {
        let mut tail = Self::default();
        if let Some(stream) = stream {
            each_line(stream, |line| tail.push(line)).await;
        }
        tail.text()
    }
}

pub(super) async fn whole(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        let _ = stream.take(MAX_OUTPUT).read_to_end(&mut bytes).await;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A line that is too long comes in pieces.
pub async fn each_line(stream: impl AsyncRead + Unpin, mut take: impl FnMut(&[u8])) {
    const PIECE: usize = 64 * 1024;
    let mut reader = BufReader::with_capacity(PIECE, stream);
    let mut line = Vec::new();

    while let Ok(1..) = (&mut reader)
        .take(PIECE as u64)
        .read_until(b'\n', &mut line)
        .await
    {
        take(&line);
        line.clear();
    }
}
