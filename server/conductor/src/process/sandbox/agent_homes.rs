//! An agent keeps its logs and conversations in one folder with its settings, hooks and extensions,
//! which run later with no sandbox. So a confined one gets a folder of its own, with links to those.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::rules::Rules;

pub(super) const PI_ACP: &str = ".pi/pi-acp";
/// Holds the folders of agents whose conversations are not kept.
const PASSING: &str = ".local/state/diablo/agents";

struct Home {
    /// Moves the agent's folder.
    variable: &'static str,
    usual: &'static str,
    /// What the agent adds to the variable's value.
    inner: &'static str,
    /// Written in place when a token is renewed.
    logins: &'static [&'static str],
    settings: &'static [&'static str],
}

const HOMES: [Home; 3] = [
    Home {
        variable: "CLAUDE_CONFIG_DIR",
        usual: ".claude",
        inner: "",
        logins: &[".credentials.json"],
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
        variable: "CODEX_HOME",
        usual: ".codex",
        inner: "",
        logins: &["auth.json"],
        settings: &["config.toml", "AGENTS.md", "prompts", "rules"],
    },
    Home {
        variable: "GEMINI_CLI_HOME",
        usual: "",
        inner: ".gemini",
        logins: &["oauth_creds.json", "google_accounts.json"],
        settings: &["settings.json", ".env", "GEMINI.md", "extensions"],
    },
];

impl Home {
    fn folder(&self, home: &Path) -> PathBuf {
        std::env::var_os(self.variable)
            .map_or(home.join(self.usual), PathBuf::from)
            .join(self.inner)
    }
}

fn pi_folder(home: &Path) -> PathBuf {
    std::env::var_os("PI_CODING_AGENT_DIR").map_or(home.join(".pi/agent"), PathBuf::from)
}

/// The files that may hold an agent's key.
pub(super) fn logins(home: &Path) -> Vec<PathBuf> {
    let known = HOMES.iter().flat_map(|agent| {
        agent
            .logins
            .iter()
            .map(|name| agent.folder(home).join(name))
    });
    let pi = ["auth.json", "models.json"].map(|name| pi_folder(home).join(name));
    known
        .chain(pi)
        .chain([".claude.json", ".gemini/.env", PASSING].map(|name| home.join(name)))
        .collect()
}

pub(super) fn passing_folder(home: &Path) -> std::io::Result<tempfile::TempDir> {
    fs::create_dir_all(home.join(PASSING))?;
    tempfile::tempdir_in(home.join(PASSING))
}

/// Lays the agents' folders out under `own`, and returns the variables that lead there.
pub(super) fn furnish(
    home: &Path,
    own: &Path,
    rules: &mut Rules,
) -> std::io::Result<Vec<(&'static str, PathBuf)>> {
    let mut variables = Vec::new();
    for agent in &HOMES {
        let (real, moved) = (agent.folder(home), own.join(agent.variable.to_lowercase()));
        let private = moved.join(agent.inner);
        // An earlier turn could write here, and may have left a link.
        for folder in [&moved, &private] {
            let _ = fs::remove_file(folder.components().as_path());
            fs::create_dir_all(folder)?;
        }

        for name in agent
            .logins
            .iter()
            .chain(agent.settings)
            .filter(|name| real.join(name).exists())
        {
            let _ = fs::remove_file(private.join(name));
            let _ = std::os::unix::fs::symlink(real.join(name), private.join(name));
        }
        rules
            .write
            .extend(agent.logins.iter().map(|name| real.join(name)));
        variables.push((agent.variable, moved));
    }

    // Claude Code rewrites this at each start, and it names servers that it runs.
    let state = own.join("claude_config_dir/.claude.json");
    let _ = fs::remove_file(&state);
    let _ = fs::copy(home.join(".claude.json"), state);

    // Pi is told where its conversation goes, and writes only its login and the locks beside it.
    let pi = pi_folder(home);
    if pi.is_dir() {
        let login = fs::File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(pi.join("auth.json"));
        let _ = login.and_then(|mut file| file.write_all(b"{}"));
        let _ = fs::create_dir(pi.join("sessions"));
    }
    rules
        .write
        .extend([pi.join("auth.json"), pi.join("sessions"), home.join(PI_ACP)]);
    rules.lock_in.push(pi);
    Ok(variables)
}
