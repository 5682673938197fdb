//! The step by which a process confines itself, and becomes its command.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use super::places::THREADS;
use super::rules::{Rules, VARIABLE};

/// Returns only with the reason why the command was not started.
pub fn enter(command: &[OsString]) -> std::io::Error {
    let entered = || -> std::io::Result<std::process::Command> {
        let (program, arguments) = command
            .split_first()
            .ok_or(std::io::ErrorKind::InvalidInput)?;
        let mut rules: Rules = serde_json::from_str(&std::env::var(VARIABLE).unwrap_or_default())?;
        rules
            .write
            .extend(rules.checkout_of(&std::env::current_dir()?));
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
