//! How the usual kinds of project are installed and tested, as a folder's files show.

use std::path::Path;

use diablo_core::pattern;

use crate::process::{Process, Purpose};
use crate::store::files;

/// A lock file, the tool that runs the project's scripts, and its install command.
const NODE_TOOLS: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun run", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun run", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
];

/// Once it exists, it counts as activated for the commands that follow.
pub(super) const MAKE_VENV: &str = "python3 -m venv .venv";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Rust,
    Node,
    Python,
    Go,
    /// Its tools fetch what they need by themselves.
    Other,
}

/// What one kind of project in a folder needs.
#[derive(Debug)]
pub(crate) struct Ecosystem {
    pub kind: Kind,
    pub test: Option<String>,
    pub setup: Vec<String>,
}

impl Ecosystem {
    fn new(kind: Kind, test: impl Into<String>, setup: &[&str]) -> Self {
        Self {
            kind,
            test: Some(test.into()),
            setup: setup.iter().map(|command| command.to_string()).collect(),
        }
    }

    /// The first program that its commands need and `PATH` lacks.
    pub fn missing_program(&self) -> Option<&str> {
        let programs = self
            .setup
            .iter()
            .chain(&self.test)
            .filter_map(|line| line.split(' ').next());
        let missing = programs
            .filter(|program| !program.contains('/'))
            .find(|program| which::which(program).is_err());

        // With no setup to install pytest, it must be there already.
        missing.or_else(|| {
            let asking = Process::new(Purpose::Query, "python3", Path::new("/"))
                .args(["-c", "import pytest"]);
            (self.kind == Kind::Python && self.setup.is_empty() && asking.read().is_none())
                .then_some("pytest")
        })
    }
}

/// The kind of project whose dependencies this file decides.
pub(crate) fn manifest_kind(path: &str) -> Option<Kind> {
    let python = pattern!(
        r"(?x)(?:^|/)(?: pyproject\.toml | setup\.(?:py|cfg) | (?:uv|poetry|pdm)\.lock
          | Pipfile(?:\.lock)? | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)
          | requirements/[^/]*\.txt )$"
    );
    let other = pattern!(
        r"(?x)^(?: Gemfile(?:\.lock)? | .*\.gemspec | composer\.(?:json|lock) | pom\.xml
          | .*\.gradle(?:\.kts)? | .*\.versions\.toml
          | .*\.[cf]sproj | packages\.lock\.json | mix\.(?:exs|lock)
          | pubspec\.(?:yaml|lock) | Package\.(?:swift|resolved) | deno\.(?:jsonc?|lock)
          | environment\.ya?ml | pixi\.(?:toml|lock) | \.tool-versions | mise\.toml )$"
    );

    match path.rsplit('/').next()? {
        "Cargo.toml" | "Cargo.lock" => Some(Kind::Rust),
        "go.mod" | "go.sum" | "go.work" => Some(Kind::Go),
        "package.json" | "npm-shrinkwrap.json" | "pnpm-workspace.yaml" => Some(Kind::Node),
        name if NODE_TOOLS.iter().any(|(lock_file, ..)| *lock_file == name) => Some(Kind::Node),
        _ if python.is_match(path) => Some(Kind::Python),
        name => other.is_match(name).then_some(Kind::Other),
    }
}

