//! A repository that borrows the user's history and settings, so that what is written to it never
//! reaches theirs.

use std::fs;
use std::path::Path;

use diablo_base::Result;
use diablo_base::error::At;

use super::Git;
use super::read::Reader;

/// What git and its filters look for in a repository's folder.
const LINKED: [&str; 4] = ["git-crypt", "hooks", "info", "shallow"];

/// Makes one, or brings it up to date. `git` runs in the user's repository, which `theirs` reads.
pub async fn create(git: &Git, theirs: &Reader, folder: &Path) -> Result<()> {
    let format = git.run(&["rev-parse", "--show-object-format"]).await?;
    let listing = ["for-each-ref", "--format=%(objectname) %(refname)"];
    let refs = git.run(&listing).await?;

    let own = folder.join(".git");
    let write = |name: &str, text: String| crate::files::replace(&own.join(name), text);
    for name in ["objects/info", "refs"] {
        fs::create_dir_all(own.join(name)).at(&own)?;
    }
    let objects = theirs.common_dir.join("objects");
    write(
        "objects/info/alternates",
        format!("{}\n", objects.display()),
    )?;
    write(
        "packed-refs",
        refs.lines().map(|line| format!("{line}\n")).collect(),
    )?;
    write("HEAD", "ref: refs/heads/diablo-scratch\n".into())?;
    write("config", config(&theirs.common_dir.join("config"), &format))?;

    for name in LINKED
        .iter()
        .filter(|name| theirs.common_dir.join(name).exists() && !own.join(name).is_symlink())
    {
        std::os::unix::fs::symlink(theirs.common_dir.join(name), own.join(name)).at(&own)?;
    }
    Ok(())
}

/// Whether the working trees that it has taken in come to more than is worth keeping.
pub fn is_overgrown(folder: &Path) -> bool {
    const MOST_BYTES: u64 = 100 * 1024 * 1024;
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .flat_map(|entry| entry.metadata());
    files.map(|found| found.len()).sum::<u64>() > MOST_BYTES
}

/// Git takes a repository's format from this file alone, and the last word on all else.
fn config(theirs: &Path, object_format: &str) -> String {
    let path = theirs
        .to_string_lossy()
        .replace('\\', "\\\\")
        .replace('"', "\\\"");
    let format = match object_format {
        "sha1" => "repositoryformatversion = 0".to_owned(),
        other => format!("repositoryformatversion = 1\n[extensions]\nobjectformat = {other}"),
    };
    format!("[include]\npath = \"{path}\"\n[core]\nbare = false\nworktree = ..\n{format}\n")
}
