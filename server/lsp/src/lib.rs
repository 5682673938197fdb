//! The language server behind `diablo lsp`.
//!
//! It holds nothing that matters.
//! It reads files and logs, and starts `diablo` processes that outlive it.

mod actions;
mod backend;
mod capabilities;
mod commands;
mod conversation;
mod document;
mod editor;
mod features;
mod follow;
mod followed;
mod offers;
mod patch;
mod pending;
mod plugin;
mod proofs;
mod transcript;
mod transport;
mod wish;
mod workspace;

/// Serves one editor on standard input and output.
/// Returns whether the editor shut it down in order.
///
/// The running program must be `diablo`, because the server starts it again to do the work.
pub async fn serve() -> bool {
    backend::serve().await
}

/// An error as the server reads it from a `diablo` that it has started.
pub fn error_line(error: &diablo_conductor::Error) -> String {
    serde_json::json!(error).to_string()
}
