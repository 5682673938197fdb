//! Proof rests on what each test did.

use diablo_rig::Step::*;
use diablo_rig::*;
use serde_json::json;

use crate::sandbox::confined;

const MONEY: &str = "def cents(amount):\n    return round(amount * 100)\n";
const OLD: &str = "from money import cents\n\ndef test_cents():\n    assert cents(1.5) == 150\n";
const MILLS: &str = "perl -pi -e 's/100/1000/; s/150/1500/' money.py test_money.py";
const PYTEST: &str = "python3 -m pytest -q";

fn shop(config: serde_json::Value) -> Sandbox {
    let s = Sandbox::new();
    s.write("money.py", MONEY);
    s.write("test_money.py", OLD);
    confined(&s, config);
    s
}

fn mine(command: &str, work: &str) -> Sandbox {
    let s = shop(json!({"verify": {"commands": [command]}}));
    s.sh(&format!("git switch -qc mine; {work}"));
    s
}

/// Nothing that the runner prints gets through, and the command exits 0.
fn behind_a_pipe(command: &str, files: &[(&str, &str)]) -> Sandbox {
    let mut s = Sandbox::new();
    s.set("CGO_ENABLED", 0);
    s.write("Makefile", format!("test:\n\t{command} 2>&1 | wc -l\n"));
    confined(&s, json!({"verify": {"commands": ["make test"]}}));
    files.iter().for_each(|(path, text)| s.write(path, text));
    s
}

/// The one test, `wrong`, fails.
fn is_named_behind_exit_0(command: &str, files: &[(&str, &str)]) {
    let output = behind_a_pipe(command, files).exits(1, "prove");
    let (_, rest) = output.split_once("exited 0, though `").expect(&output);
    rest.split('`').next().unwrap().has("wrong");
}

const GO_MOD: (&str, &str) = ("go.mod", "module a\ngo 1.21\n");
const SCRIPT: &[(&str, &str)] = &[
    ("package.json", "{}"),
    ("a.test.js", "it('wrong', () => { throw Error(); });\n"),
];

cases! { is_named_behind_exit_0:
    by_pytest(PYTEST, &[("test_a.py", "def test_wrong(): assert 0\n")]);
    by_unittest("python3 -m unittest", &[("test_a.py", "import unittest\nclass A(unittest.TestCase):\n  def test_wrong(s): s.fail()\n")]);
    by_jest("jest", SCRIPT);
    by_vitest("vitest run --globals", SCRIPT);
    by_mocha("mocha a.test.js", SCRIPT);
    by_bun("bun test", SCRIPT);
    by_node("node --test", &[("a.test.js", "require('node:test')('wrong', () => { throw Error(); });\n")]);
    by_cargo("cargo test -q --lib", &[("Cargo.toml", "[package]\nname = 'a'\n"), ("src/lib.rs", "#[test]\nfn wrong() { panic!() }\n")]);
    by_go("go test ./...", &[GO_MOD, ("a_test.go", "package a\nimport \"testing\"\nfunc Test_wrong(t *testing.T) { t.Fail() }\n")]);
    by_ctest("cmake -B b >/dev/null; ctest --test-dir b", &[("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(a NONE)\nenable_testing()\nadd_test(wrong false)\n")]);
    by_minitest("ruby a_test.rb", &[("a_test.rb", "require 'minitest/autorun'\nclass A < Minitest::Test\n  def test_wrong() = flunk\nend\n")]);
    by_rspec("rspec a_spec.rb", &[("a_spec.rb", "describe('a') { it('wrong') { raise } }\n")]);
}

