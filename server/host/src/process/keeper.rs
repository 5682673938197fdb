//! The small process between the conductor and each child.
//!
//! It gives the child a session with no terminal. When the child ends, when it is told to stop, or
//! when the conductor dies, it ends every process that the child started, however that process
//! detached itself.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use signal_hook::consts::{SIGCHLD, SIGTERM};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::sandbox::logins::Logins;
use super::sandbox::{entering, rules, support};

pub const ARGUMENT: &str = "--keep";
pub const MARK: &str = "DIABLO_PROCESS";

const LOOK_FOR_CONDUCTOR: Duration = Duration::from_millis(100);
/// Time to clean up after SIGTERM, before SIGKILL.
const GRACE: Duration = Duration::from_millis(1500);
const GIVE_UP: Duration = Duration::from_secs(10);

/// Call this first in `main`. The library starts the running program again to watch over each
/// subprocess; in such a process this does that job and never returns.
pub fn serve_as_keeper_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next() {
        Some(first) if first == ARGUMENT => {}
        Some(first) if first == support::TRY_COVERING => {
            std::process::exit(i32::from(!support::can_cover()))
        }
        Some(first) if first == rules::ARGUMENT => {
            let command: Vec<_> = arguments.collect();
            eprintln!(
                "cannot start {} in the sandbox: {}",
                command
                    .first()
                    .map(|name| name.to_string_lossy())
                    .unwrap_or_default(),
                entering::enter(&command)
            );
            std::process::exit(127);
        }
        _ => return,
    }

    let conductor = arguments
        .next()
        .and_then(|pid| Pid::from_raw(pid.to_str()?.parse().ok()?));
    let command: Vec<_> = arguments.collect();

    let code = keep(conductor, &command).unwrap_or_else(|error| {
        eprintln!(
            "cannot start {}: {error}",
            command
                .first()
                .map(|name| name.to_string_lossy())
                .unwrap_or_default()
        );
        127
    });

    std::process::exit(code);
}

/// Returns the child's exit code as a shell would give it, once nothing of it is left alive.
/// It has no runtime, so that it starts quickly.
fn keep(conductor: Option<Pid>, command: &[OsString]) -> std::io::Result<i32> {
    let must_stop = Arc::new(AtomicBool::new(false));
    let (mut signals, bell) = UnixStream::pair()?;
    signals.set_read_timeout(Some(LOOK_FOR_CONDUCTOR))?;
    signal_hook::flag::register(SIGTERM, must_stop.clone())?;
    signal_hook::low_level::pipe::register(SIGTERM, bell.try_clone()?)?;
    signal_hook::low_level::pipe::register(SIGCHLD, bell)?;

    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let (program, arguments) = command
        .split_first()
        .ok_or(std::io::ErrorKind::InvalidInput)?;
    let logins = Logins::open()?;
    // Its own group, so that a script's `kill 0` spares the keeper.
    let mut child = std::process::Command::new(program)
        .args(arguments)
        .process_group(0)
        .spawn()?;
    let group = Pid::from_child(&child);

    let status = loop {
        let status = child.try_wait()?;
        let is_orphan = rustix::process::getppid() != conductor;
        let is_unwanted = is_orphan || must_stop.load(Ordering::Relaxed);
        if status.is_some() || (is_unwanted && !logins.is_being_renewed()) {
            break status;
        }
        logins.keep_in_step();
        let _ = signals.read(&mut [0; 16]);
    };

    if cfg!(target_os = "linux") {
        // Linux hands every orphan to a subreaper, so no child left means nothing left.
        if has_children() {
            sweep(None, true);
        }
    } else {
        sweep(
            std::env::var(MARK)
                .ok()
                .map(|mark| format!("{MARK}={mark}"))
                .as_deref(),
            true,
        );
        // macOS hides the environment of its own programs.
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }

    logins.close();
    Ok(status.map_or(143, |status| {
        status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1)
    }))
}

/// Reaps the dead, and tells whether any child lives.
fn has_children() -> bool {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Whether Diablo started this process, or one above it.
pub fn is_kept() -> bool {
    std::env::var_os(MARK).is_some()
}

/// Ends what a run that was killed together with its keepers left alive.
pub fn sweep_run(run_id: &str) {
    sweep(Some(&format!("{MARK}={run_id}/")), false);
}

/// Whether a run in this project started this process. A keeper stays above all that it starts, so
/// clearing the environment does not hide that.
pub fn is_started_by_a_run(root: &std::path::Path) -> bool {
    let Ok(mut system) = System::new() else {
        return false;
    };
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    let mark = OsString::from(format!("DIABLO_ROOT={}", root.display()));

    let mut next = Some(sysinfo::Pid::from_u32(std::process::id()));
    while let Some(pid) = next {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
        let Some(process) = system.process(pid) else {
            break;
        };
        let is_marked =
            |variable: &OsString| variable.as_encoded_bytes().starts_with(MARK.as_bytes());
        if process.environ().contains(&mark) && process.environ().iter().any(is_marked) {
            return true;
        }
        next = process.parent();
    }
    false
}

/// `mark` is the start of a variable that the processes carry. Reading every environment is slow.
fn sweep(mark: Option<&str>, own_descendants: bool) {
    let is_mark = |variable: &str| mark.is_some_and(|mark| variable.starts_with(mark));
    let environments = if mark.is_some() {
        UpdateKind::Always
    } else {
        UpdateKind::Never
    };

    let started = Instant::now();
    let me = sysinfo::Pid::from_u32(std::process::id());
    let mut warned = HashSet::new();
    while started.elapsed() < GIVE_UP {
        let Ok(mut system) = System::new() else { break };
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_environ(environments);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);

        let parent = |pid: &sysinfo::Pid| system.process(*pid)?.parent();
        let is_descendant = |pid| {
            own_descendants
                && std::iter::successors(parent(pid), parent)
                    .take(256)
                    .any(|up| up == me)
        };
        let alive = system.processes().iter().filter(|(pid, process)| {
            let marked = || {
                process
                    .environ()
                    .iter()
                    .filter_map(|variable| variable.to_str())
                    .any(is_mark)
            };
            **pid != me
                && process.status() != ProcessStatus::Zombie
                && (is_descendant(pid) || marked())
        });

        let alive: Vec<_> = alive
            .filter_map(|(pid, _)| Pid::from_raw(pid.as_u32() as i32))
            .collect();
        if alive.is_empty() {
            break;
        }

        for pid in alive {
            if started.elapsed() > GRACE {
                let _ = kill_process(pid, Signal::KILL);
            } else if warned.insert(pid) {
                let _ = kill_process(pid, Signal::TERM);
            }
        }
        std::thread::sleep((started.elapsed() / 10).max(Duration::from_millis(1)));
    }

    if own_descendants {
        has_children();
    }
}
