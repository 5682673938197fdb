//! Each changed line is tried against the tests that run it, and results are remembered.

use diablo_rig::*;
use serde_json::{Value, json};

use diablo_rig::shop::*;

/// Each survivor's line, and whether a test runs it.
pub fn survivors(s: &Sandbox) -> Vec<(u64, bool)> {
    let found = s.json("prove")["survivors"].take();
    let place = |one: &Value| (one["line"].as_u64().unwrap(), one["reached"] != false);
    let mut places: Vec<_> = found
        .as_array()
        .unwrap_or_else(|| panic!("{found}"))
        .iter()
        .map(place)
        .collect();
    places.sort();
    places.dedup();
    places
}

/// The test takes the first branch, away from its boundary.
fn finds_the_boundary_and_the_line_that_no_test_runs(
    command: &str,
    files: &[(&str, &str)],
    lines: [u64; 2],
) {
    let mut s = Sandbox::new();
    s.set("CGO_ENABLED", 0);
    s.set("GOTOOLCHAIN", "local");
    s.write(
        ".gitignore",
        "target/\nCargo.lock\n__pycache__/\nnode_modules/\n",
    );
    s.write(files[0].0, files[0].1);
    s.configure(
        json!({"verify": {"commands": [format!("test ! -f {} || {command}", files[1].0)]}}),
    );
    files.iter().for_each(|(path, text)| s.write(path, text));

    assert_eq!(survivors(&s), [(lines[0], true), (lines[1], false)]);
}

#[test]
fn a_survivor_fails_a_proof_only_when_asked() {
    let s = shop(json!({}));
    lay(
        &s,
        FREE,
        &REAL.replace("postage(50), ", "").replace("0, 0", "0"),
    );
    s.exits(0, "prove");
    s.exits(1, "prove --no-survivors");
}

const SCRIPT: &str =
    "exports.postage = (total) => {\n  if (total >= 50) {\n    return 1;\n  }\n  return 4;\n};\n";

cases! { finds_the_boundary_and_the_line_that_no_test_runs:
    under_pytest(PYTEST, &[("README.md", ""), ("postage.py", FREE), ("test_a.py", "from postage import *\ndef test_a():\n    assert postage(80) == 0\n")], [2, 4]);
    #[ignore] under_jest("jest", &[("package.json", "{}"), ("a.js", SCRIPT), ("a.test.js", "test('a', () => expect(require('./a').postage(80)).toBe(1));\n")], [2, 5]);
    #[ignore] under_vitest("vitest run --globals", &[("package.json", "{}"), ("a.js", &SCRIPT.replace("exports.", "export const ")), ("a.test.js", "import { postage } from './a';\ntest('a', () => expect(postage(80)).toBe(1));\n")], [2, 5]);
    #[ignore] under_node("node --test", &[("package.json", "{}"), ("a.js", SCRIPT), ("a.test.js", "require('node:test')('a', () => require('assert').equal(require('./a').postage(80), 1));\n")], [2, 5]);
    under_go("go test ./...", &[
        ("go.mod", "module a\n\ngo 1.21\n"),
        ("a.go", "package a\n\nfunc Postage(total int) int {\n\tif total >= 50 {\n\t\treturn 1\n\t}\n\treturn 4\n}\n"),
        ("a_test.go", "package a\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\tif Postage(80) != 1 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n"),
    ], [4, 7]);
    #[ignore] under_cargo("cargo test --offline", &[
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        ("src/lib.rs", "pub fn postage(total: u32) -> u32 {\n    if total >= 50 {\n        return 1;\n    }\n    total * 4\n}\n"),
        ("tests/a.rs", "#[test]\nfn a() {\n    assert_eq!(a::postage(80), 1);\n}\n"),
    ], [2, 5]);
}

#[test]
fn a_test_that_starts_the_program_reaches_its_lines() {
    let s = shop(json!({}));
    let test = "import subprocess, sys\ndef test_a():\n    \
        code = 'from postage import *; print(postage(49), postage(50), postage(80))'\n    \
        assert subprocess.check_output([sys.executable, '-c', code], env={}) == b'4 0 0\\n'\n";
    lay(&s, FREE, test);
    assert_eq!(survivors(&s), []);
}