/// Whether a command leaves a copy of the code, which others would go on testing.
pub(crate) fn copies_code(command: &str) -> bool {
    let form = pattern!(
        r#"(?x) \b(?:build|compile|make|tsc|ninja)(?:\s|$)
          | pip3?\ install\ (?:-[^e]\S*\ )*["']?\.(?:[\[\s"']|$)"#
    );
    form.is_match(command)
}

pub(super) fn has_node_lock_file(folder: &Path) -> bool {
    NODE_TOOLS
        .iter()
        .any(|(lock_file, ..)| folder.join(lock_file).exists())
}

/// Those of a folder's ecosystems whose programs are installed.
pub(crate) fn installed(folder: &Path) -> Vec<Ecosystem> {
    detect(folder)
        .into_iter()
        .filter(|one| one.missing_program().is_none())
        .collect()
}

/// A Makefile's `test` target serves only where nothing else is known.
pub(crate) fn detect(folder: &Path) -> Vec<Ecosystem> {
    let folder = Folder(folder);
    let mut found = Vec::new();

    if folder.has("Cargo.toml") {
        let scope = if folder.read("Cargo.toml").contains("[workspace]") {
            " --workspace"
        } else {
            ""
        };
        found.push(Ecosystem::new(
            Kind::Rust,
            format!("cargo test{scope}"),
            &["cargo fetch"],
        ));
    }
    found.extend(folder.node());
    found.extend(folder.python());
    if folder.has("go.mod") {
        found.push(Ecosystem::new(
            Kind::Go,
            "go test ./...",
            &["go mod download"],
        ));
    }

    if found.is_empty()
        && folder
            .read("Makefile")
            .lines()
            .any(|line| line.starts_with("test:"))
    {
        found.push(Ecosystem::new(Kind::Other, "make test", &[]));
    }
    found
}

/// A warning if the user's own test runner would also collect the tests under `.worktrees/`.
pub(crate) fn collects_worktrees(root: &Path) -> Option<String> {
    let folder = Folder(root);
    let configs = [
        "vite*.config.*",
        "jest.config.*",
        "package.json",
        "pytest.ini",
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
    ];
    let names = configs.iter().flat_map(|glob| files::matching(root, glob));
    let settings: String = names.map(|name| folder.read(&name)).collect();
    let manifest = folder.read("package.json");

    // pytest skips hidden folders only until a project gives a list of its own.
    let skipped = pattern!(r"(?s)norecursedirs\s*=\s*(\[.*?\]|[^\n]*(?:\n[ \t]+[^\n]*)*)")
        .captures(&settings);
    let (runner, setting) = match skipped {
        _ if settings.contains(".worktrees") => return None,
        _ if manifest.contains("vitest") => ("Vitest", "`**/.worktrees/**` to test.exclude"),
        _ if pattern!(r#"[" ]jest[" ]"#).is_match(&manifest) => (
            "Jest",
            "`<rootDir>/.worktrees/` to modulePathIgnorePatterns",
        ),
        Some(list) if !list[1].contains(".*") && !settings.contains("testpaths") => {
            ("pytest", "`.worktrees` to norecursedirs")
        }
        _ => return None,
    };
    Some(format!(
        "In your own checkout, {runner} would also run the tests under .worktrees/. Add {setting}."
    ))
}

struct Folder<'a>(&'a Path);

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn read(&self, name: &str) -> String {
        files::read_text(&self.0.join(name))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    fn node(&self) -> Option<Ecosystem> {
        let manifest = self
            .has("package.json")
            .then(|| self.read("package.json"))?;
        let manifest: serde_json::Value =
            serde_json::from_str(manifest.trim_start_matches('\u{feff}')).unwrap_or_default();
        let script = manifest["scripts"]["test"]
            .as_str()
            .filter(|script| !script.contains("no test specified"));

        let locked = NODE_TOOLS
            .into_iter()
            .find(|(lock_file, ..)| self.has(lock_file));
        let (_, tool, install) = locked.unwrap_or(("", "npm", "npm install --no-package-lock"));
        Some(Ecosystem {
            kind: Kind::Node,
            test: script.map(|_| format!("{tool} test")),
            setup: vec![install.into()],
        })
    }

    fn python(&self) -> Option<Ecosystem> {
        let manifest = self.read("pyproject.toml");
        if self.has("uv.lock") {
            return Some(Ecosystem::new(
                Kind::Python,
                "uv run pytest",
                &["uv sync --frozen"],
            ));
        } else if self.has("poetry.lock") || manifest.contains("[tool.poetry") {
            return Some(Ecosystem::new(
                Kind::Python,
                "poetry run pytest",
                &[MAKE_VENV, "poetry install"],
            ));
        }

        let wanted = self.pip_arguments(&manifest);
        let test = "python3 -m pytest";
        if !wanted.is_empty() {
            let install = format!(
                ".venv/bin/python -m pip install {} pytest",
                wanted.join(" ")
            );
            return Some(Ecosystem::new(Kind::Python, test, &[MAKE_VENV, &install]));
        }

        let signs = [
            "pyproject.toml",
            "pytest.ini",
            "conftest.py",
            "test_*.py",
            "test*/test_*.py",
        ];
        let has_tests = signs
            .iter()
            .any(|glob| !files::matching(self.0, glob).is_empty());
        has_tests.then(|| Ecosystem::new(Kind::Python, test, &[]))
    }

    /// The requirement files, then the project itself with the extras that tests usually need.
    fn pip_arguments(&self, manifest: &str) -> Vec<String> {
        let usual =
            pattern!(r"^(?:(?:dev|test)[-_])?requirements(?:[-_/](?:base|dev|tests?))?\.txt$");
        let lists = ["*requirements*.txt", "requirements/*.txt"]
            .iter()
            .flat_map(|glob| files::matching(self.0, glob));
        let mut arguments: Vec<_> = lists
            .filter(|name| usual.is_match(name))
            .map(|name| format!("-r {name}"))
            .collect();

        let manifest: toml_edit::DocumentMut = manifest.parse().unwrap_or_default();
        if manifest.contains_key("project")
            || manifest.contains_key("build-system")
            || self.has("setup.py")
        {
            let extras = manifest
                .get("project")
                .and_then(|project| project.get("optional-dependencies"));
            let extra = ["test", "tests", "testing", "dev"]
                .into_iter()
                .find(|name| extras.is_some_and(|all| all.get(name).is_some()));
            arguments.push(extra.map_or("-e .".into(), |extra| format!("-e '.[{extra}]'")));
        }
        arguments
    }
}
