//! Caches of Diablo's own, shared between runs. The user's are never written, since their own
//! builds would run whatever a confined process left there.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use diablo_base::pattern;
use diablo_base::text::fingerprint;
use diablo_ecosystems::toolchains;

use super::lending;
use super::places::{home, moved_by};

/// Where they all are.
pub fn folder() -> PathBuf {
    moved_by("XDG_CACHE_HOME", ".cache").join("diablo")
}

/// What leads a project's tools to the caches.
#[derive(Debug, Default)]
pub(super) struct Caches {
    pub writable: Vec<PathBuf>,
    pub variables: BTreeMap<String, String>,
    pub java_options: Vec<String>,
}

impl Caches {
    /// `root` is the project's folder in the user's checkout, and `place` holds the checkout at work.
    pub fn prepare(root: &Path, place: &Path) -> std::io::Result<Self> {
        let shared = folder().join("shared");
        fs::create_dir_all(&shared)?;
        lending::link_installs(&shared);
        lending::copy_go_modules(root, &shared);

        let mut caches = Self::default();
        // The first serves most tools.
        let own = toolchains::ALL.iter().flat_map(|one| one.caches);
        for (name, folder) in [("XDG_CACHE_HOME", "xdg")].iter().chain(own) {
            caches.set(name, &shared.join(folder));
        }
        for name in other_cache_variables() {
            if !caches.variables.contains_key(&name) {
                caches.set(&name, &shared.join("named").join(&name));
            }
        }
        caches.for_cargo(root, place)?;
        caches.for_java(&shared);
        caches.for_javascript(root, &shared);
        caches.writable.push(shared);
        Ok(caches)
    }

    fn set(&mut self, name: &str, path: &Path) {
        let path = path.display().to_string();
        self.variables.insert(name.into(), path);
    }

    /// Cargo keeps its settings beside its downloads, so only the downloads are writable.
    fn for_cargo(&mut self, root: &Path, place: &Path) -> std::io::Result<()> {
        let theirs = moved_by("CARGO_HOME", ".cargo");
        let mut linked = vec!["bin", "credentials", "credentials.toml"];
        // Cargo also looks upward, and would add up the lists of a file that it read twice.
        if !place
            .ancestors()
            .any(|above| above.join(".cargo") == theirs)
        {
            linked.extend(["config", "config.toml"]);
        }
        let name = fingerprint(&format!("{} {}", theirs.display(), linked.join(" ")));
        let own = folder().join(format!("cargo-{name:.8}"));

        for name in ["registry", "git"] {
            fs::create_dir_all(own.join(name))?;
            self.writable.push(own.join(name));
        }
        for name in [".package-cache", ".package-cache-mutate"] {
            let lock = own.join(name);
            fs::File::options().create(true).append(true).open(&lock)?;
            self.writable.push(lock);
        }
        for name in linked {
            lending::link(&theirs.join(name), &own.join(name), &own);
        }

        lending::copy_crates(root, &theirs, &own);
        self.set("CARGO_HOME", &own);
        Ok(())
    }

    /// Maven and Gradle can read a second cache that they never write.
    fn for_java(&mut self, shared: &Path) {
        let repositories = [
            ("maven.repo.local", shared.join("maven/repository")),
            ("maven.repo.local.tail", home().join(".m2/repository")),
        ];
        let options = repositories.iter();
        self.java_options = options.map(|(name, path)| property(name, path)).collect();

        let gradle = moved_by("GRADLE_USER_HOME", ".gradle");
        for name in ["gradle.properties", "init.d", "init.gradle"] {
            let own = shared.join("gradle").join(name);
            lending::link(&gradle.join(name), &own, shared);
        }
        if gradle.join("caches/modules-2").is_dir() {
            self.set("GRADLE_RO_DEP_CACHE", &gradle.join("caches"));
        }
    }

    fn for_javascript(&mut self, root: &Path, shared: &Path) {
        let has = |name: &str| root.ancestors().any(|above| above.join(name).exists());

        // npm warns of a setting that is only pnpm's.
        if has("pnpm-lock.yaml") {
            self.set("npm_config_store_dir", &shared.join("pnpm/store"));
            self.set("pnpm_config_store_dir", &shared.join("pnpm/store"));
        }
        self.writable.extend(pnpm_locks());

        // Turbo would write to the user's checkout, and keep all these variables from its tasks.
        if has("turbo.json") || has("turbo.jsonc") {
            let settings = [
                ("TURBO_CACHE_DIR", "node_modules/.cache/turbo"),
                ("TURBO_ENV_MODE", "loose"),
                ("TURBO_TELEMETRY_DISABLED", "1"),
            ];
            let settings = settings.map(|(name, value)| (name.into(), value.into()));
            self.variables.extend(settings);
        }
    }
}

/// An option for `JAVA_TOOL_OPTIONS`.
pub(super) fn property(name: &str, path: &Path) -> String {
    format!("-D{name}=\"{}\"", path.display())
}

/// The user's own variables that name a cache, but for those of models and installed tools.
fn other_cache_variables() -> impl Iterator<Item = String> {
    let variables = std::env::vars_os().filter(|(_, value)| Path::new(value).is_absolute());
    let names = variables.filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| {
        name.to_uppercase().contains("CACHE")
            && !pattern!(r"^HF_|HUGGINGFACE|TRANSFORMERS|RUNNER_TOOL|RO_DEP|WRAPPER").is_match(name)
    })
}

/// pnpm locks its store in `/tmp`, whatever `TMPDIR` says. Anyone can make that name first.
fn pnpm_locks() -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let path = PathBuf::from(format!("/tmp/pnpm-store-operation-locks-{user}"));
    let _ = fs::DirBuilder::new().mode(0o700).create(&path);
    let found = path.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user).then_some(path)
}
