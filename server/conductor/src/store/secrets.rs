//! Gathers the secrets that could turn up in a project's runs.

use std::fs;
use std::path::{Path, PathBuf};

use diablo_base::pattern;
use diablo_base::secrets::{Secret, Secrets, is_settings_file, secrets_in_file};
use diablo_core::config::Config;
use diablo_host::files;
use diablo_host::git::read::Reader;
use diablo_host::process::sandbox;

use crate::{Error, Issue, Project, Result};

/// A larger file is data.
const MOST_BYTES: u64 = 256 * 1024;
/// How many files of a copied folder are looked at.
const MOST_FILES: usize = 2000;

/// What a front end must mask in whatever it shows.
pub fn secrets_of(project: &Project) -> Secrets {
    gather(project, &project.config().unwrap_or_default())
}

/// The values of Diablo's own variables, and of the user's logins, local settings and copied files.
pub(crate) fn gather(project: &Project, config: &Config) -> Secrets {
    let variables = std::env::vars_os().flat_map(|(name, value)| {
        Secret::all_in(&name.to_string_lossy(), &value.to_string_lossy())
    });

    let reader = project.reader().ok();
    let mut paths = sandbox::login_files();
    paths.extend(reader.iter().map(|reader| reader.common_dir.join("config")));
    paths.push(project.shared_folder().join("telegram.json"));
    paths.extend(local_settings(project, reader.as_ref()));
    for glob in &config.worktree.copy {
        let copied = files::matching(project.top(), glob).into_iter();
        paths.extend(copied.flat_map(|path| settings_at(&project.top().join(path))));
    }
    variables
        .chain(paths.iter().flat_map(|path| in_file(path)))
        .collect()
}

pub(crate) fn in_file(path: &Path) -> Vec<Secret> {
    let is_small = path
        .metadata()
        .is_ok_and(|found| found.is_file() && found.len() <= MOST_BYTES);
    let bytes = is_small.then(|| fs::read(path).ok()).flatten();
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    secrets_in_file(&path.to_string_lossy(), &text)
}

/// Tools find these by looking upward from a checkout, whether or not they are copied into it.
fn local_settings(project: &Project, reader: Option<&Reader>) -> Vec<PathBuf> {
    let package = project.package();
    let globs = [".env*", ".npmrc"].map(|name| [name.to_owned(), format!("{package}{name}")]);
    let found = globs
        .iter()
        .flatten()
        .flat_map(|glob| files::matching(project.top(), glob));
    found
        .filter(|path| reader.is_none_or(|reader| !reader.holds("HEAD", path)))
        .map(|path| project.top().join(path))
        .collect()
}

/// The file itself, or the files of settings in the folder. Installed packages hold none of the user's.
fn settings_at(path: &Path) -> Vec<PathBuf> {
    let is_installed = pattern!(r"^(?:node_modules|\.?venv|vendor|target)$");
    let entries = walkdir::WalkDir::new(path)
        .into_iter()
        .filter_entry(|entry| !is_installed.is_match(&entry.file_name().to_string_lossy()));
    let is_settings = |path: &Path| {
        path.iter()
            .rev()
            .take(2)
            .any(|name| is_settings_file(&name.to_string_lossy()))
    };
    entries
        .take(MOST_FILES)
        .flatten()
        .filter(|entry| entry.depth() == 0 || is_settings(entry.path()))
        .map(walkdir::DirEntry::into_path)
        .collect()
}

/// The same, less the values that the issue names and the repository already holds, such as a key
/// for development. The criteria must be kept as they are written.
pub(crate) fn for_issue(project: &Project, config: &Config, issue: &Issue) -> Secrets {
    let (all, reader) = (gather(project, config), project.reader().ok());
    let named: Vec<_> = issue
        .files
        .iter()
        .flat_map(|file| all.found_in(file.text()))
        .collect();
    let is_public = |secret: &&Secret| {
        named.contains(secret)
            && reader
                .as_ref()
                .is_some_and(|reader| reader.holds_text("HEAD", &secret.value))
    };
    all.iter()
        .filter(|secret| !is_public(secret))
        .cloned()
        .collect()
}

/// An issue's words go to the model, and into commits and pull requests.
pub(crate) fn require_none_in(project: &Project, config: &Config, issue: &Issue) -> Result<()> {
    let secrets = for_issue(project, config, issue);
    for file in &issue.files {
        for (line, number) in file.text().lines().zip(1..) {
            if let Some(Secret { name, .. }) = secrets.found_in(line).first() {
                return Err(Error::refused(
                    format!(
                        "{}:{number}: this is the value of {name}, a secret",
                        file.name()
                    ),
                    "Write its name instead. A check can read a variable that sandbox.env lists.",
                ));
            }
        }
    }
    Ok(())
}
