//! The places that the sandbox treats alike for every project.

use std::path::{Path, PathBuf};

/// Where an issue's kept conversations are: the Architect's, then the Worker's.
pub const THREADS: [&str; 2] = ["threads", "worker-threads"];

/// What runs later with the user's rights, beside the folders on `PATH`.
pub(super) const RUN_LATER: [&str; 15] = [
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".config",
    ".gitconfig",
    ".pi",
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".cache/pre-commit",
];

pub(super) const DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

pub(super) fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// The folder that a variable names, or else the usual one in the home folder.
pub(super) fn moved_by(variable: &str, usual: &str) -> PathBuf {
    let named = std::env::var_os(variable).map(PathBuf::from);
    named
        .filter(|path| path.is_absolute())
        .unwrap_or_else(|| home().join(usual))
}

/// The path with every link in it followed, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    let through_parent = || Some(real(path.parent()?).join(path.file_name()?));
    path.canonicalize()
        .ok()
        .or_else(through_parent)
        .unwrap_or_else(|| path.to_owned())
}
