//! What agents, commands and hooks find in their environment: the config's `env`, and whatever
//! makes a tool use the checkout that it runs in and no other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The same for every process of one command, but for the checkout.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    /// The project's folder in the user's checkout, and the top of that checkout.
    pub root: PathBuf,
    pub top: PathBuf,
    /// The folders that hold the worktrees and the measuring checkouts.
    pub checkouts: [PathBuf; 2],
    pub port: Option<u16>,
    /// Where a judge leaves its counter-examples.
    pub cases: PathBuf,
    /// What a check finds for its artifacts when an agent or a person runs it. Nothing there is kept.
    pub evidence: PathBuf,
    /// The config's `env`, not yet expanded.
    pub configured: BTreeMap<String, String>,
    /// The folder of the files that Python and Node load first.
    pub hooks: Option<PathBuf>,
}

/// Changes to Diablo's own environment.
#[derive(Debug, Default)]
pub struct Variables {
    pub values: BTreeMap<String, String>,
    /// The names that the config's `env` sets.
    configured: Vec<String>,
}

impl Variables {
    pub fn is_configured(&self, name: &str) -> bool {
        self.configured.iter().any(|one| one == name)
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.values
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok())
    }

    /// `$NAME` and `${NAME}` become their values. A name that is not set stays as it is written.
    pub fn expand(&self, text: &str) -> String {
        shellexpand::env_with_context_no_errors(text, |name| self.get(name)).into_owned()
    }

    fn set(&mut self, name: &str, value: &Path) {
        self.values
            .insert(name.to_owned(), value.display().to_string());
    }

    fn prepend(&mut self, list: &str, folder: &Path) {
        let rest = self
            .get(list)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!(":{rest}"));
        self.values.insert(
            list.to_owned(),
            format!("{}{}", folder.display(), rest.unwrap_or_default()),
        );
    }
}

impl Environment {
    pub fn variables(&self, folder: &Path) -> Variables {
        // An agent starts at the top of its checkout, and a command in the package.
        let package = self.root.strip_prefix(&self.top).unwrap_or(Path::new(""));
        let checkout = &if folder.ends_with(package) {
            folder.to_owned()
        } else {
            folder.join(package)
        };

        let mut variables = Variables {
            configured: self.configured.keys().cloned().collect(),
            ..Variables::default()
        };
        variables.set("DIABLO_ROOT", &self.root);
        variables.set("DIABLO_CHECKOUT", checkout);
        variables.values.extend(
            self.port
                .map(|port| ("DIABLO_PORT".into(), port.to_string())),
        );

        let is_ours = *checkout != self.root;
        if is_ours {
            self.prefer_own_programs(checkout, &mut variables);
            separate_cargo_builds(checkout, &mut variables);
        }
        if is_ours && checkout.starts_with(&self.top) {
            self.stop_looking_upward(checkout, package, &mut variables);
        }

        let configured = self.configured.iter();
        let expanded: Vec<_> = configured
            .map(|(name, value)| (name.clone(), variables.expand(value)))
            .collect();
        variables.values.extend(expanded);

        if is_ours {
            self.prefer_own_python(checkout, &mut variables);
        }
        variables
    }

    /// A folder of the project's on `PATH` is looked for in this checkout first.
    fn prefer_own_programs(&self, checkout: &Path, variables: &mut Variables) {
        let path = variables.get("PATH").unwrap_or_default();
        for folder in std::env::split_paths(&path)
            .collect::<Vec<_>>()
            .iter()
            .rev()
        {
            if let Ok(inner) = folder.strip_prefix(&self.root)
                && checkout.join(inner).is_dir()
            {
                variables.prepend("PATH", &checkout.join(inner));
            }
        }
    }

    /// Worktrees lie inside the user's, where tools would find a file that this one lacks.
    fn stop_looking_upward(&self, checkout: &Path, package: &Path, variables: &mut Variables) {
        let own_top = checkout
            .ancestors()
            .nth(package.components().count())
            .unwrap_or(checkout);
        let is_only_above =
            |name: &str| self.top.join(name).exists() && !own_top.join(name).exists();

        if is_only_above("go.work")
            && !checkout.join("go.work").exists()
            && variables.get("GOWORK").is_none()
        {
            variables.values.insert("GOWORK".into(), "off".into());
        }
        if is_only_above("conftest.py")
            && let Ok(folder) = shlex::try_quote(&own_top.to_string_lossy())
        {
            let others = variables.get("PYTEST_ADDOPTS").unwrap_or_default();
            variables.values.insert(
                "PYTEST_ADDOPTS".into(),
                format!("--confcutdir={folder} {others}"),
            );
        }
    }

    /// A checkout's own `.venv` counts as activated, so that no install reaches the user's.
    fn prefer_own_python(&self, checkout: &Path, variables: &mut Variables) {
        let own = checkout.join(".venv");
        if own.join("pyvenv.cfg").exists() && !self.configured.contains_key("VIRTUAL_ENV") {
            variables.set("VIRTUAL_ENV", &own);
            variables.prepend("PATH", &own.join("bin"));
        }

        let name = "UV_PROJECT_ENVIRONMENT";
        if std::env::var_os(name).is_some() && !self.configured.contains_key(name) {
            variables.set(name, &own);
        }

        if let Some(hook) = &self.hooks {
            variables.prepend("PYTHONPATH", hook);
            variables.set("DIABLO_WORKTREES", &self.checkouts[0]);
            variables.set("DIABLO_LABS", &self.checkouts[1]);
        }
    }
}

/// Cargo gives two checkouts the same names in a shared folder and trusts file times, so each
/// could run the other's code.
fn separate_cargo_builds(checkout: &Path, variables: &mut Variables) {
    let home = variables.get("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let folders: Vec<_> = checkout
        .ancestors()
        .map(|above| above.join(".cargo"))
        .chain(home)
        .collect();

    for (key, names) in [
        (
            "target-dir",
            &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"][..],
        ),
        ("build-dir", &["CARGO_BUILD_BUILD_DIR"]),
    ] {
        let from_environment = names.iter().find_map(|name| variables.get(name));
        let from_config = || folders.iter().find_map(|folder| cargo_setting(folder, key));
        let place = from_environment
            .map(|place| checkout.join(place))
            .or_else(from_config);

        if place.is_some_and(|place| is_shared(&place, checkout)) {
            variables.set(names[0], &checkout.join("target"));
        }
    }
}

/// Whether other checkouts would use this build folder too.
pub fn is_shared(place: &Path, checkout: &Path) -> bool {
    let leaves = place
        .components()
        .any(|part| part == std::path::Component::ParentDir);
    (leaves || !place.starts_with(checkout)) && !place.to_string_lossy().contains("{workspace-")
}

fn cargo_setting(folder: &Path, key: &str) -> Option<PathBuf> {
    let read = |name| std::fs::read_to_string(folder.join(name)).ok();
    let config: toml_edit::DocumentMut = read("config")
        .or_else(|| read("config.toml"))?
        .parse()
        .ok()?;
    Some(
        folder
            .parent()?
            .join(config.get("build")?.get(key)?.as_str()?),
    )
}
