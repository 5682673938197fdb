//! Watches how much memory a process and all below it hold, and how much they have written.

use std::time::{Duration, Instant};

use diablo_base::evidence::Footprint;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// A process fills some 100 MB in this time.
const LOOK: Duration = Duration::from_millis(50);
/// Finding its new children means reading about every process of the machine, so that is done less often.
const SEARCH: Duration = Duration::from_millis(200);
/// With no limit to keep, the looks grow rarer up to this.
const RAREST_LOOK: Duration = Duration::from_millis(500);

/// Keeps `peak` up to date, and returns once it exceeds the limit.
pub async fn watch(root: Option<u32>, limit: Option<Footprint>, peak: &mut Footprint) {
    let Some((root, mut system)) = root.zip(System::new().ok()) else {
        return std::future::pending().await;
    };

    let (root, mut family) = (Pid::from_u32(root), Vec::new());
    let (mut pause, mut searched) = (LOOK, None::<Instant>);
    while !limit.is_some_and(|limit| peak.exceeds(limit)) {
        tokio::time::sleep(pause).await;
        if searched.is_none_or(|last| last.elapsed() >= SEARCH) {
            family = family_of(&mut system, root);
            searched = Some(Instant::now());
        }
        *peak = peak.or_more(footprint_of(&mut system, &family));
        if limit.is_none() {
            pause = RAREST_LOOK.min(pause + LOOK);
        }
    }
}

fn family_of(system: &mut System, root: Pid) -> Vec<Pid> {
    let bare = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, bare);
    let is_below = |pid: &Pid| {
        let above = std::iter::successors(Some(*pid), |pid| system.process(*pid)?.parent());
        above.take(256).any(|up| up == root)
    };
    let all = system.processes().keys().copied();
    all.filter(is_below).collect()
}

fn footprint_of(system: &mut System, family: &[Pid]) -> Footprint {
    let details = ProcessRefreshKind::nothing().without_tasks();
    let details = details.with_memory().with_disk_usage();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(family), true, details);
    let family = family.iter().filter_map(|pid| system.process(*pid));
    Footprint {
        memory: family.clone().map(Process::memory).sum(),
        written: family.map(written_by).sum(),
    }
}

/// Linux's own count takes in a folder that is held in memory, and the children that have ended.
fn written_by(process: &Process) -> u64 {
    let counts = std::fs::read_to_string(format!("/proc/{}/io", process.pid())).unwrap_or_default();
    let mut written = counts
        .lines()
        .filter_map(|line| line.strip_prefix("wchar: ")?.parse().ok());
    process
        .disk_usage()
        .total_written_bytes
        .max(written.next().unwrap_or(0))
}
