//! What the toolchains' tables make of a real folder, and of the programs that are installed.

use std::path::Path;

use diablo_ecosystems::toolchains::{self, Folder, Proposal};
use diablo_host::files;
use diablo_host::process::{Process, Purpose};

pub struct OnDisk<'a>(pub &'a Path);

impl Folder for OnDisk<'_> {
    fn matching(&self, glob: &str) -> Vec<String> {
        files::matching(self.0, glob)
    }

    fn read(&self, path: &str) -> String {
        files::read_text(&self.0.join(path))
            .ok()
            .flatten()
            .unwrap_or_default()
    }
}

/// The first thing that a proposal needs and this machine lacks.
pub fn missing_for(proposal: &Proposal) -> Option<&str> {
    let missing = proposal
        .programs()
        .find(|program| which::which(program).is_err());
    missing.or_else(|| {
        let (name, words) = proposal.needs?;
        let asking = Process::new(Purpose::Query, words[0], Path::new("/")).args(&words[1..]);
        asking.read().is_none().then_some(name)
    })
}

/// The proposals for a folder whose programs are installed.
pub fn installed(folder: &Path) -> Vec<Proposal> {
    let mut found = toolchains::detect(&OnDisk(folder));
    found.retain(|one| missing_for(one).is_none());
    found
}

/// The same for work with no config, where they may lean on the checkout of the user's at `users`.
/// `may_lend` is whether what is installed there is all that the work needs.
pub fn suited(folder: &Path, users: &Path, may_lend: bool) -> Vec<Proposal> {
    let found = toolchains::detect(&OnDisk(folder)).into_iter();
    let suited = found.map(|one| toolchains::with_users_python(one, &OnDisk(users), may_lend));
    suited.filter(|one| missing_for(one).is_none()).collect()
}
