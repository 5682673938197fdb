//! What Landlock cannot do: a network of one's own, sockets put out of reach on an older kernel,
//! and root's right to look into other processes.

use std::fs;
use std::io::{Error, Result};
use std::path::PathBuf;

use nix::sched::{CloneFlags, unshare};
use rustix::mount::{MountPropagationFlags, mount_bind, mount_change};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

/// Without the right to make one, it makes a user namespace first, in which it has that right.
fn leave(namespace: CloneFlags) -> Result<()> {
    if unshare(namespace).is_ok() {
        return Ok(());
    }

    let user = rustix::process::getuid().as_raw();
    let group = rustix::process::getgid().as_raw();
    unshare(CloneFlags::CLONE_NEWUSER | namespace)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Mounts `/dev/null` over each file, for this process alone. Landlock then forbids undoing that.
pub(super) fn cover(files: &[PathBuf]) -> Result<()> {
    leave(CloneFlags::CLONE_NEWNS)?;
    mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )?;
    for file in files.iter().filter(|file| file.exists()) {
        mount_bind("/dev/null", file)?;
    }
    Ok(())
}

/// With these, root reads the environment of any process, secrets included, whatever Landlock says.
pub(super) fn give_up_inspecting() -> Result<()> {
    let mut sets = capabilities(None)?;
    for set in [
        &mut sets.effective,
        &mut sets.permitted,
        &mut sets.inheritable,
    ] {
        set.remove(CapabilitySet::SYS_ADMIN | CapabilitySet::PERFMON);
    }
    Ok(set_capabilities(None, sets)?)
}

/// Moves to a network of its own, which has only a loopback.
pub(super) fn leave_network() -> Result<()> {
    leave(CloneFlags::CLONE_NEWNET)?;

    // RTM_NEWLINK, asking for an answer, that sets IFF_UP on interface 1. See rtnetlink(7).
    let header = [
        &32_u32.to_ne_bytes()[..],
        &16_u16.to_ne_bytes(),
        &5_u16.to_ne_bytes(),
        &[0; 8],
    ]
    .concat();
    let link = [0_u32, 1, 1, 1].map(u32::to_ne_bytes).concat();
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(&socket, &[header, link].concat(), SendFlags::empty())?;

    let mut answer = [0; 64];
    rustix::net::recv(&socket, &mut answer[..], RecvFlags::empty())?;
    match i32::from_ne_bytes([answer[16], answer[17], answer[18], answer[19]]) {
        0 => Ok(()),
        code => Err(Error::from_raw_os_error(-code)),
    }
}
