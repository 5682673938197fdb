//! What a checkout is given beside it: the user's installed packages, and the folders that the
//! project's manifests name beside the repository.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use diablo_base::Result;
use diablo_base::error::At;
use diablo_ecosystems::toolchains::is_manifest;
use diablo_host::files;
use diablo_host::git::read::Reader;
use diablo_host::repository::Repository;

const MODULES: &str = "node_modules";

/// Node looks upward, and finds them there. Links keep them where the sandbox lets nothing write.
pub(super) fn lend_packages(repository: &Repository, checkout: &Path, wanted: bool) -> Result<()> {
    let lent = checkout.with_file_name(MODULES);
    files::remove(&lent)?;

    let package = repository.within(&repository.top);
    let owners = package
        .ancestors()
        .take_while(|owner| owner.starts_with(&repository.top));
    for owner in owners.filter(|_| wanted) {
        link_each(&owner.join(MODULES), &lent)?;
    }
    Ok(())
}

fn link_each(theirs: &Path, lent: &Path) -> Result<()> {
    for entry in fs::read_dir(theirs).into_iter().flatten().flatten() {
        let (name, own) = (entry.file_name(), lent.join(entry.file_name()));
        if name == ".bin" || name.as_encoded_bytes().starts_with(b"@") {
            link_each(&entry.path(), &own)?;
        } else if !name.as_encoded_bytes().starts_with(b".") && !own.is_symlink() {
            fs::create_dir_all(lent)
                .and_then(|()| symlink(entry.path(), &own))
                .at(&own)?;
        }
    }
    Ok(())
}

/// The folders beside the user's checkout that a manifest reaches by a relative path.
pub(crate) fn path_dependencies(reader: &Reader, commit: &str, top: &Path) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for path in reader.paths(commit) {
        let text = is_manifest(&path)
            .then(|| reader.text(commit, &path))
            .flatten()
            .unwrap_or_default();
        let named = pattern!(r"((?:\.\./)+)(\w[\w.-]*)").captures_iter(&text);
        let leaving = named.filter(|named| named[1].len() / 3 == path.matches('/').count() + 1);
        found.extend(leaving.map(|named| top.with_file_name(&named[2])));
    }
    found.retain(|folder| folder.is_dir() && folder != top);
    found
}

pub(super) fn link_path_dependencies(reader: &Reader, top: &Path) -> Result<()> {
    for folder in path_dependencies(reader, "HEAD", top) {
        let own = reader
            .top
            .with_file_name(folder.file_name().unwrap_or_default());
        if own.symlink_metadata().is_err() {
            symlink(&folder, &own).at(&own)?;
        }
    }
    Ok(())
}
