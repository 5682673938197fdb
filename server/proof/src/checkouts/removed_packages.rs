//! Node looks upward for a package, so one that the branch has removed or renamed would still be
//! found in the user's `node_modules`. A stand-in with nothing in it ends that search.

use std::collections::BTreeSet;
use std::fs;

use diablo_base::id::CommitId;
use diablo_base::{Result, pattern};
use diablo_ecosystems::toolchains::is_node_manifest;
use diablo_host::files;
use diablo_host::git::checkout::Checkout;
use diablo_host::git::read::Reader;
use serde_json::{Value, json};

/// Lists the stand-ins that are in the checkout.
const RECORD: &str = "diablo-removed-packages";
const DEPENDENCIES: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

pub(super) fn block(checkout: &Checkout, commit: &CommitId, base: &CommitId) -> Result<()> {
    let modules = checkout.folder().join("node_modules");
    let mut names = removed(&checkout.reader, commit, base)?;
    names.retain(|name| {
        let place = modules.join(name);
        let is_reached_directly =
            files::link_between(checkout.folder(), place.parent().unwrap_or(&modules)).is_none();
        // What is installed here is there for another package, as it would be in a clone.
        is_reached_directly && (place.is_symlink() || !place.exists())
    });
    if names.is_empty() {
        return Ok(());
    }

    files::replace(
        &checkout.private_file(RECORD),
        Vec::from_iter(names.clone()).join("\n"),
    )?;
    let manifest = json!({"exports": {".": "./removed.js", "./*": "./removed/*"}});
    for name in names {
        files::remove(&modules.join(&name))?;
        files::create(
            &modules.join(name).join("package.json"),
            &manifest.to_string(),
        )?;
    }
    Ok(())
}

/// Before the checkout is readied for another commit, which may have them.
pub(super) fn unblock(checkout: &Checkout) -> Result<()> {
    let record = checkout.private_file(RECORD);
    for name in fs::read_to_string(&record).unwrap_or_default().lines() {
        let place = checkout.folder().join("node_modules").join(name);
        if files::link_between(checkout.folder(), &place).is_none() {
            files::remove(&place)?;
        }
    }
    files::remove(&record)
}

/// The packages that a changed manifest named on the base, and that no manifest or lock file names now.
fn removed(reader: &Reader, commit: &CommitId, base: &CommitId) -> Result<BTreeSet<String>> {
    let [mut names, mut kept, mut own] = [(); 3].map(|()| BTreeSet::new());
    for path in reader.changed_paths(base, commit)? {
        if path.rsplit('/').next() == Some("package.json") {
            let [before, after] = [base, commit].map(|at| manifest(reader, at, &path));
            own.extend(before["name"].as_str().map(str::to_owned));
            names.extend(named_in(&before));
            kept.extend(named_in(&after));
        }
    }
    // TypeScript loads every folder under `@types`, and would trip over an empty one.
    let is_package = pattern!(r"^(?:@[\w-][\w.-]*/)?[\w-][\w.-]*$");
    names.retain(|name| {
        !kept.contains(name) && is_package.is_match(name) && !name.starts_with("@types/")
    });
    if names.is_empty() {
        return Ok(names);
    }

    let paths = reader.paths(commit).into_iter();
    for path in paths.filter(|path| is_node_manifest(path)) {
        let text = reader.text(commit, &path).unwrap_or_default();
        let forms = |name: &str| {
            [
                format!("\"{name}\""),
                format!("node_modules/{name}\""),
                format!("{name}@"),
            ]
        };
        // A lock file can outlive a package of the checkouts, and installs nothing for it.
        let is_stale = |name: &str| own.contains(name) && !path.ends_with("package.json");
        names.retain(|name| is_stale(name) || !forms(name).iter().any(|form| text.contains(form)));
    }
    Ok(names)
}

fn manifest(reader: &Reader, commit: &CommitId, path: &str) -> Value {
    serde_json::from_str(&reader.text(commit, path).unwrap_or_default()).unwrap_or_default()
}

/// A manifest's own name and its dependencies.
fn named_in(manifest: &Value) -> Vec<String> {
    let lists = DEPENDENCIES
        .iter()
        .filter_map(|key| manifest[key].as_object());
    let own = manifest["name"].as_str().map(str::to_owned);
    lists
        .flat_map(|list| list.keys().cloned())
        .chain(own)
        .collect()
}
