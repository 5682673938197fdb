//! Places the taps that one command needs, and reads what they copied.

use std::path::Path;

use diablo_base::Result;
use diablo_ecosystems::output::Results;
use diablo_ecosystems::runners::taps::{TAP, TAPPED, needed_by};
use diablo_ecosystems::scripts::spelled_out;
use diablo_host::files;
use diablo_host::process::Process;

use super::printout::{Printout, telling};
use crate::context::Context;

const LONGEST_SCRIPT: usize = 1024 * 1024;
const LONGEST_COPY: usize = 64 * 1024 * 1024;

pub(super) fn placed(
    process: Process,
    context: &Context,
    command: &str,
    checkout: &Path,
) -> Result<Process> {
    let environment = &context.launcher.environment;
    let read = |path: &str| start_of(&checkout.join(path), LONGEST_SCRIPT);
    let (Some(hooks), Some(taps)) = (&environment.hooks, needed_by(&spelled_out(command, &read)))
    else {
        return Ok(process);
    };

    let mut path = environment
        .variables(checkout)
        .get("PATH")
        .unwrap_or_default();
    let mut programs = taps.programs;
    programs.retain(|name| std::env::split_paths(&path).any(|place| place.join(name).is_file()));
    for program in programs {
        // Each has a folder of its own, which it takes off PATH before it starts the real one.
        let folder = hooks.join("taps").join(program);
        files::install_script(&folder.join(program), TAP)?;
        path = format!("{}:{path}", folder.display());
    }
    Ok(process.env(TAPPED, taps.calls).env("PATH", path))
}

pub(super) fn read_into(printout: &mut Printout, context: &Context, results: &Path) {
    let left = |pattern: &str| {
        let names = files::matching(results, pattern).into_iter();
        names.filter_map(|name| start_of(&results.join(name), LONGEST_COPY))
    };
    let has_bad_status = left("*.status").any(|status| status.trim() != "0");
    let printed: String = left("*.printed").collect();
    let printed = context.secrets.mask(&printed);
    let lines = || printed.split_inclusive('\n').map(str::as_bytes);

    let mut tapped = Results::default();
    lines()
        .filter_map(telling)
        .for_each(|line| tapped.read_line(&line));
    // The person and the Worker need the failure that the pipe hid.
    if (has_bad_status || tapped.has_failure()) && printout.bytes < printed.len() {
        lines().for_each(|line| drop(printout.take(line)));
    }
    printout.results.prefer(tapped, has_bad_status);
}

/// A model's code may have put a link or a FIFO there.
fn start_of(path: &Path, limit: usize) -> Option<String> {
    path.symlink_metadata()
        .ok()
        .filter(|found| found.is_file())?;
    files::read_start(path, limit).ok().map(|(text, _)| text)
}
