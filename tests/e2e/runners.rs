//! What the real test runners print and write.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

/// Each project has a test `passes` and a skipped test `later`.
const RUST: &[(&str, &str)] = &[
    (
        "Cargo.toml",
        "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    ),
    (
        ".config/nextest.toml",
        "[profile.default.junit]\npath = \"report.xml\"\n",
    ),
    (
        "src/lib.rs",
        "mod inner {\n#[test]\nfn test_passes() {}\n#[test]\n#[ignore]\nfn test_later() {}\n}\n",
    ),
];
const PYTHON: &[(&str, &str)] = &[(
    "test_calc.py",
    "import pytest\ndef test_passes(): pass\n@pytest.mark.skip\ndef test_later(): pass\n",
)];
const GO: &[(&str, &str)] = &[
    ("go.mod", "module calc\ngo 1.21\n"),
    (
        "calc_test.go",
        "package calc\nimport \"testing\"\nfunc Test_passes(t *testing.T) {}\nfunc Test_later(t *testing.T) { t.Skip() }\n",
    ),
];
const GO_SUBTESTS: &[(&str, &str)] = &[
    ("go.mod", "module calc\ngo 1.21\n"),
    (
        "calc_test.go",
        "package calc\nimport \"testing\"\nfunc TestCalc(t *testing.T) {\n\
         t.Run(\"passes\", func(t *testing.T) {})\n}\n",
    ),
];
const UNITTEST: &[(&str, &str)] = &[(
    "test_calc.py",
    "import unittest\nclass Calc(unittest.TestCase):\n    def test_passes(self): pass\n    \
     @unittest.skip('')\n    def test_later(self): pass\n",
)];
const MOCHA: &[(&str, &str)] = &[(
    "calc.test.js",
    "it('passes', () => {});\nit.skip('later', () => {});\n",
)];
const GLOBALS: &[(&str, &str)] = &[
    ("package.json", "{}"),
    (
        "calc.test.js",
        "describe('calc', () => {\ntest('test_passes', () => {});\ntest.skip('test_later', () => {});\n});\n",
    ),
];
const NODE: &[(&str, &str)] = &[(
    "calc.test.js",
    "const test = require('node:test');\ntest('test_passes', () => {});\ntest.skip('test_later', () => {});\n",
)];

fn project(files: &[(&str, &str)], criteria: &[String], verify: serde_json::Value) -> Sandbox {
    let mut s = Sandbox::new();
    s.set("GOTOOLCHAIN", "local");
    s.set("CGO_ENABLED", 0);
    files.iter().for_each(|(path, text)| s.write(path, text));
    let lines = criteria
        .iter()
        .zip(1..)
        .map(|(more, n)| format!("- [ ] AC-00{n}: It holds\n{more}\n"));
    s.write(
        ISSUE_PATH,
        format!("## Acceptance criteria\n\n{}", lines.collect::<String>()),
    );
    s.configure(json!({"verify": verify, "retry": {"limit": 0}, "workflow": {"tier": "quick"}}));
    s
}

fn counts_only_a_test_that_ran(files: &[(&str, &str)], command: &str) {
    // Some runners fail when nothing matches. Their output must tell even when that is overridden.
    let checks =
        ["passes", "later", "ghost"].map(|name| format!("  - check: `{command}{name} || true`"));
    let s = project(files, &checks, json!({}));
    s.model.plays(Final, [checklist(&["README.md"; 3])]);
    s.exits(1, "run greet").has("ran no test");
    assert_eq!(
        s.states(),
        ["open", "missing", "missing"],
        "{}",
        s.sh("cat .diablo/greet/steps/*/output.log")
    );
}

cases! { counts_only_a_test_that_ran:
    cargo(RUST, "cargo test --offline ");
    nextest(RUST, "cargo nextest run --offline ");
    pytest(PYTHON, "python3 -m pytest -k ");
    #[ignore] pytest_quiet(PYTHON, "python3 -m pytest -q --color=yes -k ");
    go(GO, "go test -v ./... -run ");
    #[ignore] go_json(GO, "go test -json -cover ./... -run ");
    #[ignore] go_subtests(GO_SUBTESTS, "go test -v ./... -run TestCalc/");
    unittest(UNITTEST, "python3 -m unittest -k ");
    mocha(MOCHA, "mocha calc.test.js -g ");
    bun(GLOBALS, "bun test -t ");
    jest(GLOBALS, "jest -t ");
    #[ignore] vitest(GLOBALS, "vitest run --globals -t ");
    node(NODE, "node --test --test-name-pattern=");
    #[ignore] node_tap(NODE, "node --test --test-reporter=tap --test-name-pattern=");
}

fn reads_the_report(files: &[(&str, &str)], command: &str, report: &str, file: &str) {
    let s = project(
        files,
        &[String::new(), String::new()],
        json!({"commands": [command], "junit": [report], "mutation": {"budgetMs": 0}}),
    );
    // An old test that passed before would measure nothing.
    s.sh(&format!(
        "mv {file} $RIG/tests; touch {file}; git commit -qam 'No tests yet'"
    ));
    s.model.plays(
        Plan,
        [writes_plan(&plan(&["Test"]).replace("notes.txt", file))],
    );
    s.model.plays(Work, [bash(format!("cp $RIG/tests {file}"))]);
    s.model.plays(
        Final,
        [checklist(&[&format!("{file}::test_passes"), "test_later"])],
    );
    s.exits(1, "run greet").has("passed in the JUnit report");
    assert_eq!(s.states(), ["measured", "missing"]);
}

cases! { reads_the_report:
    #[ignore] junit_of_nextest(RUST, "cargo nextest run --offline", "target/nextest/*/report.xml", "src/lib.rs");
    junit_of_pytest(PYTHON, "python3 -m pytest --junitxml=out/report.xml", "out/*.xml", "test_calc.py");
    junit_of_vitest(GLOBALS, "vitest run --globals --reporter=junit --outputFile=report.xml", "report.xml", "calc.test.js");
}

#[test]
fn a_malformed_report_is_an_error() {
    let s = project(
        &[],
        &[String::new()],
        json!({"commands": ["echo '<testsuite><testcase' > r.xml"], "junit": ["r.xml"]}),
    );
    s.exits(1, "run greet")
        .has("The JUnit report r.xml cannot be read");
}
