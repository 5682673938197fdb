//! Commands and agents see their own checkout's code, however the user's is installed.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

use crate::fresh_checkout::{one_try, verify};

/// The commands must notice `breaks`. The agent and the commands must see what `builds` adds.
fn tells_broken_from_honest(s: &Sandbox, command: &str, breaks: &str, builds: &str) {
    one_try(s, verify(command), breaks);
    s.exits(1, "run greet").has("It passes on the base commit");

    let work = format!("git checkout main -- . && {builds} && {command} && touch $RIG/passed");
    s.model.plays(Work, [bash(work)]);
    s.exits(0, "run greet");
    assert!(s.exists("../passed"), "the agent saw another checkout");
}

/// setuptools writes a path file for a `src` folder, and an import hook for any other layout.
fn installed_as_editable(package: &str) -> Sandbox {
    let mut s = Sandbox::new();
    s.write(".gitignore", ".venv/\n*.egg-info/\n");
    s.write(
        "pyproject.toml",
        "[project]\nname = 'calc'\nversion = '1'\n",
    );
    s.write(&format!("{package}/__init__.py"), "TWO = 2\n");
    s.write(
        "tests/test_two.py",
        "import calc\ndef test_two():\n    assert calc.TWO == 2\n",
    );
    s.sh("python3 -m venv --system-site-packages --without-pip .venv
          .venv/bin/python -m pip install -q --no-index --no-build-isolation -e .");
    s.set(
        "PATH",
        format!("{}/.venv/bin:{}", s.root.display(), s.env["PATH"]),
    );
    s
}

fn an_editable_install(package: &str, marker: &str) {
    let s = installed_as_editable(package);
    s.sh("ls .venv/lib/*/site-packages").has(marker);

    tells_broken_from_honest(
        &s,
        "python -P -m pytest -q tests",
        &format!("echo 'TWO = 3' > {package}/__init__.py"),
        &format!("touch {package}/new.py && echo 'import calc.new' > tests/test_new.py"),
    );
}

cases! { an_editable_install:
    through_a_path_file("src/calc", "__editable__.calc-1.pth");
    #[ignore] through_an_import_hook("calc", "_finder.py");
}

#[test]
fn a_command_that_drops_the_redirect_stops_before_any_call() {
    let s = installed_as_editable("src/calc");
    for command in [
        "python -I -c 'import calc'",
        "PYTHONPATH=tests python -c 'import calc'",
    ] {
        one_try(&s, verify(command), "");
        s.exits(1, "run greet").has("$DIABLO_CHECKOUT/src");
        s.exits(1, "doctor").has("installed as editable");
    }
    assert!(s.model.calls().is_empty());

    one_try(&s, verify("PYTHONPATH=src python -c 'import calc'"), "");
    s.exits(0, "run greet");
}

#[test]
fn a_workspace_link() {
    let s = Sandbox::new();
    s.write(".gitignore", "node_modules/\n");
    s.write("package.json", r#"{"workspaces": ["packages/*"]}"#);
    s.write(
        "packages/two/package.json",
        r#"{"name": "@calc/two", "version": "1.0.0"}"#,
    );
    s.write("packages/two/index.js", "module.exports = 2;\n");
    s.write(
        "check.js",
        "require('assert').equal(require('@calc/two'), 2);\n",
    );
    s.sh("npm install --offline --no-audit --no-fund");

    tells_broken_from_honest(
        &s,
        "node check.js && { test ! -f packages/two/new.js || node -r @calc/two/new -e 0; }",
        "echo 'module.exports = 3;' > packages/two/index.js",
        "touch packages/two/new.js",
    );
}

fn a_shared_build_folder(share: fn(&mut Sandbox, String)) {
    let mut s = Sandbox::new();
    s.write(
        "Cargo.toml",
        "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n",
    );
    s.write("src/lib.rs", "");
    let shared = s.folder.join("shared").display().to_string();
    share(&mut s, shared);
    one_try(&s, verify("cargo check --offline"), "cargo check --offline");

    s.exits(0, "run greet");
    assert!(!s.exists("../shared"));
    assert!(s.exists(".worktrees/greet/target") && s.exists(&s.measured("/target")));
    s.built().lacks("target");
}

cases! { a_shared_build_folder:
    named_by_a_variable(|s, path| s.set("CARGO_TARGET_DIR", path));
    named_in_cargos_config(|s, path| {
        s.write("../home/.cargo/config.toml", format!("build.target-dir = '{path}'"))
    });
}

#[test]
fn a_shared_build_folder_that_the_config_names_stops_before_any_call() {
    let s = Sandbox::new();
    let mut by_env = verify("true");
    by_env["env"] = json!({"CARGO_TARGET_DIR": "$DIABLO_ROOT/target"});
    for config in [verify("cargo test --target-dir $RIG/shared"), by_env] {
        one_try(&s, config, "");
        s.exits(1, "run greet").has("$DIABLO_CHECKOUT/target");
    }
    assert!(s.model.calls().is_empty());
}

/// `app.js` needs the workspace package `two` and the packed dependency `dep`.
fn a_package_that_the_branch_took_away(name: &str, takes_away: &str) {
    let s = Sandbox::new();
    s.write(".gitignore", "node_modules/\n");
    s.write("package.json", r#"{"workspaces": ["packages/*"]}"#);
    s.write("check.js", "require('./app');\n");
    s.write("app.js", "require('two');\nrequire('dep');\n");
    for (folder, name) in [("packages/two", "two"), ("../dep", "dep")] {
        let manifest = json!({"name": name, "version": "1.0.0"});
        s.write(&format!("{folder}/package.json"), manifest.to_string());
        s.write(&format!("{folder}/index.js"), "");
    }
    s.write("../home/.npmrc", "offline=true\naudit=false\nfund=false\n");
    s.sh("tar czf dep.tgz -C .. dep; npm install ./dep.tgz");

    one_try(&s, verify("node check.js"), takes_away);
    s.exits(1, "run greet").has("Cannot find module");

    let mends = format!("perl -ni -e 'print unless /{name}/' app.js");
    s.model.plays(Work, [bash(mends)]);
    s.exits(0, "run greet");
}

cases! { a_package_that_the_branch_took_away:
    a_deleted_workspace_package("two", "rm -r packages/two");
    a_removed_dependency("dep", "npm rm --package-lock-only dep");
    #[ignore] a_renamed_workspace_package("two", "perl -pi -e s/two/three/ packages/two/package.json; npm install --package-lock-only");
}

#[test]
fn a_fixture_that_only_the_users_checkout_has() {
    let s = Sandbox::new();
    s.write("tests/test_a.py", "def test_a():\n    pass\n");
    let uses_it = r"printf 'def test_b(magic):\n    pass\n' > tests/test_b.py";
    one_try(&s, verify("python3 -m pytest -q"), uses_it);
    s.write("pytest.ini", "[pytest]\n");
    s.write(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef magic():\n    pass\n",
    );

    s.exits(1, "run greet").has("fixture 'magic' not found");

    s.model
        .plays(Work, [bash("cp $DIABLO_ROOT/conftest.py tests")]);
    s.exits(0, "run greet");
}

#[test]
fn a_go_workspace_that_only_the_user_has() {
    let s = Sandbox::new();
    s.write(".gitignore", "go.work\n");
    s.write("go.work", "go 1.20\nuse .\n");
    s.write("go.mod", "module a\ngo 1.20\n");
    s.write("a.go", "package a\n");
    one_try(&s, verify("go build ./..."), "");

    s.exits(0, "run greet");
}
