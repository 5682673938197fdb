//! An agent keeps its logs and conversations in one folder with its settings, hooks and extensions,
//! which run later with no sandbox. So a confined one gets a folder of its own, with links to those.

use std::fs;
use std::io::{Result, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::logins::{self, LoginCopy, Logins};
use super::places::{home, moved_by, real};
use super::rules::Rules;
use crate::process::description::Family;

/// Holds the folders of agents whose conversations are not kept.
const PASSING: &str = ".local/state/diablo/agents";
/// Moves Claude Code's login and its lock, apart from the rest.
const CLAUDE_STORE: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";
const CLAUDE_LOGIN: &str = ".credentials.json";

struct Home {
    family: Family,
    /// Moves the agent's folder.
    variable: &'static str,
    usual: &'static str,
    /// What the agent adds to the variable's value.
    inner: &'static str,
    /// Logins that the agent writes in place, and so through a link.
    linked_logins: &'static [&'static str],
    /// Logins that it replaces.
    copied_logins: &'static [&'static str],
    /// The first says which variables it reads.
    settings: &'static [&'static str],
}

const HOMES: [Home; 3] = [
    Home {
        family: Family::Claude,
        variable: "CLAUDE_CONFIG_DIR",
        usual: ".claude",
        inner: "",
        linked_logins: &[],
        copied_logins: &[],
        settings: &[
            "settings.json",
            "CLAUDE.md",
            "agents",
            "commands",
            "skills",
            "plugins",
        ],
    },
    Home {
        family: Family::Codex,
        variable: "CODEX_HOME",
        usual: ".codex",
        inner: "",
        linked_logins: &[],
        copied_logins: &["auth.json"],
        settings: &["config.toml", "AGENTS.md", "prompts", "rules"],
    },
    Home {
        family: Family::Gemini,
        variable: "GEMINI_CLI_HOME",
        usual: "",
        inner: ".gemini",
        linked_logins: &["gemini-credentials.json", "google_accounts.json", ".env"],
        copied_logins: &["oauth_creds.json"],
        settings: &["settings.json", "GEMINI.md", "extensions"],
    },
];

impl Home {
    fn folder(&self) -> PathBuf {
        moved_by(self.variable, self.usual).join(self.inner)
    }

    fn furnish(&self, own: &Path, rules: &mut Rules, logins: &mut Logins) -> Result<()> {
        let (theirs, moved) = (self.folder(), own.join(self.variable.to_lowercase()));
        let private = moved.join(self.inner);
        // An earlier turn could write here, and may have left a link.
        for folder in [&moved, &private] {
            let _ = fs::remove_file(folder.components().as_path());
            fs::create_dir_all(folder)?;
        }

        let linked = self.linked_logins.iter().chain(self.settings);
        for name in linked.filter(|name| theirs.join(name).exists()) {
            let _ = fs::remove_file(private.join(name));
            let _ = std::os::unix::fs::symlink(theirs.join(name), private.join(name));
        }
        // A .env sets variables for the user's own agent, so it is only read.
        let written = self.linked_logins.iter().filter(|name| **name != ".env");
        rules.write.extend(written.map(|name| theirs.join(name)));
        rules.set_path(self.variable, &moved);

        let copies = self.copied_logins.iter().map(|name| LoginCopy {
            theirs: theirs.join(name),
            copy: private.join(name),
        });
        logins.copies.extend(copies);
        Ok(())
    }
}

pub fn pi_folder() -> PathBuf {
    moved_by("PI_CODING_AGENT_DIR", ".pi/agent")
}

fn claude_store() -> PathBuf {
    match std::env::var_os(CLAUDE_STORE) {
        Some(_) => moved_by(CLAUDE_STORE, ".claude"),
        None => moved_by("CLAUDE_CONFIG_DIR", ".claude"),
    }
}

/// The file in which an agent other than Pi may name variables.
pub(super) fn settings_of(family: Family) -> Option<PathBuf> {
    let agent = HOMES.iter().find(|agent| agent.family == family)?;
    Some(agent.folder().join(agent.settings[0]))
}

