//! A proof runs no more than it needs, and gives the answer that running everything would.

use diablo_rig::shop::*;
use diablo_rig::*;
use serde_json::json;

use crate::reach::survivors;

fn changed(command: &str, base: &[(&str, &str)], change: &[(&str, &str)]) -> Sandbox {
    let mut s = Sandbox::new();
    s.set("CGO_ENABLED", 0);
    s.write(
        ".gitignore",
        "target/\nCargo.lock\n__pycache__/\n.pytest_cache/\nnode_modules/\n",
    );
    base.iter().for_each(|(path, text)| s.write(path, text));
    s.configure(json!({"verify": {"commands": [command], "mutation": {"budgetMs": 600_000}}}));
    change.iter().for_each(|(path, text)| s.write(path, text));
    s
}

/// The old test takes over a second, and counts its runs.
fn tries_the_new_test_before_a_slow_suite(command: &str, files: &[(&str, &str)], runs: usize) {
    let s = changed(command, &files[..2], &files[2..]);

    let proof = s.json("prove");
    assert!(
        proof["tried"].as_u64() > Some(2) && proof["survivors"] == json!([]),
        "{proof}"
    );
    assert_eq!(
        s.read("../runs").len(),
        runs,
        "on the base, on the head, and with probes or a switch"
    );
}

const OLD_SCRIPT: &str = "it('old', (done) => { \
    require('fs').appendFileSync(process.env.RIG + '/runs', 'x'); setTimeout(done, 1100); });\n";
const OLD_GO: &str = r#"package a

import ("os"; "testing"; "time")

func TestOld(t *testing.T) {
	f, _ := os.OpenFile(os.Getenv("RIG")+"/runs", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	f.WriteString("x")
	time.Sleep(1100 * time.Millisecond)
}
"#;

cases! { tries_the_new_test_before_a_slow_suite:
    #[ignore] with_mocha("mocha --timeout 0", &[
        ("package.json", "{}"),
        ("test/old.js", OLD_SCRIPT),
        ("a.js", "exports.fee = (total) => {\n  return total * 2 + 5;\n};\n"),
        ("test/new.js", "it('doubles (and adds)', () => require('assert').equal(require('../a').fee(7), 19));\n"),
    ], 3);
    with_go("go test -v ./...", &[
        ("go.mod", "module a\n\ngo 1.21\n"),
        ("old_test.go", OLD_GO),
        ("a.go", "package a\n\nfunc Fee(total int) int {\n\treturn total*2 + 5\n}\n"),
        ("a_test.go", "package a\n\nimport \"testing\"\n\nfunc TestFee(t *testing.T) {\n\tif Fee(7) != 19 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n"),
    ], 3);
    #[ignore] with_unittest("python3 -m unittest", &[
        ("README.md", ""),
        ("test_aged.py", &format!("import unittest\n{OLD_PYTHON}class Old(unittest.TestCase):\n    def test_old(self):\n        slowly()\n")),
        ("a.py", "def fee(total):\n    return total * 2 + 5\n"),
        ("test_new.py", "import a, unittest\nclass New(unittest.TestCase):\n    def test_fee(self):\n        self.assertEqual(a.fee(7), 19)\n"),
    ], 3);
    with_cargo("cargo test --offline", &[
        ("Cargo.toml", CRATE),
        ("src/lib.rs", OLD_RUST),
        ("src/lib.rs", &format!("pub fn fee(total: u32) -> u32 {{\n    total * 2 + 5\n}}\n{OLD_RUST}")),
        ("tests/a.rs", "#[test]\nfn doubles() {\n    assert_eq!(a::fee(7), 19);\n}\n"),
    ], 4);
    with_pytest(PYTEST, &[
        ("README.md", ""),
        ("test_aged.py", &format!("{OLD_PYTHON}{OLD_TESTS}")),
        ("postage.py", FREE),
        ("test_postage.py", REAL),
    ], 2);
}

const CRATE: &str = "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n";
const OLD_RUST: &str = r#"#[test]
fn old() {
    std::process::Command::new("sh").args(["-c", "printf x >> $RIG/runs; sleep 1.1"]).status().unwrap();
}
"#;
const OLD_PYTHON: &str = "import os, time\ndef slowly():\n    \
    open(os.environ['RIG'] + '/runs', 'a').write('x')\n    time.sleep(1.1)\n";
const OLD_TESTS: &str = "def test_1():\n    slowly()\ndef test_2():\n    pass\ndef test_3():\n    pass\ndef test_4():\n    pass\n";

/// Only an old test knows of the boundary, and it runs the code where no one sees that.
fn spares_no_test_that_runs_the_change(body: &str) {
    let old = format!(
        "{OLD_PYTHON}{OLD_TESTS}def test_unseen():\n    import subprocess, sys\n    {body}\n"
    );
    let s = changed(
        PYTEST,
        &[
            (
                "postage.py",
                "def postage(total):\n    return 0 if total > 49 else 4\n",
            ),
            ("test_aged.py", &old),
        ],
        &[
            ("postage.py", FREE),
            (
                "test_new.py",
                "import postage\ndef test_new():\n    assert [postage.postage(n) for n in (1, 80)] == [4, 0]\n",
            ),
        ],
    );
    assert_eq!(survivors(&s), []);
}

