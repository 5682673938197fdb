//! How runners are asked for each test's result. Variables reach them through any wrapper, and need
//! no config and no package.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

/// Names the folder into which a runner writes its report.
pub const RESULTS: &str = "DIABLO_RESULTS";

/// Names the file that tells a runner of the wrong versions that it is run on.
pub const TRIAL: &str = "DIABLO_TRIAL";

/// Names the file that holds a [`Selection`].
pub const SELECTION: &str = "DIABLO_SELECTION";

macro_rules! hooks {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../hooks/", $name)))),*] };
}

/// The files of the folder of hooks, which is on `PYTHONPATH`.
pub const HOOKS: [(&str, &str); 8] = hooks![
    "sitecustomize.py",
    "diablo_results.py",
    "diablo_selection.py",
    "diablo_trials.py",
    "results.cjs",
    "tap.cjs",
    "trials.cjs",
    "only.sh"
];

/// The other variables for one run, which `unique` tells from any other. `own` gives the user's value.
pub fn variables(
    hooks: &str,
    unique: &str,
    own: impl Fn(&str) -> Option<String>,
) -> [(&'static str, String); 3] {
    let required = serde_json::Value::from(format!("{hooks}/results.cjs"));
    let additions = [
        ("NODE_OPTIONS", ' ', format!("--require {required}")),
        // Go replays a test's last pass unless this differs. GOFLAGS would displace `go env -w`.
        ("GODEBUG", ',', format!("diablo={unique}")),
    ];
    let [node, go] =
        additions.map(
            |(name, between, more)| match own(name).filter(|own| !own.is_empty()) {
                Some(own) => (name, format!("{own}{between}{more}")),
                None => (name, more),
            },
        );
    // Turbo replays a package's pass when only a package that it uses has changed.
    [node, go, ("TURBO_FORCE", "true".into())]
}

/// Which tests a run needs. A runner that cannot be told runs them all, and an empty list asks nothing.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Selection {
    /// For pytest, Jest and Vitest.
    pub files: Vec<PathBuf>,
    /// As the source has them. For pytest, unittest, mocha, Go and Cargo.
    pub names: Vec<String>,
    /// These two are as pytest reports them.
    pub only: Vec<String>,
    pub spared: Vec<String>,
    /// Pytest says which tests come nowhere near these lines.
    pub watched: BTreeMap<PathBuf, Vec<usize>>,
}

/// Whether a runner that tests this file may take [`Selection::names`].
pub fn may_be_narrowed(path: &str) -> bool {
    pattern!(r"\.(?:go|rs|py|[cm]?[jt]s)$").is_match(path)
}

/// Whether the runner of this test file may take [`Selection::files`].
pub fn takes_files(path: &str) -> bool {
    pattern!(r"\.(?:py|[cm]?[jt]sx?)$").is_match(path)
}

/// Whether its lines may be in [`Selection::watched`].
pub fn may_be_watched(path: &str) -> bool {
    path.ends_with(".py")
}

impl Selection {
    /// For the runners that load no hook. `own` gives the user's value.
    pub fn variables(
        &self,
        hooks: &str,
        own: impl Fn(&str) -> Option<String>,
    ) -> Vec<(String, String)> {
        let names = self.names.iter().map(String::as_str);
        let functions: Vec<_> = names
            .filter(|name| pattern!(r"^\w+$").is_match(name))
            .collect();
        if functions.is_empty() {
            return Vec::new();
        }

        let system = if cfg!(target_os = "macos") {
            "APPLE_DARWIN"
        } else {
            "UNKNOWN_LINUX_GNU"
        };
        let (machine, flags) = (
            std::env::consts::ARCH.to_uppercase(),
            own("GOFLAGS").unwrap_or_default(),
        );
        vec![
            (
                "GOFLAGS".into(),
                format!("{flags} -run=^({})$ -vet=off", functions.join("|")),
            ),
            (
                format!("CARGO_TARGET_{machine}_{system}_RUNNER"),
                format!("sh {hooks}/only.sh"),
            ),
            ("DIABLO_NAMES".into(), functions.join(" ")),
        ]
    }
}
