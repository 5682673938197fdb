//! Reading text and replacing files.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use diablo_base::error::At;
use diablo_base::{Error, MAX_FILE_BYTES, Result};

/// A document's text, or None when there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let refuse =
        |cause: String, hint: &str| Error::refused(format!("{}{cause}", path.display()), hint);
    let unreadable =
        |error: std::io::Error| refuse(format!(": {error}"), "Make it a file that you can read.");
    if planted_link(path).is_some() {
        return Ok(None);
    }

    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Ok(found) if !found.is_file() => {
            return Err(refuse(
                " is not a regular file".into(),
                "Move it out of the way.",
            ));
        }
        Ok(found) if found.len() > MAX_FILE_BYTES as u64 => {
            return Err(refuse(
                format!(" is over the limit of {MAX_FILE_BYTES} bytes"),
                "Shorten or split it.",
            ));
        }
        found => found.map_err(unreadable)?,
    };
    let not_text = |before: &[u8]| {
        let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
        refuse(
            format!(":{line}: this is not UTF-8 text"),
            "Save the file as UTF-8; it may be UTF-16 or a Windows code page now.",
        )
    };
    let text = String::from_utf8(fs::read(path).map_err(unreadable)?);
    let text =
        text.map_err(|error| not_text(&error.as_bytes()[..error.utf8_error().valid_up_to()]))?;
    match text.find('\0') {
        Some(at) => Err(not_text(&text.as_bytes()[..at])),
        None => Ok(Some(text)),
    }
}

/// The start of a file of any size, and whether that is all of it.
pub fn read_start(path: &Path, limit: usize) -> Result<(String, bool)> {
    if planted_link(path).is_some() {
        return Ok((String::new(), true));
    }

    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64).read_to_end(&mut bytes))
        .at(path)?;
    Ok((
        String::from_utf8_lossy(&bytes).into_owned(),
        bytes.len() < limit,
    ))
}

/// Replaces a file whole or not at all. Its mode is kept, and a link to it stays a link.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    remove_planted_link(path)?;
    let mode = fs::metadata(path).map(|found| found.permissions()).ok();
    write(
        &path.canonicalize().unwrap_or_else(|_| path.to_owned()),
        content.as_ref(),
        mode,
    )
}

/// Replaces a file in a checkout that a model's code can write to. A link there is not followed.
pub fn replace_in_checkout(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    remove_planted_link(path)?;
    let file = fs::symlink_metadata(path)
        .ok()
        .filter(fs::Metadata::is_file);
    write(
        path,
        content.as_ref(),
        file.map(|found| found.permissions()),
    )
}

/// Replaces a file so that only its owner can read it.
pub fn replace_secret(path: &Path, content: &str) -> Result<()> {
    write(
        path,
        content.as_bytes(),
        Some(fs::Permissions::from_mode(0o600)),
    )
}

/// Makes the file a program with this text, unless it is one.
pub fn install_script(path: &Path, script: &str) -> Result<()> {
    match fs::read(path).is_ok_and(|found| found == script.as_bytes()) {
        true => Ok(()),
        false => write(
            path,
            script.as_bytes(),
            Some(fs::Permissions::from_mode(0o755)),
        ),
    }
}

fn write(path: &Path, content: &[u8], mode: Option<fs::Permissions>) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).at(folder)?;
    let at_first = mode.clone().unwrap_or(fs::Permissions::from_mode(0o666));
    let mut file = tempfile::Builder::new()
        .permissions(at_first)
        .tempfile_in(folder)
        .at(path)?;
    file.write_all(content).at(path)?;
    mode.map_or(Ok(()), |mode| file.as_file().set_permissions(mode))
        .at(path)?;
    file.persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
        .at(path)
}

/// Writes a file unless it exists, and tells whether it did.
pub fn create(path: &Path, content: &str) -> Result<bool> {
    remove_planted_link(path)?;
    let is_new = fs::symlink_metadata(path).is_err();
    if is_new {
        replace(path, content)?;
    }
    Ok(is_new)
}

/// Makes a folder that keeps itself out of git.
pub fn create_ignored_folder(folder: &Path) -> Result<()> {
    create(&folder.join(".gitignore"), "*\n").map(drop)
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    remove_planted_link(path)?;
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path)
            .or_else(|_| {
                open_up(path);
                fs::remove_dir_all(path)
            })
            .at(path),
        Ok(_) => fs::remove_file(path).at(path),
        Err(_) => Ok(()),
    }
}

/// Makes each folder under this one writable, as those of Go's module cache are not.
fn open_up(folder: &Path) {
    let Some(found) = fs::symlink_metadata(folder)
        .ok()
        .filter(fs::Metadata::is_dir)
    else {
        return;
    };
    let _ = fs::set_permissions(
        folder,
        fs::Permissions::from_mode(found.permissions().mode() | 0o700),
    );
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .for_each(|entry| open_up(&entry.path()));
}

/// Agents can write in `.plans`, where Diablo makes no links. One there could lead anywhere.
fn planted_link(path: &Path) -> Option<&Path> {
    let plans = path
        .ancestors()
        .find(|above| above.ends_with(diablo_base::PLANS))?;
    link_between(plans.parent()?, path)
}

fn remove_planted_link(path: &Path) -> Result<()> {
    planted_link(path).map_or(Ok(()), |link| fs::remove_file(link).at(link))
}

/// The outermost link on the way from a folder down to a path, that path included.
pub fn link_between<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    path.ancestors()
        .take_while(|above| *above != folder)
        .filter(|above| above.is_symlink())
        .last()
}

/// What a glob from the config matches under a folder, as paths from that folder.
pub fn matching(folder: &Path, pattern: &str) -> Vec<String> {
    let full = format!(
        "{}/{}",
        glob::Pattern::escape(&folder.to_string_lossy()),
        pattern.trim_start_matches("./").trim_end_matches('/')
    );
    let found = glob::glob(&full).into_iter().flatten().flatten();
    let paths = found.filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned()));
    paths
        .filter(|path| {
            !matches!(
                path.split('/').next(),
                Some(".git" | ".diablo" | ".worktrees")
            )
        })
        .collect()
}
