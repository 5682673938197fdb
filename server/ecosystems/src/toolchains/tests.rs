use super::*;

struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Folder for Files<'_> {
    fn matching(&self, glob: &str) -> Vec<String> {
        let (glob, paths) = (
            glob::Pattern::new(glob).unwrap(),
            self.0.iter().map(|file| file.0),
        );
        paths
            .filter(|path| {
                glob.matches_with(
                    path,
                    glob::MatchOptions {
                        require_literal_separator: true,
                        ..glob::MatchOptions::new()
                    },
                )
            })
            .map(String::from)
            .collect()
    }

    fn read(&self, path: &str) -> String {
        let file = self.0.iter().find(|file| file.0 == path);
        file.map_or("", |file| file.1).to_owned()
    }
}

#[track_caller]
fn check(files: &[(&str, &str)], expected: &str) {
    let commands = detect(&Files(files))
        .into_iter()
        .flat_map(|one| one.setup.into_iter().chain(one.test));
    assert_eq!(commands.collect::<Vec<_>>().join("; "), expected);
}

#[test]
fn a_manifest_is_read_and_not_searched() {
    check(
        &[("Cargo.toml", "[package]\n# [workspace]")],
        "cargo fetch; cargo test",
    );
    check(
        &[("Cargo.toml", "workspace.members = []")],
        "cargo fetch; cargo test --workspace",
    );
    check(
        &[("pyproject.toml", "# [tool.poetry]")],
        "python3 -m pytest",
    );
    check(
        &[(
            "package.json",
            r#"{"scripts": {"test": "echo no test specified"}}"#,
        )],
        "npm install --no-package-lock",
    );
}

#[test]
fn a_workspace_is_built_only_if_one_package_loads_anothers_build() {
    let root = (
        "package.json",
        r#"{"scripts": {"test": "vitest", "build": "tsc -b"}}"#,
    );
    let user = ("packages/b/package.json", r#"{"dependencies": {"a": "*"}}"#);
    let library = |main| ("packages/a/package.json", main);
    let install = "npm install --no-package-lock";

    check(
        &[root, user, library(r#"{"name": "a", "main": "dist/a.js"}"#)],
        &format!("{install}; npm run build; npm test"),
    );
    check(
        &[root, user, library(r#"{"name": "a", "main": "src/a.js"}"#)],
        &format!("{install}; npm test"),
    );
}

#[test]
fn a_list_for_tests_makes_the_developers_needless() {
    check(
        &[("requirements/dev.txt", ""), ("requirements/tests.txt", "")],
        "python3 -m venv .venv; .venv/bin/python -m pip install -r requirements/tests.txt pytest; python3 -m pytest",
    );
}

#[test]
fn tests_that_need_only_unittest_get_that() {
    check(&[("test_a.py", "import unittest")], "python3 -m unittest");
    check(
        &[("test_a.py", "from unittest import mock\ndef test_a(): pass")],
        "python3 -m pytest",
    );
}

#[test]
fn a_makefile_serves_only_alone() {
    let makefile = ("Makefile", "all:\ntest:\n");
    check(&[makefile], "make test");
    check(
        &[makefile, ("go.mod", "")],
        "go mod download; go test ./...",
    );
}

#[test]
fn a_package_is_installed_where_its_lock_file_is() {
    let files = [
        ("web/package.json", "{}"),
        ("web/yarn.lock", ""),
        ("web/a/package.json", "{}"),
    ];
    assert_eq!(
        reinstalls(
            &Files(&files),
            &["web/a/package.json", "Cargo.toml"],
            |_| true
        ),
        ["cd ./web/ && yarn install --frozen-lockfile"]
    );
}