cases! { spares_no_test_that_runs_the_change:
    in_a_program("assert subprocess.check_output([sys.executable, '-c', 'from postage import *; print(postage(49), postage(50))'], env={}) == b'4 0\\n'");
    #[ignore] from_its_text("names = {}; exec(open('postage.py').read(), names); assert [names['postage'](n) for n in (49, 50)] == [4, 0]");
    #[ignore] in_a_thread("import postage, concurrent.futures as f; assert list(f.ThreadPoolExecutor().map(postage.postage, (49, 50))) == [4, 0]");
}

fn puts_back_an_old_test_file(fee: u32, neighbour: &str, code: i32, runs: usize) {
    let test = |words: &str| format!("import a\ndef test_fee():\n    assert a.fee() == {words}\n");
    let s = changed(
        PYTEST,
        &[
            ("a.py", "def fee():\n    return 4\n"),
            ("test_fee.py", &test("2 + 2")),
            (
                "test_aged.py",
                &format!("{neighbour}{OLD_PYTHON}{OLD_TESTS}"),
            ),
        ],
        &[
            ("a.py", &format!("def fee():\n    return int({fee})\n")),
            ("test_fee.py", &test(&fee.to_string())),
        ],
    );
    s.exits(code, "prove");
    assert_eq!(s.read("../runs").len(), runs);
}

cases! { puts_back_an_old_test_file:
    and_runs_only_that(4, "", 0, 2);
    and_runs_all_if_another_uses_it(4, "import test_fee\n", 0, 3);
    and_finds_its_changed_behaviour(5, "", 3, 4);
}

fn tries_many_versions_in_one_start(runner: &str, export: &str, import: &str) {
    let code = format!(
        "{export}fee = (total) => {{\n  if (total >= 50) {{\n    return 1;\n  }}\n  return total * 2 + 5;\n}};\n"
    );
    let test = |cases: &str| format!("{import}\ntest('{cases}', () => expect(fee({cases}));\n");
    let s = changed(
        &format!("printf x >> $RIG/runs; test ! -f a.js || {runner}"),
        &[("package.json", "{}")],
        &[
            ("a.js", &code),
            ("a.test.js", &test("80)).toBe(1")),
            ("b.test.js", &test("7)).toBe(19")),
        ],
    );
    assert_eq!(survivors(&s), [(2, true)]);
    assert!(s.json("prove")["tried"].as_u64() > Some(5));
    assert_eq!(
        s.read("../runs").len(),
        4,
        "on the base, on the head, with probes and for all versions"
    );
}

cases! { tries_many_versions_in_one_start:
    of_jest("jest", "exports.", "const { fee } = require('./a');");
    #[ignore] of_vitest("vitest run --globals", "export const ", "import { fee } from './a';");
}

#[test]
fn a_test_under_jest_sees_none_of_diablos_arguments() {
    let test = "test('a', () => expect([process.argv.slice(2), require('./a').fee()]).toEqual([[], 4]));\n";
    let s = changed(
        "test ! -f a.js || jest",
        &[("package.json", "{}")],
        &[
            ("a.js", "exports.fee = () => {\n  return 4;\n};\n"),
            ("a.test.js", test),
        ],
    );
    s.exits(0, "prove");
}

const RATES: &str = "pub fn fee(total: u32) -> u32 {\n    if total >= 50 {\n        return 1;\n    }\n    total * 2 + 5\n}\n\
    pub fn first(pair: (u8, bool)) -> u8 {\n    pair.0\n}\n";

fn with_rates(build: &str, test: &str) -> Sandbox {
    changed(
        "cargo test --offline",
        &[
            ("Cargo.toml", CRATE),
            ("src/lib.rs", "#[test]\nfn old() {}\n"),
        ],
        &[
            ("src/lib.rs", "pub mod rates;\n#[test]\nfn old() {}\n"),
            ("src/rates.rs", RATES),
            ("tests/support/build.rs", build),
            (
                "Cargo.toml",
                &CRATE.replace("[lib]", "build = 'tests/support/build.rs'\n[lib]"),
            ),
            (
                "tests/a.rs",
                &format!(
                    "#[test]\nfn rates() {{\n    {test};\n    assert_eq!(a::rates::first((3, true)), 3);\n}}\n"
                ),
            ),
        ],
    )
}

/// `pair.1` does not compile.
#[test]
fn rust_versions_share_a_build() {
    let build = r#"fn main() { std::process::Command::new("sh").args(["-c", "printf x >> $RIG/builds"]).status().unwrap(); }"#;
    let s = with_rates(build, "assert_eq!([80, 7].map(a::rates::fee), [1, 19])");
    assert_eq!(survivors(&s), [(2, true)]);
    let (builds, tried) = (
        s.read("../builds").len() as u64,
        s.json("prove")["tried"].as_u64().unwrap(),
    );
    assert!(builds < tried, "{builds} builds for {tried} versions");
}

#[test]
#[ignore]
fn rust_that_runs_during_the_build_is_built_for_each_version() {
    let build = r#"#[path = "../../src/rates.rs"] mod rates;
        fn main() { println!("cargo:rustc-env=FEES={:?}", [49, 50, 80].map(rates::fee)); }"#;
    let s = with_rates(build, r#"assert_eq!(env!("FEES"), "[103, 1, 1]")"#);
    assert_eq!(survivors(&s), []);
}
