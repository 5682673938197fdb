//! Bounds the disk that measuring checkouts take. They lie outside the repository, and can outlive it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use diablo_host::files;

use crate::{Project, Result};

/// Names the state folder of the project that last used a checkout.
const USED_BY: &str = ".used-by";
const LONGEST_UNUSED: Duration = Duration::from_secs(14 * 24 * 3600);

/// A new one first makes room: those go whose project is gone, or that have lain unused for long.
pub(crate) fn note_use(project: &Project, owner: &str) -> Result<()> {
    let (labs, state) = (project.labs(), project.state_folder());
    let mark = labs.join(owner).join(USED_BY);
    if !mark.exists() {
        let projects = labs.parent().into_iter().flat_map(fs::read_dir).flatten();
        for project in projects.flatten() {
            remove_unwanted(&project.path());
        }
    }
    files::replace(&mark, state.as_os_str().as_encoded_bytes())
}

fn remove_unwanted(labs: &Path) {
    for lab in fs::read_dir(labs).into_iter().flatten().flatten() {
        let mark = lab.path().join(USED_BY);
        let age = mark.metadata().and_then(|found| found.modified());
        let is_old = age.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > LONGEST_UNUSED));
        if is_old || fs::read_to_string(&mark).is_ok_and(|state| !Path::new(&state).exists()) {
            let _ = files::remove(&lab.path());
        }
    }
}