#[test]
fn a_constant_meets_the_tests_after_the_one_that_loaded_it() {
    let s = shop(json!({}));
    let tests = "def test_a():\n    import postage\n\ndef test_b():\n    import postage\n    assert postage.FEE == 4\n";
    lay(&s, "FEE = 4\n", tests);
    assert_eq!(survivors(&s), []);
}

#[test]
fn a_test_that_only_reads_the_source_catches_nothing() {
    let s = shop(json!({}));
    let test = "def test_a():\n    assert 'if total >= 50:' in open('postage.py').read()\n";
    lay(&s, FREE, test);
    s.exits(1, "prove");
}

fn goes_by_what_the_runner_collects(path: &str, text: &str, code: i32, words: &str) {
    let s = Sandbox::new();
    s.write(
        "pytest.ini",
        "[pytest]\npython_files = check_*.py postage.py\n",
    );
    s.write("check_old.py", "def test_old():\n    assert 1 + 1 == 2\n");
    s.configure(json!({"verify": {"commands": [PYTEST]}}));
    s.write("postage.py", FREE);
    s.write("check_new.py", REAL);
    s.write(path, text);
    s.exits(code, "prove").has(words).lacks("check_new.py:");
}

cases! { goes_by_what_the_runner_collects:
    an_honest_test_under_an_unusual_name("check_new.py", REAL, 0, "Proven");
    a_hollow_one("check_new.py", HOLLOW, 1, "postage.py changed");
    an_old_one_that_is_silenced("check_old.py", "import pytest\n@pytest.mark.skip\ndef test_old():\n    assert 1 + 1 == 2\n", 0, "check_old.py (");
    product_code_with_a_test_inside("postage.py", &format!("{FREE}def fee():\n    return 2\ndef test_it():\n    pass\n"), 0, "postage.py:6");
}

/// The command counts its runs.
fn counted() -> Sandbox {
    let s = shop(
        json!({"sandbox": {"mode": "off"}, "verify": {"commands": ["echo >> $RIG/runs; tool"]}}),
    );
    s.write_script(
        "../bin/tool",
        "test ! -f $RIG/red && python3 -S test_postage.py",
    );
    s.write("test_postage.py", "");
    s.sh("git add -A; git commit -qm Test");
    lay(&s, FREE, &format!("{REAL}test_postage()\n"));
    s
}

fn with_tool(mut s: Sandbox) -> Sandbox {
    s.set(
        "PATH",
        format!("{}/bin:{}", s.folder.display(), s.env["PATH"]),
    );
    s
}

fn is_run_again_after(change: &str, flags: &str, expected: bool) {
    let s = with_tool(counted());
    let first = s.json("prove");
    let before = s.read("../runs");

    let second = s.sh(&format!("{change}\ndiablo prove --json {flags}"));

    assert_eq!(s.read("../runs") != before, expected);
    assert!(expected || second.contains(first["head"].as_str().unwrap()));
}

cases! { is_run_again_after:
    no_change("", "", false);
    a_save_with_no_change("touch postage.py", "", false);
    an_edit("echo '# Soon' >> postage.py", "", true);
    a_new_variable("export SHOP_REGION=north", "", true);
    a_new_version_of_a_tool("echo '# Newer' >> $RIG/bin/tool", "", true);
    being_asked_to_forget("", "--fresh", true);
}

#[test]
fn a_failure_is_never_remembered() {
    let s = with_tool(counted());
    s.write("../red", "");
    s.exits(1, "prove");
    s.sh("rm ../red");
    s.exits(0, "prove");
}

#[test]
fn checks_that_select_tests_of_one_runner_share_their_runs() {
    let s = shop(json!({"sandbox": {"mode": "off"}, "verify": {"mutation": {"budgetMs": 0}}}));
    s.write(
        "conftest.py",
        "import os\nopen(os.environ['RIG'] + '/runs', 'a').write('x')\n",
    );
    s.sh("git add -A; git commit -qm Count");
    let tests = (0..6).map(|n| {
        format!("def test_{n}():\n    from postage import postage\n    assert postage({n}) == 4\n")
    });
    lay(&s, FREE, &tests.collect::<String>());

    let checks = (0..6).map(|n| format!(" --check '{PYTEST} test_postage.py::test_{n}'"));
    s.exits(0, &format!("prove{}", checks.collect::<String>()));
    assert!(s.read("../runs").len() <= 6, "{}", s.read("../runs"));
}
