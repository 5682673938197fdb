//! Gives Diablo's caches what the user has already downloaded, so that no network and no login is
//! needed for it. Each of these only saves a download, so a failure is passed over.

use std::fs;
use std::path::Path;

use diablo_base::pattern;
use walkdir::WalkDir;

use super::places::moved_by;

/// Browsers, models and programs that a person installs once. Each row has a variable, its usual
/// folder, the path in that, and the path among the shared caches.
const INSTALLS: [(&str, &str, &str, &str); 6] = [
    ("XDG_CACHE_HOME", ".cache", "Cypress", "xdg/Cypress"),
    (
        "XDG_CACHE_HOME",
        ".cache",
        "huggingface/hub",
        "xdg/huggingface/hub",
    ),
    (
        "XDG_CACHE_HOME",
        ".cache",
        "ms-playwright",
        "xdg/ms-playwright",
    ),
    (
        "XDG_CACHE_HOME",
        ".cache",
        "torch/hub/checkpoints",
        "xdg/torch/hub/checkpoints",
    ),
    (
        "UV_PYTHON_INSTALL_DIR",
        ".local/share/uv/python",
        "",
        "uv-python",
    ),
    ("GOPATH", "go", "bin", "go/bin"),
];

/// One link for each, so that a tool can add others beside them.
pub(super) fn link_installs(shared: &Path) {
    for (variable, usual, inner, own) in INSTALLS {
        let theirs = moved_by(variable, usual).join(inner);
        for name in names_in(&theirs) {
            link(&theirs.join(&name), &shared.join(own).join(name), shared);
        }

        // The user has removed what it led to.
        let names = names_in(&shared.join(own)).into_iter();
        for link in names.map(|name| shared.join(own).join(name)) {
            if !link.exists() && is_reached_directly(&link, shared) {
                let _ = fs::remove_file(link);
            }
        }
    }
}

/// Makes `own`, which lies in `within`, a link to the user's file, if they have one.
pub(super) fn link(theirs: &Path, own: &Path, within: &Path) {
    if theirs.exists() && make_room(own, within) {
        let _ = std::os::unix::fs::symlink(theirs, own);
    }
}

/// The crates that the project's lock file names, with their entries in the index.
pub(super) fn copy_crates(root: &Path, theirs: &Path, own: &Path) {
    let lock = root
        .ancestors()
        .find_map(|above| fs::read_to_string(above.join("Cargo.lock")).ok());
    let lock: toml_edit::DocumentMut = lock.unwrap_or_default().parse().unwrap_or_default();
    let packages = lock.get("package").and_then(|all| all.as_array_of_tables());
    let registries = names_in(&theirs.join("registry/cache"));
    let clones = names_in(&theirs.join("git/db"));

    for package in packages.into_iter().flatten() {
        let field = |name| package.get(name).and_then(|value| value.as_str());
        let (Some(name), Some(version)) = (field("name"), field("version")) else {
            continue;
        };

        let repository = pattern!(r"^git\+[^?#]*/([^/?#]+?)(?:\.git)?/?[?#]");
        if let Some(found) = field("source").and_then(|source| repository.captures(source)) {
            let prefix = format!("{}-", &found[1]);
            for clone in clones.iter().filter(|clone| clone.starts_with(&prefix)) {
                copy(&format!("git/db/{clone}"), theirs, own);
            }
        }
        for registry in &registries {
            let index = format!("registry/index/{registry}");
            let paths = [
                format!("registry/cache/{registry}/{name}-{version}.crate"),
                format!("{index}/config.json"),
                format!("{index}/.cache/{}", place_in_index(name)),
            ];
            paths.iter().for_each(|path| copy(path, theirs, own));
        }
    }
}

fn place_in_index(name: &str) -> String {
    let name = name.to_lowercase();
    let part = |range| name.get(range).unwrap_or_default();
    match name.len() {
        length @ 0..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", part(0..1)),
        _ => format!("{}/{}/{name}", part(0..2), part(2..4)),
    }
}

/// The modules that the project's `go.sum` names.
pub(super) fn copy_go_modules(root: &Path, shared: &Path) {
    let usual = moved_by("GOPATH", "go").join("pkg/mod");
    let theirs = std::env::var_os("GOMODCACHE").map_or(usual, Into::into);
    let sums = fs::read_to_string(root.join("go.sum")).unwrap_or_default();

    for found in pattern!(r"(?m)^(\S+) ([^\s/]+)").captures_iter(&sums) {
        let place = format!("{}/@v/{}", &found[1], &found[2]);
        let place = pattern!("[A-Z]").replace_all(&place, "!$0").to_lowercase();
        for kind in ["info", "mod", "zip", "ziphash"] {
            let path = format!("go/pkg/mod/cache/download/{place}.{kind}");
            let source = theirs.join(format!("cache/download/{place}.{kind}"));
            copy_file(&source, &shared.join(path), shared);
        }
    }
}

/// A file or a folder, by its path in both homes.
fn copy(path: &str, theirs: &Path, own: &Path) {
    if own.join(path).exists() {
        return;
    }
    for entry in WalkDir::new(theirs.join(path)).into_iter().flatten() {
        if let Ok(inner) = entry.path().strip_prefix(theirs) {
            copy_file(entry.path(), &own.join(inner), own);
        }
    }
}

/// Whole or not at all, since another run may be reading.
fn copy_file(source: &Path, target: &Path, within: &Path) {
    if source.is_file()
        && make_room(target, within)
        && let Some(Ok(draft)) = target.parent().map(tempfile::NamedTempFile::new_in)
        && fs::copy(source, draft.path()).is_ok()
    {
        let _ = draft.persist_noclobber(target);
    }
}

/// Makes the folder for a path that is not there yet.
fn make_room(path: &Path, within: &Path) -> bool {
    path.symlink_metadata().is_err()
        && is_reached_directly(path, within)
        && path
            .parent()
            .is_some_and(|folder| fs::create_dir_all(folder).is_ok())
}

/// Confined code can leave a link in a cache, and a lock file can hold `..`.
fn is_reached_directly(path: &Path, within: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).take_while(|up| *up != within);
    !path.iter().any(|part| part == "..") && !folders.any(Path::is_symlink)
}

/// Hidden ones are a tool's locks and records.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| !name.starts_with('.')).collect()
}
