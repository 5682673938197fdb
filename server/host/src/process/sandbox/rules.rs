//! What one confined process may do, and the step that enters that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::places::{THREADS, real};

/// Given this first, the program confines itself and becomes the command that follows.
pub const ARGUMENT: &str = "--confine";
pub(super) const VARIABLE: &str = "DIABLO_CONFINEMENT";

/// All else can be read and not written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Rules {
    pub write: Vec<PathBuf>,
    /// Stay unwritable where they lie under one of those.
    pub protect: Vec<PathBuf>,
    /// Empty folders may be made and removed here, as locks.
    pub lock_in: Vec<PathBuf>,
    pub hide: Vec<PathBuf>,
    /// Each issue's kept conversations under this folder are hidden too. They are listed on entry,
    /// which most calls of git never make, so the rules do not grow with the issues.
    pub hide_threads_in: Option<PathBuf>,
    /// Can be read, although they lie under one of those.
    pub reveal: Vec<PathBuf>,
    /// Sockets that can be reached, beside those that lie where it may write.
    pub connect: Vec<PathBuf>,
    /// Sockets to mount something else over, where the kernel cannot refuse a connection.
    pub cover: Vec<PathBuf>,
    /// The checkout in this folder that the process starts in is writable too.
    pub checkouts: PathBuf,
    pub is_offline: bool,
    pub needs_keychain: bool,
    /// Variables to remove, and variables to set. Git keeps its own, and its hooks get these.
    pub withhold: Vec<String>,
    pub set: BTreeMap<String, String>,
}

impl Rules {
    /// The kernel knows a file by where it really is.
    pub fn follow_links(&mut self) {
        let lists = [
            &mut self.write,
            &mut self.protect,
            &mut self.lock_in,
            &mut self.hide,
            &mut self.reveal,
            &mut self.connect,
            &mut self.cover,
        ];
        for path in lists.into_iter().flatten() {
            *path = real(path);
        }
    }

    pub fn set_path(&mut self, name: &str, path: &Path) {
        self.set.insert(name.into(), path.display().to_string());
    }
}

/// Returns only with the reason why the command was not started.
pub fn enter(command: &[OsString]) -> std::io::Error {
    let entered = || -> std::io::Result<std::process::Command> {
        let (program, arguments) = command
            .split_first()
            .ok_or(std::io::ErrorKind::InvalidInput)?;
        let mut rules: Rules = serde_json::from_str(&std::env::var(VARIABLE).unwrap_or_default())?;
        let folder = std::env::current_dir()?;
        let own = folder
            .ancestors()
            .find(|above| above.parent() == Some(&rules.checkouts));
        rules.write.extend(own.map(PathBuf::from));
        if let Some(state) = &rules.hide_threads_in {
            rules.hide.extend(kept_conversations(state));
        }

        #[cfg(target_os = "linux")]
        let mut process =
            super::linux::confine(&rules).map(|()| std::process::Command::new(program))?;
        #[cfg(not(target_os = "linux"))]
        let mut process = super::seatbelt::command(&rules, program);

        let own = [VARIABLE, super::logins::VARIABLE];
        for name in rules.withhold.iter().map(String::as_str).chain(own) {
            process.env_remove(name);
        }
        process.args(arguments).envs(rules.set);
        Ok(process)
    };
    entered().map_or_else(|error| error, |mut process| process.exec())
}

/// An agent's own folder there can hold a copy of its login.
fn kept_conversations(state: &Path) -> Vec<PathBuf> {
    let issues = std::fs::read_dir(state).into_iter().flatten().flatten();
    let folders = issues.flat_map(|issue| THREADS.map(|name| issue.path().join(name)));
    folders.flat_map(|folder| folder.canonicalize()).collect()
}
