//! The markdown files under `.scratch`.

use std::path::{Component, Path, PathBuf};

use super::project::SCRATCH;
use crate::{Error, Project, Result};

pub(super) const EXTENSIONS: [&str; 3] = ["md", "MD", "markdown"];

pub(super) fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    (extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown"))
        .then_some(stem)
}

/// The issue that a file belongs to, given its path from `.scratch`.
pub(super) fn name_of(relative: &Path) -> Option<&str> {
    let mut parts = relative.components().map(|part| match part {
        Component::Normal(name) => name.to_str().filter(|name| !name.starts_with('.')),
        _ => None,
    });

    let stem = markdown_stem(parts.next_back()??)?;
    let folders: Option<Vec<_>> = parts.collect();
    folders?
        .first()
        .copied()
        .or(Some(stem).filter(|stem| !stem.eq_ignore_ascii_case("readme")))
}

part! {
    pub(crate) Scratch of Project
}

impl Scratch<'_> {
    /// The file `<name>.md`, then whatever is under the folder `<name>`.
    pub(super) fn files_of(&self, name: &str) -> impl Iterator<Item = Result<PathBuf>> + use<> {
        let alone = EXTENSIONS
            .iter()
            .map(|extension| self.folder().join(format!("{name}.{extension}")));
        let alone = alone
            .filter(|_| !name.eq_ignore_ascii_case("readme"))
            .find(|path| path.is_file());
        alone
            .into_iter()
            .map(Ok)
            .chain(self.markdown_under(&self.folder().join(name)))
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.root().join(SCRATCH)
    }

    /// In order of name, without hidden entries.
    /// What cannot be read is an error, never passed over.
    pub(super) fn markdown_under(
        &self,
        folder: &Path,
    ) -> impl Iterator<Item = Result<PathBuf>> + use<> {
        let walk = walkdir::WalkDir::new(folder)
            .follow_links(true)
            .min_depth(1)
            .sort_by_file_name();
        let visible = walk
            .into_iter()
            .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let is_markdown = |path: &Path| {
            path.file_name()
                .is_some_and(|name| markdown_stem(&name.to_string_lossy()).is_some())
        };

        let folder = folder.to_owned();
        visible.filter_map(move |entry| match entry {
            Ok(entry) => (!entry.file_type().is_dir() && is_markdown(entry.path()))
                .then(|| Ok(entry.into_path())),
            Err(error) if error.path() == Some(&folder) && !folder.is_dir() => None,
            Err(error) => Some(Err(Error::refused(
                error.to_string(),
                "Fix or remove it, so that no criterion is missed.",
            ))),
        })
    }

    pub(super) fn holds_own_files(&self, name: &str) -> bool {
        self.files_of(name).flatten().next().is_some()
    }
}
