//! Where people keep their keys and tokens.

use std::fs;
use std::path::{Path, PathBuf};

use diablo_base::secrets::{holds_login, without_logins};
use diablo_base::text::fingerprint;
use diablo_ecosystems::toolchains;

use super::places::home;

/// From the home folder.
const KEYS: [&str; 31] = [
    ".aws",
    ".azure",
    ".boto",
    ".cache/git/credential",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".config/containers/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/glab-cli",
    ".config/hcloud",
    ".config/hub",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".docker/config.json",
    ".fly/config.yml",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/state/diablo/telegram",
    ".oci",
    ".password-store",
    ".pypirc",
    ".s3cfg",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
];

/// A variable, and the usual path that it moves.
const MOVED: [(&str, &str); 11] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws"),
    ("AZURE_CONFIG_DIR", ".azure"),
    ("CLOUDSDK_CONFIG", ".config/gcloud"),
    ("DOCKER_CONFIG", ".docker"),
    ("GH_CONFIG_DIR", ".config/gh"),
    ("GNUPGHOME", ".gnupg"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"),
    ("HF_HOME", ".cache/huggingface"),
    ("KUBECONFIG", ".kube"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
];

/// A path from the home folder, and wherever a variable has moved it.
pub(super) fn places_of(usual: &str) -> Vec<PathBuf> {
    let mut places = vec![home().join(usual)];
    for (variable, moved) in MOVED
        .iter()
        .chain(toolchains::ALL.iter().flat_map(|one| one.moved))
    {
        if let Ok(rest) = Path::new(usual).strip_prefix(moved)
            && let Some(list) = std::env::var_os(variable)
        {
            let named = std::env::split_paths(&list).filter(|path| path.is_absolute());
            places.extend(named.map(|path| path.join(rest).components().collect()));
        }
    }
    // People point these at /dev/null to switch a file off.
    places.retain(|path| !path.starts_with("/dev"));
    places
}

pub(super) fn keys() -> Vec<PathBuf> {
    KEYS.into_iter().flat_map(places_of).collect()
}

fn settings() -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    toolchains::ALL.iter().flat_map(|one| one.settings).copied()
}

/// The files that hold a login to a registry.
pub(super) fn registry_logins() -> Vec<PathBuf> {
    let has_login = |path: &PathBuf| fs::read_to_string(path).is_ok_and(|text| holds_login(&text));
    // A tool cannot do without its settings, so those are hidden only if they hold a login.
    let settings = settings().filter(|(_, variable)| variable.is_none());
    let settings = settings.flat_map(|(usual, _)| places_of(usual));
    let logins = toolchains::ALL
        .iter()
        .flat_map(|one| one.logins)
        .copied()
        .flat_map(places_of);
    logins
        .chain(settings.filter(has_login))
        .chain(replaceable().into_iter().map(|(_, path, _)| path))
        .collect()
}

/// Writes the copies without logins into a folder, and returns the variables that lead to them.
pub(super) fn write_replacements(folder: &Path) -> std::io::Result<Vec<(&'static str, PathBuf)>> {
    let mut variables = Vec::new();
    for (variable, _, text) in replaceable() {
        let copy = folder.join(fingerprint(&text));
        if !copy.exists() {
            super::logins::write_privately(&copy, text.as_bytes())?;
        }
        variables.push((variable, copy));
    }
    Ok(variables)
}

/// Each file that has something to leave out, with its variable and the text that is left. With no
/// settings, a tool would fall back on the public registry, where a private package's name may be anyone's.
fn replaceable() -> Vec<(&'static str, PathBuf, String)> {
    let mut found = Vec::new();
    for (usual, variable) in settings().filter_map(|(usual, variable)| Some((usual, variable?))) {
        for path in places_of(usual) {
            let text = fs::read_to_string(&path).unwrap_or_default();
            let kept = without_logins(&text);
            if !kept.lines().eq(text.lines()) {
                found.push((variable, path, kept));
            }
        }
    }
    found
}
