//! Diablo's git runs outside the sandbox, in folders that confined code can write. Nothing written
//! there may make it run a program unconfined.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use diablo_base::{Result, pattern};

use super::Git;
use super::pointers::{mend_pointer, pointer};
use crate::process::sandbox::{GitSettings, Sandbox};
use crate::process::{Process, Purpose};

const HOOKS: [&str; 10] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-merge-commit",
    "post-merge",
    "post-checkout",
    "pre-push",
    "pre-rebase",
    "post-rewrite",
];
const GITLINK: u32 = 0o160_000;

pub fn write_stand_ins(folder: &Path) -> Result<()> {
    let script = include_str!("../../templates/hook.sh");
    HOOKS
        .iter()
        .try_for_each(|name| crate::files::install_script(&folder.join(name), script))
}

impl Git {
    /// Adds the settings that send hooks, filters and merge drivers into the sandbox.
    pub(super) fn confining(
        &self,
        sandbox: &Sandbox,
        process: Process,
        subcommand: &str,
    ) -> Result<Process> {
        if !["rm", "write-tree", "ls-files"].contains(&subcommand) {
            self.disarm_nested_repositories();
        }

        let read = |arguments: &[&str]| {
            Process::new(Purpose::Git, "git", &sandbox.layout.repository)
                .args(arguments)
                .read()
                .unwrap_or_default()
        };
        let settings = sandbox.git_settings.get_or_init(|| {
            let named = read(&["config", "--path", "core.hooksPath"]);
            let usual = || read(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"]);
            let hooks = if named.is_empty() { usual() } else { named };
            let drivers = read(&[
                "config",
                "-z",
                "--get-regexp",
                r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$",
            ]);
            let hooks = PathBuf::from(hooks.trim_end());
            // A folder that is named from the checkout is the branch's own.
            let is_active = |name: &&str| {
                hooks.is_absolute()
                    && hooks
                        .join(name)
                        .metadata()
                        .is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
            };
            GitSettings {
                active_hooks: HOOKS.into_iter().filter(is_active).collect(),
                hooks,
                drivers: drivers.split('\0').filter_map(confined_driver).collect(),
            }
        });

        let program = match cfg!(target_os = "linux") {
            true => PathBuf::from(format!("/proc/{}/exe", std::process::id())),
            false => crate::process::own_program()?,
        };
        let is_ours = self.folder.starts_with(&sandbox.layout.checkouts);
        let own = self.folders.clone().filter(|_| is_ours).map(|(own, _)| own);
        let stand_ins = format!("core.hooksPath={}", sandbox.layout.hooks.display());
        Ok(process
            .env("DIABLO_PROGRAM", program)
            .env("DIABLO_OWN_GIT_DIR", own.unwrap_or_default())
            .env(
                "DIABLO_HOOKS",
                self.hooks.as_ref().unwrap_or(&settings.hooks),
            )
            .env("DIABLO_ACTIVE_HOOKS", settings.active_hooks.join(" "))
            .args(
                settings
                    .drivers
                    .iter()
                    .chain([&stand_ins])
                    .flat_map(|setting| ["-c", setting]),
            ))
    }

    /// Git looks into a repository that the index names, under that repository's own config. A real
    /// submodule's is in git's folder; any other was written by confined code.
    fn disarm_nested_repositories(&self) {
        let Some((own, common)) = &self.folders else {
            return;
        };
        mend_pointer(common, &self.folder);

        let index = git2::Repository::open(own).and_then(|repository| repository.index());
        let nested: Vec<_> = match index {
            Ok(index) => index
                .iter()
                .filter(|entry| entry.mode == GITLINK)
                .map(|entry| String::from_utf8_lossy(&entry.path).into_owned())
                .collect(),
            Err(_) => {
                let listed = Process::new(Purpose::Git, "git", &self.folder)
                    .env("GIT_DIR", own)
                    .args(["-c", "core.fsmonitor=false", "ls-files", "-sz"])
                    .read()
                    .unwrap_or_default();
                listed
                    .split('\0')
                    .filter(|entry| entry.starts_with("160000"))
                    .filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned()))
                    .collect()
            }
        };

        for folder in nested.iter().map(|path| self.folder.join(path)) {
            let (link, is_inside) = (
                folder.join(".git"),
                folder.canonicalize().is_ok_and(|real| real == folder),
            );
            if is_inside && !pointer(&link).is_some_and(|place| place.starts_with(own)) {
                let _ = fs::remove_file(&link).or_else(|_| fs::remove_dir_all(&link));
            }
        }
    }
}

/// `entry` is a key and its command. Git fills in placeholders such as `%f`, so they become
/// arguments. LFS is the user's own program, and must write to git's folder.
fn confined_driver(entry: &str) -> Option<String> {
    let (key, command) = entry
        .split_once('\n')
        .filter(|(_, command)| !command.is_empty() && !command.starts_with("git-lfs "))?;
    let mut arguments = String::new();
    let mut script = command.to_owned();
    for (found, number) in pattern!(r"%[fOABLPSXY]").find_iter(command).zip(1..) {
        script = script.replacen(found.as_str(), &format!("\"${{{number}}}\""), 1);
        arguments += &format!(" {}", found.as_str());
    }
    Some(format!(
        "{key}=\"$DIABLO_PROGRAM\" --confine sh -c {} sh{arguments}",
        shlex::try_quote(&script).ok()?
    ))
}
