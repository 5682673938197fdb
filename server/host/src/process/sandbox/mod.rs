//! Confines whatever may run code that a model wrote. docs/security.md says what that promises.

mod agent_homes;
mod caches;
mod denial;
pub(super) mod entering;
mod lending;
#[cfg(target_os = "linux")]
mod linux;
pub(super) mod logins;
#[cfg(target_os = "linux")]
mod namespaces;
mod places;
mod providers;
pub mod rules;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(
    target_os = "linux",
    expect(dead_code, reason = "compiled here only to be checked")
)]
mod seatbelt;
mod sockets;
pub mod support;
mod token_files;

use std::ffi::OsString;
use std::io::Result;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use diablo_base::secrets::is_secret_name;
use diablo_ecosystems::toolchains::is_login_variable;
use tempfile::TempDir;

use super::description::{Agent, Family, Process, Purpose};
use super::environment::Variables;
use caches::Caches;
use places::home;
use providers::Needs;
use rules::Rules;

pub use agent_homes::pi_folder;
pub use caches::folder as cache_folder;
pub use denial::{Denial, Denials};
pub use places::{THREADS, real};

/// Starts the name of a process's own temporary folder.
const TEMPORARY: &str = "diablo-tmp-";

/// One project's sandbox.
#[derive(Debug)]
pub struct Sandbox {
    settings: Settings,
    pub layout: Layout,
    /// For the worktrees, and for the measuring checkouts.
    shared: [OnceLock<Shared>; 2],
    pub git_settings: OnceLock<GitSettings>,
}

/// What the person has opened or closed, beside the defaults.
#[derive(Debug, Clone)]
pub struct Settings {
    pub write: Vec<String>,
    pub hide: Vec<String>,
    pub read: Vec<String>,
    /// Globs for the variables that are passed on.
    pub env: Vec<String>,
    pub network: bool,
}

impl Settings {
    fn passes(&self, variable: &str) -> bool {
        let mut patterns = self.env.iter().flat_map(|name| glob::Pattern::new(name));
        patterns.any(|pattern| pattern.matches(variable))
    }
}

/// What holds for every process of one command.
#[derive(Debug)]
struct Shared {
    rules: Rules,
    java_options: Vec<String>,
    registry_logins: Vec<PathBuf>,
    /// Variables that lead to settings with no login in them.
    replacements: Vec<(&'static str, PathBuf)>,
}

/// What git would run, as it was before any confined code started.
#[derive(Debug)]
pub struct GitSettings {
    pub hooks: PathBuf,
    pub active_hooks: Vec<&'static str>,
    /// The settings that confine each filter and merge driver.
    pub drivers: Vec<String>,
}

/// The project's own places.
#[derive(Debug)]
pub struct Layout {
    pub root: PathBuf,
    /// A working tree of the repository that the checkouts belong to.
    pub repository: PathBuf,
    pub checkouts: PathBuf,
    /// Holds a folder for each measuring checkout, with that checkout in it.
    pub labs: PathBuf,
    /// Has a stand-in for each git hook.
    pub hooks: PathBuf,
    /// The user's checkout, git's folder and Diablo's state.
    pub protected: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
    /// Holds a folder for each issue, with the folders of `THREADS` in it.
    pub state: PathBuf,
}

/// What a process needs in order to enter the sandbox. Dropping it removes the temporary folders.
#[derive(Debug)]
pub(super) struct Entry {
    pub variables: Vec<(&'static str, OsString)>,
    /// Ready for the process's output.
    pub denials: Denials,
    _temporary: Vec<TempDir>,
}

/// The files that hold the user's logins to agents and registries.
pub fn login_files() -> Vec<PathBuf> {
    let of_agents = agent_homes::login_files().into_iter().map(|(_, path)| path);
    of_agents.chain(token_files::registry_logins()).collect()
}

impl Sandbox {
    pub fn new(settings: Settings, layout: Layout) -> Self {
        Self {
            settings,
            layout,
            shared: Default::default(),
            git_settings: OnceLock::new(),
        }
    }

