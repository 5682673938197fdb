//! How runners are asked for each test's result. Variables reach them through any wrapper, and need
//! no config and no package.

/// Names the folder into which a runner writes its report.
pub const RESULTS: &str = "DIABLO_RESULTS";

/// Names the file that tells a runner of the wrong versions that it is run on.
pub const TRIAL: &str = "DIABLO_TRIAL";

/// The files of the folder of hooks, which is on `PYTHONPATH`.
pub const HOOKS: [(&str, &str); 4] = [
    (
        "sitecustomize.py",
        include_str!("../../hooks/sitecustomize.py"),
    ),
    (
        "diablo_results.py",
        include_str!("../../hooks/diablo_results.py"),
    ),
    (
        "diablo_trials.py",
        include_str!("../../hooks/diablo_trials.py"),
    ),
    ("results.cjs", include_str!("../../hooks/results.cjs")),
];

/// The other variables for one run, which `unique` tells from any other. `own` gives the user's value.
pub fn variables(
    hooks: &str,
    unique: &str,
    own: impl Fn(&str) -> Option<String>,
) -> [(&'static str, String); 2] {
    let required = serde_json::Value::from(format!("{hooks}/results.cjs"));
    let additions = [
        ("NODE_OPTIONS", ' ', format!("--require {required}")),
        // Go replays a test's last pass unless this differs. GOFLAGS would displace `go env -w`.
        ("GODEBUG", ',', format!("diablo={unique}")),
    ];
    additions.map(
        |(name, between, more)| match own(name).filter(|own| !own.is_empty()) {
            Some(own) => (name, format!("{own}{between}{more}")),
            None => (name, more),
        },
    )
}

/// Whether a runner that tests this file may take [`only_tests`], where probes cannot name a test.
pub fn may_be_narrowed(path: &str) -> bool {
    pattern!(r"\.(?:go|[cm]?[jt]s)$").is_match(path)
}

/// The variables that have `go test` and mocha run only the tests with these names.
pub fn only_tests(
    names: &[&str],
    own: impl Fn(&str) -> Option<String>,
) -> [(&'static str, String); 2] {
    let functions: Vec<_> = names
        .iter()
        .copied()
        .filter(|name| pattern!(r"^\w+$").is_match(name))
        .collect();
    let flags = format!(
        "{} -run=^({})$ -vet=off",
        own("GOFLAGS").unwrap_or_default(),
        functions.join("|")
    );
    [
        ("GOFLAGS", flags),
        ("DIABLO_ONLY", serde_json::json!(names).to_string()),
    ]
}
