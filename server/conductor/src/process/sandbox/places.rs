//! Where tools keep their caches, and where people keep their secrets.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// From the home folder.
pub(super) const SECRETS: [&str; 9] = [
    ".ssh",
    ".aws",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh",
    ".cache/git/credential",
    ".local/state/diablo/telegram",
];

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

/// A program, the variable that moves its folder, that folder by default, and the caches in it.
/// Those that end in a slash are folders. `~/.cache` holds protected paths, so Landlock allows
/// nothing new in it, and each tool's own folder there is listed.
const CACHES: [(&str, &str, &str, &[&str]); 22] = [
    ("sh", "XDG_CACHE_HOME", ".cache", &["./"]),
    ("sw_vers", "", "Library/Caches", &["./"]),
    (
        "cargo",
        "CARGO_HOME",
        ".cargo",
        &[
            "registry/",
            "git/",
            ".package-cache",
            ".package-cache-mutate",
        ],
    ),
    ("npm", "npm_config_cache", ".npm", &["./"]),
    ("node", "NODE_COMPILE_CACHE", ".cache", &["./"]),
    ("node", "XDG_CACHE_HOME", ".cache", &["node/", "node-gyp/"]),
    ("pnpm", "XDG_CACHE_HOME", ".cache", &["pnpm/"]),
    ("yarn", "XDG_CACHE_HOME", ".cache", &["yarn/"]),
    ("poetry", "XDG_CACHE_HOME", ".cache", &["pypoetry/"]),
    ("deno", "DENO_DIR", ".cache/deno", &["./"]),
    (
        "golangci-lint",
        "XDG_CACHE_HOME",
        ".cache",
        &["golangci-lint/"],
    ),
    ("pnpm", "PNPM_HOME", ".local/share/pnpm", &["store/"]),
    ("pnpm", "XDG_STATE_HOME", ".local/state", &["pnpm/"]),
    ("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry", &["./"]),
    ("bun", "BUN_INSTALL", ".bun", &["install/cache/"]),
    ("python3", "PIP_CACHE_DIR", ".cache/pip", &["./"]),
    ("uv", "UV_CACHE_DIR", ".cache/uv", &["./"]),
    ("go", "GOCACHE", ".cache/go-build", &["./"]),
    ("go", "GOMODCACHE", ".cache", &["./"]),
    ("go", "GOPATH", "go", &["pkg/"]),
    ("mvn", "", ".m2", &["repository/"]),
    (
        "java",
        "GRADLE_USER_HOME",
        ".gradle",
        &["caches/", "daemon/", "native/", "wrapper/", ".tmp/"],
    ),
];

/// Makes the caches of the programs that are installed, since only what exists can be granted.
pub(super) fn caches(home: &Path, variable: impl Fn(&str) -> Option<String>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (_, name, usual, caches) in CACHES
        .iter()
        .filter(|(program, ..)| which::which(program).is_ok())
    {
        let moved = Some(name)
            .filter(|name| !name.is_empty())
            .and_then(|name| variable(name));
        let folder = moved
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .unwrap_or(home.join(usual));

        for cache in *caches {
            let path = folder.join(cache);
            let _ = match cache.ends_with('/') {
                true => std::fs::create_dir_all(path.components().as_path()),
                false => std::fs::File::options()
                    .create(true)
                    .append(true)
                    .open(&path)
                    .map(drop),
            };
            found.push(path);
        }
    }
    found.extend(which::which("pnpm").ok().and_then(|_| pnpm_locks()));
    found
}

/// pnpm locks its store in `/tmp`, whatever `TMPDIR` says. Anyone can make that name first.
fn pnpm_locks() -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let path = PathBuf::from(format!("/tmp/pnpm-store-operation-locks-{user}"));
    let _ = std::fs::DirBuilder::new().mode(0o700).create(&path);
    let found = path.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user).then_some(path)
}

/// The path with every link in it followed, as far as it exists.
pub(super) fn real(path: &Path) -> PathBuf {
    let through_parent = || Some(real(path.parent()?).join(path.file_name()?));
    path.canonicalize()
        .ok()
        .or_else(through_parent)
        .unwrap_or_else(|| path.to_owned())
}