    pub(super) fn entry(&self, process: &Process, variables: &Variables) -> Result<Entry> {
        let is_in_lab = process.folder().starts_with(&self.layout.labs);
        let known = &self.shared[usize::from(is_in_lab)];
        let shared = match known.get() {
            Some(shared) => shared,
            None => {
                let shared = self.prepare(variables, is_in_lab)?;
                known.get_or_init(|| shared)
            }
        };
        let (mut rules, purpose) = (shared.rules.clone(), process.purpose());

        let temporary = tempfile::Builder::new().prefix(TEMPORARY).tempdir()?;
        let mut outer = vec![("TMPDIR", temporary.path().into())];
        use_temporary_folder(temporary.path(), shared, variables, &mut rules);
        let mut folders = vec![temporary];
        rules.write.extend(process.writable.clone());

        if purpose != Purpose::HiddenTest {
            rules
                .hide
                .extend(self.paths(&self.settings.hide, variables));
        }
        if purpose == Purpose::TrustedSetup {
            rules.withhold.retain(|name| !is_login_variable(name));
        } else {
            hide_registry_logins(shared, &mut rules);
        }
        rules.is_offline =
            !self.settings.network && matches!(purpose, Purpose::Command | Purpose::HiddenTest);

        match process.agent() {
            Some(agent) => {
                let own = match &agent.own_folder {
                    Some(folder) => folder.clone(),
                    None => folders
                        .push_mut(agent_homes::passing_folder()?)
                        .path()
                        .to_owned(),
                };
                let logins = admit_agent(agent, &own, &mut rules)?;
                outer.push((logins::VARIABLE, serde_json::to_string(&logins)?.into()));
            }
            None => {
                let logins = agent_homes::login_files().into_iter();
                rules.hide.extend(logins.map(|(_, path)| path));
                rules.hide_threads_in = Some(self.layout.state.clone());
            }
        }

        rules.follow_links();
        let denials = denials_under(&rules, process.folder());
        outer.push((rules::VARIABLE, serde_json::to_string(&rules)?.into()));
        Ok(Entry {
            variables: outer,
            denials,
            _temporary: folders,
        })
    }

    fn paths(&self, written: &[String], variables: &Variables) -> Vec<PathBuf> {
        let path = |written: &String| match variables.expand(written) {
            path if path == "~" => home(),
            path => path
                .strip_prefix("~/")
                .map_or_else(|| self.layout.root.join(&path), |inner| home().join(inner)),
        };
        written.iter().map(path).collect()
    }

