use toml_edit::DocumentMut;

use super::table::{Folder, Installed, Proposal, Reinstall, Toolchain};

/// pip, uv and Poetry.
pub(super) const PYTHON: Toolchain = Toolchain {
    manifests: r"(?:^|/)(?: pyproject\.toml | setup\.(?:py|cfg) | (?:uv|poetry|pdm)\.lock
        | Pipfile(?:\.lock)? | [^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)
        | requirements/[^/]*\.txt )$",
    steering: r"(?:^|/)(?:uv\.toml|pip\.conf|hatch_build\.py)$",
    runs_on_install: &["python setup.py"],
    detect,
    reinstall: Some(Reinstall {
        folder: |_, _| String::new(),
        beside_the_users,
    }),
    leftovers: &[
        (None, "*.egg-info/"),
        (None, "__pycache__/"),
        (None, ".coverage"),
        (None, ".mypy_cache/"),
        (None, ".pytest_cache/"),
        (None, ".ruff_cache/"),
        (None, ".venv/"),
    ],
    caches: &[
        ("PIP_CACHE_DIR", "pip"),
        ("UV_CACHE_DIR", "uv"),
        ("UV_PYTHON_INSTALL_DIR", "uv-python"),
        ("UV_TOOL_DIR", "uv-tools"),
    ],
    installed: &[
        Installed::Beside("python3", "lib/python*/*-packages"),
        Installed::Beside("python", "lib/python*/*-packages"),
        Installed::Beside("pytest", "lib/python*/*-packages"),
        Installed::InHome(".local/lib/python*/site-packages"),
        Installed::InHome(".pyenv/version"),
        Installed::Listed("PYTHONPATH"),
    ],
    logins: &[".config/pypoetry/auth.toml", ".local/share/uv/credentials"],
    settings: &[
        (".pip/pip.conf", Some("PIP_CONFIG_FILE")),
        (".config/pip/pip.conf", Some("PIP_CONFIG_FILE")),
        (".config/uv/uv.toml", None),
    ],
    moved: &[("PIP_CONFIG_FILE", ".config/pip/pip.conf")],
    login_variables: r"^(?:PIP_|UV_INDEX_|POETRY_HTTP_BASIC_)",
};

/// Once it exists, it counts as activated for the commands that follow.
const MAKE_VENV: &str = "python3 -m venv .venv";
const TEST: &str = "python3 -m pytest";

fn detect(folder: &dyn Folder) -> Option<Proposal> {
    let manifest: DocumentMut = folder.read("pyproject.toml").parse().unwrap_or_default();
    let is_poetrys = manifest
        .get("tool")
        .is_some_and(|tools| tools.get("poetry").is_some());
    if folder.has("uv.lock") {
        return Some(Proposal::new("uv run pytest", &["uv sync --frozen"]));
    } else if is_poetrys || folder.has("poetry.lock") {
        return Some(Proposal::new(
            "poetry run pytest",
            &[MAKE_VENV, "poetry install"],
        ));
    }

    let wanted = pip_arguments(folder, &manifest);
    if !wanted.is_empty() {
        let install = format!(
            ".venv/bin/python -m pip install {} pytest",
            wanted.join(" ")
        );
        return Some(Proposal::new(TEST, &[MAKE_VENV, &install]));
    }

    let signs = [
        "pyproject.toml",
        "pytest.ini",
        "conftest.py",
        "test_*.py",
        "test*/test_*.py",
    ];
    signs.iter().any(|glob| folder.has(glob)).then(|| Proposal {
        needs: Some(("pytest", &["python3", "-c", "import pytest"])),
        ..Proposal::new(TEST, &[])
    })
}

/// The requirement files, then the project itself with the extras that tests usually need.
fn pip_arguments(folder: &dyn Folder, manifest: &DocumentMut) -> Vec<String> {
    let usual = pattern!(r"^(?:(?:dev|test)[-_])?requirements(?:[-_/](?:base|dev|tests?))?\.txt$");
    let lists = ["*requirements*.txt", "requirements/*.txt"].map(|glob| folder.matching(glob));
    let lists = lists.iter().flatten().filter(|name| usual.is_match(name));
    let mut arguments: Vec<_> = lists.map(|name| format!("-r {name}")).collect();

    let project = manifest.get("project");
    if project.is_some() || manifest.contains_key("build-system") || folder.has("setup.py") {
        let extras = project.and_then(|project| project.get("optional-dependencies"));
        let extra = ["test", "tests", "testing", "dev"]
            .into_iter()
            .find(|name| extras.is_some_and(|all| all.get(name).is_some()));
        arguments.push(extra.map_or("-e .".into(), |extra| format!("-e '.[{extra}]'")));
    }
    arguments
}

fn beside_the_users(command: String) -> String {
    let theirs =
        "import site, sys; print('\\n'.join(p for p in sys.path if p.endswith('-packages')))";
    if command != MAKE_VENV {
        return command;
    }
    format!(
        "test -d .venv || {{ lent=$(python3 -c \"{theirs}\") && {command} && \
         for own in .venv/lib/*/site-packages; do echo \"$lent\" >\"$own/lent.pth\"; done; }}"
    )
}
