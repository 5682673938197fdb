//! macOS's Seatbelt, in which the last rule that matches decides. It has not been run on a Mac.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::rules::Rules;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

pub(super) fn is_available() -> bool {
    Path::new(PROGRAM).exists()
}

pub(super) fn command(rules: &Rules, program: &OsStr) -> Command {
    let rule =
        |words: &str, path: &PathBuf| format!("({words} (subpath {}))", serde_json::json!(path));
    let mut profile = vec!["(version 1) (allow default) (deny file-write*)".to_owned()];

    // A deeper path has the last word.
    let allowed = rules.write.iter().map(|path| (path, "allow file-write*"));
    let denied = rules.protect.iter().map(|path| (path, "deny file-write*"));
    let mut writes: Vec<_> = denied.chain(allowed).collect();
    writes.sort_by_key(|(path, _)| path.components().count());
    profile.extend(writes.into_iter().map(|(path, words)| rule(words, path)));

    let locks = rules.lock_in.iter().map(|path| serde_json::json!(path));
    profile.extend(locks.map(|path| {
        format!("(allow file-write* (require-all (subpath {path}) (regex #\"\\.lock$\")))")
    }));
    profile.extend(
        rules
            .hide
            .iter()
            .map(|path| rule("deny file-read-data file-write*", path)),
    );
    profile.extend(
        rules
            .reveal
            .iter()
            .map(|path| rule("allow file-read-data", path)),
    );
    if rules.is_offline {
        profile.push("(deny network-outbound (remote ip)) (allow network-outbound (remote ip \"localhost:*\"))".into());
    }

    let mut command = Command::new(PROGRAM);
    command.arg("-p").arg(profile.join("\n")).arg(program);
    command
}