    fn prepare(&self, variables: &Variables, is_in_lab: bool) -> Result<Shared> {
        let Layout { root, labs, .. } = &self.layout;
        let listed = self.paths(&self.settings.write, variables);
        // A socket's server may not be running yet.
        let is_socket = |path: &Path| path.extension().is_some_and(|kind| kind == "sock");
        for path in listed
            .iter()
            .filter(|path| !path.exists() && !is_socket(path))
        {
            let _ = std::fs::create_dir_all(path);
        }
        let mut caches =
            Caches::prepare(root, if is_in_lab { labs } else { root }).map_err(|error| {
                let folder = caches::folder();
                let cause = format!("the caches in {} cannot be made", folder.display());
                std::io::Error::other(format!("{cause} ({error}); XDG_CACHE_HOME moves them"))
            })?;

        // What the person has chosen stays.
        let is_chosen = |name: &str| self.settings.passes(name) || variables.is_configured(name);
        caches.variables.retain(|name, _| {
            let theirs = variables.get(name).map(PathBuf::from);
            let is_listed = |path: PathBuf| listed.iter().any(|root| path.starts_with(root));
            !is_chosen(name) && !theirs.is_some_and(is_listed)
        });
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let mut withhold: Vec<_> = names
            .filter(|name| is_secret_name(name) || name == "SSH_AUTH_SOCK")
            .filter(|name| !is_chosen(name))
            .collect();
        withhold.sort();

        let passed = sockets::VARIABLES
            .into_iter()
            .filter(|name| is_chosen(name));
        let mut connect: Vec<_> = passed.filter_map(sockets::named_by).collect();
        connect.extend(sockets::HARMLESS.map(PathBuf::from));
        let is_allowed = |socket: &PathBuf| {
            let mut allowed = listed.iter().chain(&connect);
            allowed.any(|root| socket.starts_with(real(root)))
        };
        let mut cover = sockets::powerful();
        cover.retain(|socket| !is_allowed(socket));
        if !cover.is_empty() && support::sockets() != support::Sockets::Covered {
            cover.clear();
        }

        let on_path = std::env::var_os("PATH").unwrap_or_default();
        let on_path = std::env::split_paths(&on_path).filter(|folder| folder.is_absolute());
        let run_later = places::RUN_LATER.iter().map(|name| home().join(name));
        let protected = self.layout.protected.iter().cloned();
        let rules = Rules {
            write: [
                listed,
                caches.writable,
                places::DEVICES.map(PathBuf::from).into(),
            ]
            .concat(),
            protect: protected.chain(run_later).chain(on_path).collect(),
            hide: [self.layout.secrets.clone(), token_files::keys()].concat(),
            reveal: self.paths(&self.settings.read, variables),
            checkouts: real(&self.layout.checkouts),
            labs: real(labs),
            set: caches.variables,
            connect,
            cover,
            withhold,
            ..Rules::default()
        };
        Ok(Shared {
            rules,
            java_options: caches.java_options,
            registry_logins: token_files::registry_logins(),
            replacements: token_files::write_replacements(&caches::folder().join("settings"))?,
        })
    }
}

/// The JVM ignores `TMPDIR`, and sccache would hand its work to a server outside.
fn use_temporary_folder(folder: &Path, shared: &Shared, variables: &Variables, rules: &mut Rules) {
    rules.write.push(folder.to_owned());
    for name in ["TMP", "TEMP", "CLAUDE_CODE_TMPDIR"] {
        rules.set_path(name, folder);
    }
    rules.set_path("SCCACHE_SERVER_UDS", &folder.join("sccache.sock"));

    let mut options = shared.java_options.clone();
    options.push(caches::property("java.io.tmpdir", folder));
    options.extend(variables.get("JAVA_TOOL_OPTIONS"));
    rules
        .set
        .insert("JAVA_TOOL_OPTIONS".into(), options.join(" "));
}

fn hide_registry_logins(shared: &Shared, rules: &mut Rules) {
    let is_lifted = shared
        .registry_logins
        .iter()
        .any(|path| rules.reveals(path));
    rules.hide.extend(shared.registry_logins.iter().cloned());
    if !is_lifted {
        for (variable, copy) in &shared.replacements {
            rules.set_path(variable, copy);
        }
    }
}

/// An agent gets its own login and its own provider's keys, and no other's.
fn admit_agent(agent: &Agent, own: &Path, rules: &mut Rules) -> Result<logins::Logins> {
    let needs = Needs::of(agent);
    rules.withhold.retain(|name| !needs.reads(name));
    rules.reveal.extend(needs.files);

    let logins = agent_homes::login_files().into_iter();
    let others =
        logins.filter(|(whose, _)| *whose != Family::Other && !agent.family.may_run(*whose));
    rules.hide.extend(others.map(|(_, path)| path));
    agent_homes::furnish(agent.family, own, rules)
}

fn denials_under(rules: &Rules, folder: &Path) -> Denials {
    let folder = real(folder);
    let is_hidden = |path: &&PathBuf| !rules.reveals(path);

    Denials {
        writable: rules
            .write
            .iter()
            .cloned()
            .chain(rules.checkout_of(&folder))
            .collect(),
        hidden: rules.hide.iter().filter(is_hidden).cloned().collect(),
        withheld: rules.withhold.clone(),
        folder,
        ..Denials::default()
    }
}