/// The files that may hold an agent's key, each with whose it is.
pub(super) fn login_files() -> Vec<(Family, PathBuf)> {
    let mut files = vec![
        (Family::Pi, pi_folder().join("auth.json")),
        (Family::Pi, pi_folder().join("models.json")),
        (Family::Claude, claude_store().join(CLAUDE_LOGIN)),
        (Family::Claude, claude_state()),
        (Family::Claude, logins::folder()),
        (Family::Other, home().join(PASSING)),
    ];
    for agent in &HOMES {
        let names = agent.linked_logins.iter().chain(agent.copied_logins);
        files.extend(names.map(|name| (agent.family, agent.folder().join(name))));
    }
    files
}

fn claude_state() -> PathBuf {
    moved_by("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

pub(super) fn passing_folder() -> Result<tempfile::TempDir> {
    fs::create_dir_all(home().join(PASSING))?;
    tempfile::tempdir_in(home().join(PASSING))
}

/// Lays an agent's folder out under `own`, and lets it use and renew its login.
pub(super) fn furnish(family: Family, own: &Path, rules: &mut Rules) -> Result<Logins> {
    let mut logins = Logins::default();
    fs::create_dir_all(own)?;
    rules.write.push(own.to_owned());

    for agent in HOMES.iter().filter(|agent| family.may_run(agent.family)) {
        agent.furnish(own, rules, &mut logins)?;
    }
    if family.may_run(Family::Claude) {
        furnish_claude(own, rules, &mut logins)?;
    }
    if family.may_run(Family::Pi) {
        furnish_pi(family, rules, &mut logins)?;
    }
    Ok(logins)
}

fn furnish_claude(own: &Path, rules: &mut Rules, logins: &mut Logins) -> Result<()> {
    // Claude Code rewrites this at each start, and it names servers that it runs.
    let state = own.join("claude_config_dir/.claude.json");
    let _ = fs::remove_file(&state);
    let _ = fs::copy(claude_state(), state);

    if cfg!(target_os = "macos") {
        // The login's name in the Keychain is made from this, and is the usual one if it is empty.
        let named = std::env::var(CLAUDE_STORE).or_else(|_| std::env::var("CLAUDE_CONFIG_DIR"));
        rules
            .set
            .insert(CLAUDE_STORE.into(), named.unwrap_or_default());
        rules.needs_keychain = true;
        rules.lock_in.push(claude_store());
        logins
            .locks
            .push(claude_store().join(".oauth_refresh.lock"));
        return Ok(());
    }

    // All runs share one copy, and with it the lock that lets only one of them renew it.
    let name = diablo_base::text::fingerprint(&claude_store().to_string_lossy());
    let shared = logins::folder().join(format!("claude-{name:.8}"));
    fs::create_dir_all(&shared)?;
    rules.set_path(CLAUDE_STORE, &shared);
    logins.locks.push(shared.join(".oauth_refresh.lock"));
    logins.copies.push(LoginCopy {
        theirs: claude_store().join(CLAUDE_LOGIN),
        copy: shared.join(CLAUDE_LOGIN),
    });
    rules.write.push(shared);
    Ok(())
}

/// Pi is told where its conversation goes, and writes only its login and its locks.
fn furnish_pi(family: Family, rules: &mut Rules, logins: &mut Logins) -> Result<()> {
    let (folder, login) = (pi_folder(), pi_folder().join("auth.json"));
    let mut options = fs::File::options();
    let empty = options.write(true).create_new(true).mode(0o600);
    let _ = empty
        .open(&login)
        .and_then(|mut file| file.write_all(b"{}"));

    // It locks beside the file that a link leads to.
    for file in [real(&login), real(&folder.join("settings.json"))] {
        rules.lock_in.extend(file.parent().map(PathBuf::from));
    }
    logins.locks.push(real(&login).with_added_extension("lock"));
    rules.write.push(login);

    if family != Family::Pi {
        let kept = [folder.join("sessions"), home().join(".pi/pi-acp")];
        if family == Family::PiOverAcp {
            kept.iter().try_for_each(fs::create_dir_all)?;
        }
        rules.write.extend(kept);
    }
    rules.lock_in.push(folder);
    Ok(())
}
