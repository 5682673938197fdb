//! The `diablo` command: arguments in, terminal output out. The behaviour is in the conductor.

mod args;
mod commands;
mod demo;
mod detach;
mod editors;
mod exit;
mod terminal;

use std::io::Write;

use clap::Parser;
use diablo_conductor::{Error, ErrorKind, Result};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use exit::Exit;

fn main() {
    diablo_conductor::serve_as_keeper_if_asked();
    start_tracing();
    let arguments = args::Arguments::parse();

    let for_editor = arguments.for_editor;
    let code = run(arguments).unwrap_or_else(|error| {
        if for_editor {
            let line = diablo_lsp::error_line(&error);
            let _ = writeln!(std::io::stderr(), "{}", terminal::masked(&line));
        } else {
            terminal::error(&error);
        }
        match error.kind {
            ErrorKind::Refused => Exit::Refused as i32,
            ErrorKind::Failed => Exit::Failed as i32,
            ErrorKind::Interrupted => Exit::Interrupted as i32,
        }
    });
    std::process::exit(code);
}

/// `DIABLO_LOG=debug`, or a list such as `diablo_host::process=debug`,
/// traces to standard error.
fn start_tracing() {
    let Ok(wanted) = std::env::var("DIABLO_LOG") else {
        return;
    };

    // A bare level means Diablo's own messages: the libraries' can hold addresses with tokens.
    let filter = match wanted.parse::<LevelFilter>() {
        _ if wanted.is_empty() => return,
        Ok(level) => Ok(Targets::new().with_target("diablo", level)),
        Err(_) => wanted.parse(),
    };
    match filter {
        Ok(filter) => {
            let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
            tracing_subscriber::registry()
                .with(output)
                .with(filter)
                .init();
        }
        Err(error) => terminal::error(&Error::refused(
            format!("DIABLO_LOG is ignored: {error}"),
            "Set it to info or debug.",
        )),
    }
}

fn run(arguments: args::Arguments) -> Result<i32> {
    if arguments.command.detaches() && !arguments.detached {
        return detach::start();
    }

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Error::failed(error.to_string()))?;
    let exit = runtime.block_on(commands::dispatch(arguments));
    // A read of standard input may still be pending, and must not hold up the exit.
    runtime.shutdown_background();
    exit.map(|exit| exit as i32)
}
