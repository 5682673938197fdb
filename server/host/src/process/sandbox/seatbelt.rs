//! macOS's Seatbelt, in which the last rule that matches decides. It has not been run on a Mac.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use super::rules::Rules;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// What every process may do. The Keychain is not among the services. `mktemp` ignores `TMPDIR`.
const COMMON: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* file-map-executable user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow pseudo-tty ipc-posix-sem ipc-posix-shm system-socket)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow file-write* file-ioctl (regex #"^/dev/(ttys[0-9]+|ptmx|tty|stdout|stderr|fd/[0-9]+|dtracehelper)$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/(tmp\.|xcrun_db)"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.cfprefsd.agent")
  (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.logd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.sysmond")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.trustd.agent"))"#;

const KEYCHAIN: &str = r#"(allow mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.securityd.xpc"))
(allow file-write* (regex #"/Library/Keychains/") (regex #"^/private/var/folders/[^/]+/[^/]+/C/mds/"))"#;

pub(super) fn command(rules: &Rules, program: &OsStr) -> Command {
    let mut command = Command::new(PROGRAM);
    command.arg("-p").arg(profile(rules)).arg(program);
    command
}

fn profile(rules: &Rules) -> String {
    let mut profile = vec![COMMON.to_owned()];
    let subpath = |path: &PathBuf| format!("(subpath {})", serde_json::json!(path));
    let mut add =
        |words: &str, path: &PathBuf| profile.push(format!("({words} {})", subpath(path)));

    // A deeper path has the last word.
    let allowed = rules.write.iter().map(|path| (path, "allow file-write*"));
    let denied = rules.protect.iter().map(|path| (path, "deny file-write*"));
    let mut writes: Vec<_> = denied.chain(allowed).collect();
    writes.sort_by_key(|(path, _)| path.components().count());
    writes
        .into_iter()
        .for_each(|(path, words)| add(words, path));

    for path in rules.write.iter().chain(&rules.connect) {
        add("allow network-bind network-outbound", path);
    }
    rules
        .hide
        .iter()
        .for_each(|path| add("deny file-read-data file-write*", path));
    rules
        .reveal
        .iter()
        .for_each(|path| add("allow file-read-data", path));

    profile.extend(rules.lock_in.iter().map(|path| {
        let folder = subpath(path);
        format!(r#"(allow file-write* (require-all {folder} (regex #"\.lock(\.owner)?$")))"#)
    }));
    let hosts = if rules.is_offline {
        "localhost:*"
    } else {
        "*:*"
    };
    profile.push(format!(r#"(allow network-outbound (remote ip "{hosts}"))"#));
    profile.extend(rules.needs_keychain.then(|| KEYCHAIN.to_owned()));
    profile.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keychain_is_closed_and_a_checkout_inside_the_users_is_writable() {
        let mut rules = Rules {
            write: vec!["/repo/.worktrees/a".into()],
            protect: vec!["/repo".into()],
            ..Rules::default()
        };
        let closed = profile(&rules);
        rules.needs_keychain = true;

        let place = |rule: &str| closed.find(rule).unwrap();
        assert!(
            place(r#"(deny file-write* (subpath "/repo"))"#)
                < place(r#"(allow file-write* (subpath "/repo/.worktrees/a"))"#)
        );
        assert!(!closed.contains("SecurityServer") && profile(&rules).contains("SecurityServer"));
    }
}