#[test]
fn a_runner_that_is_started_by_its_path_is_seen_behind_a_pipe() {
    let s = Sandbox::new();
    s.write(
        "bin/rspec",
        "#!/usr/bin/env ruby\nrequire 'rspec/core'\nRSpec::Core::Runner.invoke\n",
    );
    s.sh("chmod +x bin/rspec");
    confined(
        &s,
        json!({"verify": {"commands": ["bin/rspec 2>&1 | wc -l"]}}),
    );
    s.write("lib/half.rb", "def half(x)\n  x / 2\nend\n");
    let spec = |half| {
        format!(
            "require 'half'\ndescribe('a') {{ it('halves') {{ expect(half(8)).to eq {half} }} }}\n"
        )
    };

    s.write("spec/half_spec.rb", spec(3));
    s.exits(1, "prove")
        .has("exited 0, though `a halves` failed");
    s.write("spec/half_spec.rb", spec(4));
    s.exits(0, "prove").has("noticed a wrong version");
}

fn dies_behind_exit_0(command: &str, files: &[(&str, &str)]) {
    behind_a_pipe(command, files)
        .exits(1, "prove")
        .has("exited 0, though its test runner failed");
}

cases! { dies_behind_exit_0:
    pytest_in_its_conftest(PYTEST, &[("conftest.py", "import ghost\n")]);
    jest_in_its_config("jest", &[("package.json", "{}"), ("jest.config.js", "throw Error();")]);
    mocha_in_loading("mocha a.test.js", &[("a.test.js", "require('./ghost');")]);
    cargo_in_its_build("cargo test -q", &[("Cargo.toml", "[package]\nname = 'a'\n"), ("src/lib.rs", "fn")]);
}

#[test]
fn a_runner_that_ran_no_test_proves_nothing_but_a_document() {
    let s = behind_a_pipe("node --test", &[("README.md", "Other")]);
    s.exits(0, "prove");
    s.write("rates.json", "[1]");
    s.exits(3, "prove").has("No test ran").lacks("✓");
}

#[test]
fn a_command_may_expect_a_runner_to_fail() {
    let s = Sandbox::new();
    s.write("bad.py", "def test_bad(): assert 0");
    confined(
        &s,
        json!({"verify": {"commands": [format!("! {PYTEST} bad.py >/dev/null")]}}),
    );
    s.write("README.md", "Other");
    s.exits(0, "prove");

    s.write("bad.py", "def test_bad(): pass");
    s.exits(1, "prove").has("exited 1");
}

#[test]
fn a_runner_may_give_way_to_another() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'a'\n"),
        ("src/lib.rs", "#[test]\nfn right() {}\n"),
    ];
    behind_a_pipe("cargo test --ghost || cargo test -q --lib", &files).exits(0, "prove");
}

#[test]
fn honest_work_behind_a_pipe_is_proven_and_a_hollow_test_is_not() {
    let test = |body: &str| {
        format!(
            "package a\nimport (\"os/exec\"; \"testing\")\nfunc TestF(t *testing.T) {{\n\
             exec.Command(\"go\", \"test\", \"./ghost\").Run()\n{body}\n}}\n"
        )
    };
    let code = "package a\nfunc F(a, b string) string {\n\treturn a + b\n}\n";
    let s = behind_a_pipe("go test ./...", &[GO_MOD, ("a.go", code)]);

    s.write(
        "a_test.go",
        test("if F(\"a\", \"b\") != \"ab\" { t.Fail() }"),
    );
    s.exits(0, "prove").has("noticed a wrong version");
    s.write("a_test.go", test("F(\"a\", \"b\")"));
    s.exits(1, "prove").has("no test noticed");
}

#[test]
fn a_runner_that_a_test_starts_may_fail() {
    let s = mine(PYTEST, "true");
    s.write("inner.py", "");
    s.write(
        "test_outer.py",
        "import subprocess, sys\ndef test_outer(tmp_path):\n    (tmp_path / 'test_in.py').write_text('def test_in(): assert 0')\n    \
         assert subprocess.call([sys.executable, '-m', 'pytest', '-q'], cwd=tmp_path) == 1\n",
    );
    s.exits(0, "prove");
}

