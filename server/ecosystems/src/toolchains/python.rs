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

    let (mut wanted, own_runner) = (pip_arguments(folder, &manifest), without_pytest(folder));
    if !wanted.is_empty() {
        wanted.extend(own_runner.is_none().then(|| "pytest".into()));
        let install = format!(".venv/bin/python -m pip install {}", wanted.join(" "));
        return Some(Proposal::new(
            own_runner.unwrap_or(TEST),
            &[MAKE_VENV, &install],
        ));
    } else if let Some(test) = own_runner {
        return Some(Proposal::new(test, &[]));
    }

    let (tests, others) = (
        folder.matching("test_*.py"),
        ["*/test_*.py", "conftest.py", "pytest.ini"],
    );
    let is_unittests = |name: &String| {
        let text = folder.read(name);
        text.contains("unittest") && !pattern!(r"(?m)pytest|^(?:async )?def test").is_match(&text)
    };
    if !tests.is_empty()
        && tests.iter().all(is_unittests)
        && !others.iter().any(|glob| folder.has(glob))
    {
        return Some(Proposal::new("python3 -m unittest", &[]));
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

/// The command for tests that pytest would not find, or could not set up.
fn without_pytest(folder: &dyn Folder) -> Option<&'static str> {
    let manifests = [
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
        "*requirements*.txt",
    ]
    .map(|glob| folder.matching(glob));
    let names_pytest = folder.has("pytest.ini")
        || folder.has("conftest.py")
        || manifests
            .iter()
            .flatten()
            .any(|name| folder.read(name).contains("pytest"));
    let has_usual_names = ["test_*.py", "*/test_*.py", "*/*/test_*.py"]
        .iter()
        .any(|glob| folder.has(glob));
    let uses_unittest = |name: &String| folder.read(name).contains("unittest");

    if folder.has("manage.py") && !names_pytest {
        Some("python3 manage.py test")
    } else {
        let files = [folder.matching("test*.py"), folder.matching("*/tests.py")].concat();
        (!has_usual_names && !folder.has("pytest.ini") && files.iter().any(uses_unittest))
            .then_some("python3 -m unittest")
    }
}

/// The packages of a dependency group, and of those that it includes. An older pip has no `--group`.
fn in_group(manifest: &DocumentMut, name: &str, depth: u8) -> Vec<String> {
    let group = manifest
        .get("dependency-groups")
        .and_then(|groups| groups.get(name)?.as_array());
    let entries = group.into_iter().flatten().flat_map(|entry| {
        match entry
            .as_inline_table()
            .and_then(|table| table.get("include-group")?.as_str())
        {
            Some(included) if depth > 0 => in_group(manifest, included, depth - 1),
            _ => Vec::from_iter(
                entry
                    .as_str()
                    .and_then(|one| Some(shlex::try_quote(one).ok()?.into_owned())),
            ),
        }
    });
    entries.collect()
}

/// The user's own virtual environment is the one that works, if it has the runner and `may_lend`
/// says that it has all else. Otherwise it still tells which Python to use.
pub fn with_users_python(proposal: Proposal, users: &dyn Folder, may_lend: bool) -> Proposal {
    let found = [".venv", "venv", "env"]
        .into_iter()
        .find(|name| users.has(&format!("{name}/bin/python")));
    let (Some(name), Some(rest)) = (
        found,
        proposal
            .test
            .as_deref()
            .and_then(|test| test.strip_prefix("python3 ")),
    ) else {
        return proposal;
    };

    let python = format!("\"$DIABLO_ROOT\"/{name}/bin/python");
    let has_runner =
        !rest.contains("pytest") || users.has(&format!("{name}/lib/*/site-packages/pytest"));
    if has_runner && (may_lend || proposal.setup.is_empty()) {
        return Proposal::new(format!("{python} {rest}"), &[]);
    }
    let setup = proposal
        .setup
        .iter()
        .map(|command| command.replace(MAKE_VENV, &format!("{python} -m venv .venv")));
    Proposal {
        setup: setup.collect(),
        ..proposal
    }
}

/// The requirement files, then the project itself with the extras that tests usually need.
fn pip_arguments(folder: &dyn Folder, manifest: &DocumentMut) -> Vec<String> {
    let usual = pattern!(r"^(?:(?:dev|test)[-_])?requirements(?:[-_/](?:base|dev|tests?))?\.txt$");
    let lists = ["*requirements*.txt", "requirements/*.txt"].map(|glob| folder.matching(glob));
    let lists = lists.iter().flatten().filter(|name| usual.is_match(name));
    let mut lists: Vec<_> = lists.collect();
    // A developer's list pins tools that tests do not need, and may pin the project itself.
    if lists.iter().any(|name| name.contains("test")) {
        lists.retain(|name| !name.contains("dev"));
    }
    let mut arguments: Vec<_> = lists.iter().map(|name| format!("-r {name}")).collect();

    let project = manifest.get("project");
    if project.is_some() || manifest.contains_key("build-system") || folder.has("setup.py") {
        let extras = project.and_then(|project| project.get("optional-dependencies"));
        let extra = ["test", "tests", "testing", "dev"]
            .into_iter()
            .find(|name| extras.is_some_and(|all| all.get(name).is_some()));
        arguments.push(extra.map_or("-e .".into(), |extra| format!("-e '.[{extra}]'")));
    }

    let mut groups = ["test", "tests", "testing", "dev"]
        .into_iter()
        .map(|name| in_group(manifest, name, 5));
    arguments.extend(
        groups
            .find(|packages| !packages.is_empty())
            .unwrap_or_default(),
    );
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
