//! Landlock, which only grants. A folder with a hidden path under it is granted child by child.

use std::fs;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};
use nix::sched::{CloneFlags, unshare};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType};

use super::rules::Rules;

/// The first that governs truncation, from Linux 6.2.
const OLDEST: ABI = ABI::V3;

fn ruleset() -> Result<RulesetCreated> {
    let required = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST));
    let unsupported = |_| Error::other("this kernel has no Landlock, or one from before Linux 6.2");

    // Where the kernel can, it also keeps signals from reaching Diablo and the user's programs.
    let scoped = required.and_then(|ruleset| {
        ruleset
            .set_compatibility(CompatLevel::BestEffort)
            .scope(Scope::Signal)
    });
    scoped.and_then(Ruleset::create).map_err(unsupported)
}

pub(super) fn is_available() -> bool {
    ruleset().is_ok()
}

pub(super) fn confine(rules: &Rules) -> Result<()> {
    if rules.is_offline {
        leave_network().map_err(|error| {
            Error::other(format!("sandbox.network needs user namespaces: {error}"))
        })?;
    }

    let hidden: Vec<_> = rules.hide.iter().map(PathBuf::as_path).collect();
    let kept: Vec<_> = hidden
        .iter()
        .copied()
        .chain(rules.protect.iter().map(PathBuf::as_path))
        .collect();
    let mut readable = rules.reveal.clone();
    without(Path::new("/"), &hidden, &mut readable);
    let mut writable = Vec::new();
    for root in &rules.write {
        let holes: Vec<_> = kept.iter().copied().filter(|hole| hole != root).collect();
        without(root, &holes, &mut writable);
    }

    let grants: [(&[PathBuf], BitFlags<AccessFs>); 4] = [
        (&["/".into()], AccessFs::ReadDir.into()),
        (&readable, AccessFs::from_read(OLDEST)),
        (&writable, AccessFs::from_all(OLDEST)),
        (&rules.lock_in, AccessFs::MakeDir | AccessFs::RemoveDir),
    ];
    let mut ruleset = ruleset()?;
    for (paths, access) in grants {
        ruleset = ruleset
            .add_rules(path_beneath_rules(paths, access))
            .map_err(Error::other)?;
    }
    ruleset.restrict_self().map(drop).map_err(Error::other)
}

/// The fewest paths that cover `root` and none of the holes. A link is covered where it leads.
fn without(root: &Path, holes: &[&Path], covering: &mut Vec<PathBuf>) {
    let inner: Vec<_> = holes
        .iter()
        .copied()
        .filter(|hole| hole.starts_with(root))
        .collect();
    if inner.is_empty() {
        covering.push(root.to_owned());
    } else if !inner.contains(&root) {
        let children = fs::read_dir(root).into_iter().flatten().flatten();
        let children =
            children.filter(|child| child.file_type().is_ok_and(|kind| !kind.is_symlink()));
        children.for_each(|child| without(&child.path(), &inner, covering));
    }
}

/// Moves to a network of its own, which has only a loopback.
fn leave_network() -> Result<()> {
    let (user, group) = (
        rustix::process::getuid().as_raw(),
        rustix::process::getgid().as_raw(),
    );
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;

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
