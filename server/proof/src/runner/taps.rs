//! Places the taps that one command needs, and takes in what they copied.

use std::path::Path;

use diablo_base::Result;
use diablo_ecosystems::output::Results;
use diablo_ecosystems::runners::taps::{PREFIX, TAP, TAPPED, needed_by};
use diablo_host::files;
use diablo_host::process::Process;

use super::printout::{Printout, telling};
use crate::context::Context;

/// Hands the shell its script. `commands` is that script with those that it starts.
pub(super) fn placed(
    shell: Process,
    context: &Context,
    script: &str,
    commands: &str,
    checkout: &Path,
) -> Result<Process> {
    let environment = &context.launcher.environment;
    let (Some(hooks), Some(mut taps)) = (&environment.hooks, needed_by(commands)) else {
        return Ok(shell.args(["-c", script]));
    };

    let prefix = hooks.join("taps").join(PREFIX);
    files::install_script(&prefix, TAP)?;
    let script = taps.put_before_paths(script, &prefix.to_string_lossy());

    let mut path = environment
        .variables(checkout)
        .get("PATH")
        .unwrap_or_default();
    taps.programs
        .retain(|name| which::which_in(name, Some(&path), checkout).is_ok());
    for program in taps.programs {
        // Each has a folder of its own, which it takes off PATH before it starts the real one.
        let folder = hooks.join("taps").join(program);
        files::install_script(&folder.join(program), TAP)?;
        path = format!("{}:{path}", folder.display());
    }
    let shell = shell.args(["-c", &script]);
    Ok(shell.env(TAPPED, taps.calls).env("PATH", path))
}

pub(super) fn read_into(printout: &mut Printout, printed: &str, has_bad_status: bool) {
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
