//! Worktrees that work at once.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::{Value, json};

#[test]
fn copies_and_setup_reach_the_worktree_and_the_base_and_no_commit() {
    let s = Sandbox::new();
    s.write(
        ISSUE_PATH,
        format!("{ISSUE}  - check: `test -f .env && test -f deps/lib`\n"),
    );
    s.configure(
        json!({"worktree": {"copy": [".env"], "setup": ["mkdir deps; touch deps/lib; echo once >> $RIG/setups"]}}),
    );
    s.write(".env", "KEY=1");
    s.model.plays(
        Work,
        [bash(
            "cat .env deps/lib && touch built; git add -f .env; git commit -qm oops",
        )],
    );
    s.exits(0, "run greet --tier quick").has("worktree.setup");
    s.built().has("built").lacks("deps");
    assert_eq!(s.sh("git log --all --format=%s -- .env"), "");
    assert_eq!(
        s.json("status greet")["criteria"][1]["failedBefore"],
        false,
        "the base had both too"
    );
    assert_eq!(s.read("../setups"), "once\nonce\n");
}

#[test]
fn a_failing_setup_halts_before_any_call() {
    let s = Sandbox::new();
    s.configure(json!({"worktree": {"setup": ["echo No such package; false"]}}));
    s.exits(1, "run greet").has("No such package");
    assert!(s.model.calls().is_empty());
}

fn init_proposes(files: &str, command: &str, setup: &str) {
    let s = Sandbox::new();
    s.write("package.json.in", r#"{"scripts": {"test": "vitest"}}"#);
    s.sh(&format!(
        "rm diablo.config.json; touch .env {files}; [ ! -f package.json ] || mv package.json.in package.json"
    ));
    s.exits(0, "init");
    let config: Value = serde_json::from_str(&s.read("diablo.config.json")).unwrap();
    assert_eq!(
        (&config["verify"]["commands"], &config["worktree"]),
        (
            &json!([command]),
            &json!({"copy": [".env"], "setup": [setup]})
        )
    );
    s.exits(0, "init").has("Kept your");
}

cases! { init_proposes:
    for_cargo("Cargo.toml", "cargo test", "cargo fetch");
    for_npm("package.json package-lock.json", "npm test", "npm ci");
    for_pnpm("package.json pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile");
    for_uv("pyproject.toml uv.lock", "uv run pytest", "uv sync --frozen");
    for_go("go.mod", "go test ./...", "go mod download");
}

#[test]
fn init_knows_pip_and_poetry_and_proposes_only_what_is_installed() {
    let mut s = Sandbox::new();
    s.write("requirements-dev.txt", "");
    s.write(
        "pyproject.toml",
        "[project]\noptional-dependencies.test = []\n",
    );
    s.sh("rm diablo.config.json; diablo init")
        .has("python3 -m venv .venv")
        .has("pip install -r requirements-dev.txt -e '.[test]' pytest");

    s.write("poetry.lock", "");
    s.sh("mkdir $RIG/bin; ln -s $(command -v git python3 diablo rm) $RIG/bin");
    s.set("PATH", s.folder.join("bin").display());
    std::fs::remove_file(s.root.join("diablo.config.json")).unwrap();
    s.exits(0, "init").has("poetry is not installed");
    s.read("diablo.config.json").lacks("poetry");

    s.write_script("../bin/poetry", "");
    std::fs::remove_file(s.root.join("diablo.config.json")).unwrap();
    s.exits(0, "init")
        .has("poetry install")
        .has("poetry run pytest");
}

#[test]
fn init_warns_of_a_runner_that_would_collect_the_worktrees() {
    let s = Sandbox::new();
    s.write("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    s.exits(0, "init")
        .has("Vitest would also run the tests under .worktrees/");

    s.write(
        "vitest.config.js",
        "export default {test: {exclude: ['**/.worktrees/**']}};",
    );
    s.exits(0, "init").lacks("Vitest");
}
