//! `--detach`. The work goes on in a new process session, and this process stays only until the
//! work has begun, so that a refusal still reaches whoever asked.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use diablo_conductor::{Error, Result};

use crate::terminal::Line;

/// No other output holds a control character.
const STARTED: &str = "\u{6}";

static DETACHED: AtomicBool = AtomicBool::new(false);

/// Returns 0 once the work has begun, or the child's exit code if it ended before that.
pub fn start() -> Result<i32> {
    let failed =
        |error: std::io::Error| Error::failed(format!("cannot start a detached process: {error}"));
    let (reader, writer) = std::io::pipe().map_err(failed)?;
    let mut child = Command::new(std::env::current_exe().map_err(failed)?)
        .arg("--detached")
        .args(std::env::args_os().skip(1))
        .stdin(Stdio::null())
        .stdout(writer.try_clone().map_err(failed)?)
        .stderr(writer)
        .spawn()
        .map_err(failed)?;

    let mut said = String::new();
    for line in BufReader::new(reader)
        .lines()
        .map_while(std::result::Result::ok)
    {
        if line == STARTED {
            Line::new()
                .plain("Started. `diablo watch` follows it, and `diablo cancel` stops it.")
                .print();
            return Ok(0);
        }
        said.extend([&line, "\n"]);
    }

    let code = child.wait().map_err(failed)?.code().unwrap_or(1);
    let _ = if matches!(code, 0 | 3) {
        write!(std::io::stdout(), "{said}")
    } else {
        write!(std::io::stderr(), "{said}")
    };
    Ok(code)
}

/// Called by the detached process as it starts.
pub fn leave_session() {
    let _ = rustix::process::setsid();
    DETACHED.store(true, Ordering::Relaxed);
}

/// Lets the waiting parent go. What is printed afterwards reaches nobody; the log has it.
pub fn announce_start() {
    if DETACHED.swap(false, Ordering::Relaxed) {
        let _ = writeln!(std::io::stdout(), "{STARTED}");
    }
}
