//! Landlock, which only grants. A folder with a hidden path under it is granted child by child.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::namespaces;
use super::rules::Rules;

/// The first that governs truncation, from Linux 6.2.
const OLDEST: ABI = ABI::V3;
/// Set to a number, it has Diablo use only what that version of Landlock has.
const CAP: &str = "DIABLO_LANDLOCK_ABI";

fn is_allowed(version: ABI) -> bool {
    let cap = std::env::var(CAP).ok().and_then(|cap| cap.parse().ok());
    cap.is_none_or(|cap: i32| version <= ABI::from(cap))
}

fn required() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Whether signals and abstract sockets can be kept inside the sandbox. From Linux 6.12.
pub(super) fn has_scopes() -> bool {
    is_allowed(ABI::V6) && required().scope(Scope::Signal).is_ok()
}

/// Whether a connection to a socket with a path can be refused. From Linux 7.1.
pub(super) fn governs_sockets() -> bool {
    is_allowed(ABI::V9) && required().handle_access(AccessFs::ResolveUnix).is_ok()
}

fn handled() -> BitFlags<AccessFs> {
    let mut access = AccessFs::from_all(OLDEST);
    access.set(AccessFs::ResolveUnix, governs_sockets());
    access
}

fn ruleset() -> Result<RulesetCreated> {
    let mut ruleset = required().handle_access(handled());
    if has_scopes() {
        ruleset = ruleset.and_then(|ruleset| ruleset.scope(Scope::from_all(ABI::V6)));
    }

    // A right that suits only folders is then dropped from a file's rule.
    let created =
        ruleset.and_then(|ruleset| ruleset.set_compatibility(CompatLevel::BestEffort).create());
    created
        .ok()
        .filter(|_| is_allowed(OLDEST))
        .ok_or_else(|| Error::other("this kernel has no Landlock, or one from before Linux 6.2"))
}

pub(super) fn confine(rules: &Rules) -> Result<()> {
    if rules.is_offline {
        namespaces::leave_network().map_err(|error| {
            Error::other(format!("sandbox.network needs user namespaces: {error}"))
        })?;
    }
    if !rules.cover.is_empty() {
        namespaces::cover(&rules.cover)?;
    }
    namespaces::give_up_inspecting()?;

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

    let grants: [(&[PathBuf], BitFlags<AccessFs>); 5] = [
        (&["/".into()], AccessFs::ReadDir.into()),
        (&readable, AccessFs::from_read(OLDEST)),
        (&writable, handled()),
        (&rules.connect, handled() & AccessFs::ResolveUnix),
        (&rules.lock_in, AccessFs::MakeDir | AccessFs::RemoveDir),
    ];
    let mut ruleset = ruleset()?;
    for (paths, access) in grants.into_iter().filter(|(_, access)| !access.is_empty()) {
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
        // A folder may have thousands of children, and few of them lead to a hole.
        let steps = inner
            .iter()
            .filter_map(|hole| hole.strip_prefix(root).ok()?.iter().next());
        let steps: BTreeSet<_> = steps.collect();
        for child in children {
            let is_on_the_way = steps.contains(&*child.file_name());
            without(
                &child.path(),
                if is_on_the_way { &inner } else { &[] },
                covering,
            );
        }
    }
}
