//! Confines whatever may run code that a model wrote. docs/security.md says what that promises.

mod agent_homes;
#[cfg(target_os = "linux")]
mod linux;
mod places;
pub(crate) mod rules;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(
    target_os = "linux",
    expect(dead_code, reason = "compiled here only to be checked")
)]
mod seatbelt;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use diablo_core::config;
use diablo_core::pattern;
use tempfile::TempDir;

use super::environment::Variables;
use super::{Process, Purpose};
use places::real;
use rules::Rules;

/// Where an issue's kept conversations are: the Architect's, then the Worker's.
pub(crate) const THREADS: [&str; 2] = ["threads", "worker-threads"];

/// One project's sandbox.
#[derive(Debug)]
pub(crate) struct Sandbox {
    config: config::Sandbox,
    pub layout: Layout,
    shared: OnceLock<Rules>,
    pub git_settings: OnceLock<GitSettings>,
}

/// What git would run, as it was before any confined code started.
#[derive(Debug)]
pub(crate) struct GitSettings {
    pub hooks: PathBuf,
    pub active_hooks: Vec<&'static str>,
    /// The settings that confine each filter and merge driver.
    pub drivers: Vec<String>,
}

/// The project's own places.
#[derive(Debug)]
pub(crate) struct Layout {
    pub root: PathBuf,
    pub checkouts: PathBuf,
    /// Has a stand-in for each git hook.
    pub hooks: PathBuf,
    /// The user's checkout, git's folder and Diablo's state.
    pub protected: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
    /// Holds a folder for each issue, with the folders of `THREADS` in it.
    pub state: PathBuf,
}

/// What a process needs in order to enter the sandbox. Dropping it removes the temporary folder.
#[derive(Debug)]
pub(super) struct Entry {
    pub variables: Vec<(&'static str, OsString)>,
    _temporary: Vec<TempDir>,
}

pub(crate) fn is_available() -> bool {
    #[cfg(target_os = "linux")]
    return linux::is_available();
    #[cfg(not(target_os = "linux"))]
    seatbelt::is_available()
}

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

impl Sandbox {
    pub fn new(config: &config::Sandbox, layout: Layout) -> Self {
        Self {
            config: config.clone(),
            layout,
            shared: OnceLock::new(),
            git_settings: OnceLock::new(),
        }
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

    /// What holds for every process.
    fn shared(&self, variables: &Variables) -> Rules {
        let in_home = |names: &[&str]| {
            names
                .iter()
                .map(|name| home().join(name))
                .collect::<Vec<_>>()
        };
        let on_path =
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let moved_secrets = [
            ("XDG_CONFIG_HOME", "gh"),
            ("XDG_CONFIG_HOME", "git/credentials"),
            ("GH_CONFIG_DIR", ""),
            ("GNUPGHOME", ""),
        ];
        let moved_secrets = moved_secrets
            .iter()
            .filter_map(|(name, inner)| Some(Path::new(&variables.get(name)?).join(inner)));

        let listed = self.paths(&self.config.write, variables);
        listed
            .iter()
            .filter(|path| !path.exists())
            .for_each(|path| drop(std::fs::create_dir_all(path)));
        let caches = places::caches(&home(), |name| variables.get(name));
        Rules {
            write: [listed, caches, places::DEVICES.map(PathBuf::from).into()].concat(),
            protect: [
                self.layout.protected.clone(),
                in_home(&places::RUN_LATER),
                on_path,
            ]
            .concat(),
            hide: [
                self.layout.secrets.clone(),
                in_home(&places::SECRETS),
                moved_secrets.collect(),
            ]
            .concat(),
            reveal: self.paths(&self.config.read, variables),
            checkouts: real(&self.layout.checkouts),
            ..Rules::default()
        }
    }

    pub(super) fn entry(&self, process: &Process, variables: &Variables) -> std::io::Result<Entry> {
        let temporary = tempfile::Builder::new().prefix("diablo-").tempdir()?;
        let (folder, purpose) = (temporary.path(), process.purpose());
        let mut rules = self.shared.get_or_init(|| self.shared(variables)).clone();
        let mut variables_set = vec![
            ("TMPDIR", folder.to_owned()),
            ("CLAUDE_CODE_TMPDIR", folder.to_owned()),
        ];

        rules.write.push(folder.to_owned());
        if purpose != Purpose::HiddenTest {
            rules.hide.extend(self.paths(&self.config.hide, variables));
        }
        let is_passing = purpose == Purpose::Agent && process.own_folder().is_none();
        let passing = is_passing
            .then(|| agent_homes::passing_folder(&home()))
            .transpose()?;
        if let Some(own) = process.own_folder().or(passing.as_ref().map(TempDir::path)) {
            if process.mentions("pi-acp") {
                std::fs::create_dir_all(home().join(agent_homes::PI_ACP))?;
            }
            std::fs::create_dir_all(own)?;
            rules.write.push(own.to_owned());
            variables_set.extend(agent_homes::furnish(&home(), own, &mut rules)?);
        } else {
            rules.hide.extend(agent_homes::logins(&home()));
            rules.hide_threads_in = Some(self.layout.state.clone());
        }
        rules.is_offline =
            !self.config.network && matches!(purpose, Purpose::Command | Purpose::HiddenTest);

        let Rules {
            write,
            protect,
            hide,
            reveal,
            ..
        } = &mut rules;
        [write, protect, hide, reveal]
            .into_iter()
            .flatten()
            .for_each(|path| *path = real(path));
        let mut variables: Vec<_> = variables_set
            .into_iter()
            .map(|(name, path)| (name, path.into()))
            .collect();
        variables.push((rules::VARIABLE, serde_json::to_string(&rules)?.into()));
        Ok(Entry {
            variables,
            _temporary: passing.into_iter().chain([temporary]).collect(),
        })
    }
}

/// Words for a failure whose output names a path that was denied.
pub(crate) fn denial(output: &str) -> Option<String> {
    let denied =
        pattern!(r"(?i)permission denied|EACCES|operation not permitted|read-only file system");
    let (at, line) = output
        .lines()
        .enumerate()
        .find(|(_, line)| denied.is_match(line))?;

    // Cargo names the path a few lines above the cause.
    let above = output
        .lines()
        .take(at)
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .take(5);
    let path = pattern!(r#"(?:^|[\s'"`‘(=])((?:/|\.\./)[^\s'"`’:,)]+)"#);
    let found = [line]
        .into_iter()
        .chain(above)
        .find_map(|line| path.captures_iter(line).last())?;
    Some(format!(
        "The sandbox may have denied it {}: sandbox.write or sandbox.read allows a path. \
         If it is a file, create it first",
        &found[1]
    ))
}
