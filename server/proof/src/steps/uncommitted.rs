//! What the worktree has and the measuring checkout lacks: the likely cause when a command fails
//! here after it passed for the Worker.

use diablo_base::{Result, pattern};
use diablo_host::git::checkout::Checkout;

use crate::lab::{Lab, Site};
use crate::subject::{Subject, Work};

const MOST_NAMED: usize = 20;
/// How far to look into a folder that both checkouts have.
const DEPTH: usize = 3;

/// Ignored files and empty folders, bar caches and Diablo's own.
pub(super) async fn missing_from(lab: &Lab, site: &Site, subject: &Subject) -> Result<Vec<String>> {
    let open = |work: &Work| Checkout::open(&lab.context.launcher, &work.worktree, None);
    let Some(worktree) = subject.work().and_then(open) else {
        return Ok(Vec::new());
    };
    let listed = worktree
        .git
        .list(&["ls-files", "-z", "--others", "--directory"])
        .await?;
    let is_noise =
        pattern!(r"(?:^|/)(?:\.plans|__pycache__|\.\w+_cache|\.coverage|\.DS_Store|target)(?:/|$)");

    let mut missing = Vec::new();
    for top in listed.iter().filter(|path| !is_noise.is_match(path)) {
        let mut entries = walkdir::WalkDir::new(worktree.folder().join(top))
            .max_depth(DEPTH)
            .into_iter();
        while let Some(Ok(entry)) = entries.next().filter(|_| missing.len() < MOST_NAMED) {
            let path = entry
                .path()
                .strip_prefix(worktree.folder())
                .unwrap_or(entry.path());
            if site.checkout.folder().join(path).symlink_metadata().is_ok() {
                continue;
            }

            let mut name = path.display().to_string();
            if entry.file_type().is_dir() {
                name.push('/');
                entries.skip_current_dir();
            }
            missing.extend((!is_noise.is_match(&name)).then_some(name));
        }
    }
    Ok(missing)
}
