//! Writes an editor's files.

use std::fs;
use std::path::{Path, PathBuf};

use diablo_conductor::{Error, Result};

/// Paths under a folder of `editors/`, each with its text.
macro_rules! carried {
    ($folder:literal: $($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../editors/", $folder, "/", $path)))),*]
    };
}
pub(super) use carried;

/// A relative path in the variable is ignored, as the XDG specification asks.
pub(super) fn xdg(variable: &str, under_home: &str) -> Result<PathBuf> {
    let named = std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let found = named.or_else(|| Some(std::env::home_dir()?.join(under_home)));
    found.ok_or_else(|| {
        Error::refused(
            "there is no home folder",
            format!("Set HOME or {variable}."),
        )
    })
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    let written = path
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text));
    written.map_err(|error| {
        Error::failed(format!("{}: {error}", path.display())).hint("Check its permissions.")
    })
}

pub(super) fn unpack(files: &[(&str, &str)], folder: &Path) -> Result<()> {
    files
        .iter()
        .try_for_each(|(path, text)| write(&folder.join(path), text))
}
