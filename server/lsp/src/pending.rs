//! What the server keeps of the views that it writes into buffers.

use std::time::Instant;

use diablo_conductor::Transcript;
use tokio::sync::oneshot;

/// An edit that the editor has not confirmed. Only a new version of the document does, since Neovim
/// says "applied" for an edit that it skipped.
pub struct PendingEdit {
    pub version: i32,
    pub sent: Instant,
    pub tries: u32,
    pub answer: oneshot::Receiver<bool>,
}

pub struct LiveTranscript {
    pub source: Transcript,
    pub text: String,
    /// The buffer's version when an edit was last sent for it.
    pub sent: Option<(i32, Instant)>,
}