#[test]
fn go_does_not_replay_a_pass() {
    let mut s = Sandbox::new();
    s.set("CGO_ENABLED", 0);
    s.write("go.mod", "module a\ngo 1.21\n");
    s.write("a_test.go", "package a\nimport (\"os/exec\"; \"testing\")\nfunc TestA(t *testing.T) {\nif exec.Command(\"grep\", \"-q\", \"Sample\", \"README.md\").Run() != nil { t.Fail() }\n}\n");
    s.configure(json!({"verify": {"commands": ["go test ./..."]}}));
    s.sh("git switch -qc mine; echo Other > README.md");

    s.exits(1, "prove").has("--- FAIL: TestA");
}

fn proves(command: &str, work: &str, code: i32, words: &str) {
    mine(command, work).exits(code, "prove").has(words);
}

const HALF: &str = "printf 'def half(x):\\n    return x // 2\\n' > half.py";
const REFACTOR: &str = "perl -pi -e 's/amount . 100/100 * amount/' money.py";

cases! { proves:
    a_linter_is_no_catch(&format!("{PYTEST} && ! grep -s -e + -e '[3*]' half.py"), HALF, 1, "half.py changed, and no test noticed");
    an_untested_file_beside_a_tested_one(PYTEST, &format!("{REFACTOR}; {HALF}"), 1, "half.py changed");
    a_constant_beside_a_tested_file(PYTEST, &format!("{REFACTOR}; echo 'MOST = 3' > most.py"), 0, "Proven");
    a_file_with_no_wrong_version_is_named(PYTEST, &format!("{REFACTOR}; printf 'def each(xs):\\n    yield xs\\n' > each.py"), 0, "each.py changed, and no wrong version of it could be tried");
    a_version(PYTEST, "echo 'VERSION = \"1.2.4\"' > about.py", 0, "Proven");
    source_that_is_not_utf_8(PYTEST, "printf 'def f():\\n    return 1 # \\351\\n' > latin.py", 3, "latin.py is not UTF-8");
    a_replaced_test(PYTEST, MILLS, 3, "--allow-change test_money.py");
    a_silenced_test(PYTEST, "perl -pi -e 's/100/1000/; s/== 150/> 0/' *.py", 1, "test_money.py::test_cents no longer holds");
    a_test_that_went_with_its_subject("python3 -m pytest || test $? = 5", "rm money.py; echo 'def test_a(): pass' > test_money.py", 3, "no longer holds");
    a_test_with_a_new_docstring(PYTEST, "perl -pi -e 's/:$/:\\n    \"\"\"One.\\n    Two.\"\"\"/' test_money.py", 0, "test_money.py (changed)");
}

#[test]
fn a_person_allows_a_change_and_the_branch_does_not() {
    let s = mine(PYTEST, MILLS);
    s.exits(0, "prove --allow-change test_cents")
        .has("allowed by a person");

    s.write(ISSUE_PATH, "# Mills\n\nSo test_cents changes.\n\n## Acceptance criteria\n\n- [ ] AC-001: Mills\n  - check: `true`\n");
    s.exits(3, "prove --issue greet").has("--allow-change");
}

#[test]
fn a_new_test_that_a_check_names_is_no_changed_behaviour() {
    let old = "import unittest\nfrom money import cents\nclass M(unittest.TestCase):\n  def test_cents(s): s.assertEqual(cents(1.5), 150)\n";
    let s = shop(json!({"verify": {"commands": ["python3 -m unittest"]}}));
    s.write("test_money.py", old);
    s.sh("git commit -qam Unittest; git switch -qc mine");
    s.write(
        "test_money.py",
        format!("{old}  def test_mills(s): s.assertEqual(cents(2), 2000)\n"),
    );
    s.sh(MILLS);

    let output =
        s.sh("diablo prove --check 'python3 -m unittest test_money.M.test_mills' || echo exit $?");
    output
        .has("M.test_cents")
        .has("exit 3")
        .lacks("_FailedTest");
}

#[test]
fn a_treeless_clone_has_the_config_of_its_base() {
    let s = mine(
        "echo FROM-THE-BASE",
        "echo More >> README.md; git commit -qam More",
    );
    s.sh(
        "git config uploadpack.allowFilter true; git clone -q --filter=tree:0 file://$PWD ../clone",
    );

    s.sh("cd ../clone; diablo prove --base origin/main")
        .has("FROM-THE-BASE");
}

#[test]
fn a_judge_ties_a_change_to_a_criterion_or_the_run_halts() {
    let s = shop(
        json!({"verify": {"commands": [PYTEST]}, "retry": {"limit": 0}, "integration": {"autoMerge": true}}),
    );
    let ticks = "CRITERIA:\n- [x] AC-001: `README.md`\n- [x] AC-002: `README.md`\nVERDICT: PASS";
    s.model.plays(Work, [bash(MILLS), say("Done.")]);
    s.model.plays(
        Final,
        [
            say(ticks),
            say(format!(
                "CHANGES:\n- test_money.py::test_cents: AC-002\n\n{ticks}"
            )),
        ],
    );

    s.exits(1, "run greet --direct")
        .has("--allow-change test_money.py");
    s.model
        .last_prompt(Final)
        .has("- test_money.py::test_cents");
    s.exits(0, "run greet")
        .has("2 judged by a model")
        .has("(for AC-002, says a model)");

    assert_eq!(s.json("status greet")["merged"], false);
}

#[test]
fn what_is_kept_is_measured_by_a_catch() {
    let s = shop(json!({}));
    let checks =
        format!("CHECKS:\n- AC-001: keeps `{PYTEST}`\n- AC-002: keeps `test -f README.md`");
    s.model.plays(Work, [bash(REFACTOR).then(&checks)]);

    s.exits(0, "run greet --direct")
        .has("1 measured, 1 judged by a model");

    s.model
        .last_prompt(Final)
        .has("The checks of AC-001, AC-002 are given for behaviour that stays");
}

fn edits_the_test_file_that_the_command_runs(old_test: &str, code: i32) {
    let s = Sandbox::new();
    let start = "const test = require('node:test'), assert = require('assert'), shop = require('../shop');\n";
    s.write("shop.js", "exports.fee = 4;\n");
    s.write(
        "test/all.js",
        format!("{start}test('fee', () => assert.equal(shop.fee, 4));\n"),
    );
    confined(
        &s,
        json!({"verify": {"commands": ["node test/all.js"]}, "retry": {"limit": 0}}),
    );
    let tests = format!("{start}{old_test}test('tax', () => assert.equal(shop.tax, 2));\n");
    let fee = if old_test.is_empty() { 5 } else { 4 };
    let files = [
        write_command("test/all.js", &tests),
        write_command(
            "shop.js",
            &format!("exports.fee = {fee};\nexports.tax = 2;\n"),
        ),
    ];
    s.model.plays(Work, [bash(files.join("; "))]);

    assert_eq!(
        s.exits(code, "run greet --direct")
            .contains("--allow-change"),
        code == 1
    );
}

cases! { edits_the_test_file_that_the_command_runs:
    to_add_a_test("test('fee', () => assert.equal(shop.fee, 4));\n", 0);
    to_drop_one_that_it_broke("", 1);
}

#[test]
fn a_test_whose_fixture_follows_the_change_is_replaced_and_not_silenced() {
    let s = Sandbox::new();
    s.write("money.py", "def codes():\n    return ['EUR']\n");
    s.write(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef known():\n    return ['EUR']\n",
    );
    s.write(
        "test_money.py",
        "import money\ndef test_codes(known):\n    assert money.codes() == known\n",
    );
    confined(&s, json!({"verify": {"commands": [PYTEST]}}));
    s.sh("perl -pi -e s/EUR/USD/ money.py conftest.py");

    s.exits(3, "prove").has("test_codes");
}
