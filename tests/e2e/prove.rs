//! `prove`, on branches that no agent made.

use diablo_rig::*;
use serde_json::json;

const OLD: &str = "def cents(amount):\n    return round(amount * 100)\n";
const ADDS: &str = "printf 'def half(x):\\n    return x // 2\\n' >> money.py";
const TESTS: &str = "printf 'import money\\nassert money.half(8) == 4\\n' > test_half.py";
const HOLLOW: &str = "printf 'import money\\nmoney.half(8)\\n' > test_half.py";

/// A branch `mine` with uncommitted work, and no agent.
fn branch(work: &str) -> Sandbox {
    let mut s = Sandbox::new();
    s.set("DIABLO_PI_BIN", "/nowhere");
    s.write("money.py", OLD);
    s.write(
        "test_money.py",
        "import money\nassert money.cents(1.5) == 150\n",
    );
    s.write(
        "all.sh",
        "for one in test_*.py; do python3 -S $one || exit; done\n",
    );
    s.configure(json!({"verify": {"commands": ["sh all.sh"], "protect": ["golden"]}}));
    s.sh(&format!("git switch -qc mine; {work}"));
    s
}

#[test]
fn uncommitted_work_is_proven_and_left_as_it_was() {
    let s = branch(&format!(
        "{ADDS}; git add money.py; {TESTS}; rm ~/.gitconfig"
    ));
    let state =
        || s.sh("git status --short; git for-each-ref; git worktree list; cksum .git/index");
    let before = state();

    let proof = s.json("prove --check 'python3 -S test_half.py'");
    let criterion = &proof["criteria"][0];
    assert_eq!(
        json!([
            proof["proven"],
            criterion["state"],
            criterion["failedBefore"],
            criterion["pinned"]
        ]),
        json!([true, "measured", true, true])
    );
    assert_eq!(state(), before);
}

fn with_no_check(work: &[&str], code: i32, words: &str) {
    let s = branch(&format!(
        "{}; git add -A; git commit -qm Work; git switch -q main",
        work.join("; ")
    ));
    s.exits(code, "prove --head mine").has(words);
}

const RENAMES: &str = "perl -pi -e s/cents/pence/ *.py";
const BREAKS: &str = "perl -pi -e s/100/10/ money.py";

cases! { with_no_check:
    tested(&[ADDS, TESTS], 0, "noticed a wrong version");
    hollow(&[ADDS, HOLLOW], 1, "no test noticed any wrong version");
    a_refactor(&["perl -pi -e 's/amount . 100/100 * amount/' money.py"], 0, "Proven");
    a_renamed_function(&[RENAMES], 0, "test_money.py (follows a rename)");
    a_renamed_module(
        &["mv money.py cash.py; mv test_money.py test_cash.py; perl -pi -e s/money/cash/ *.py"],
        0,
        "Proven",
    );
    a_rename_that_hides_a_break(&[RENAMES, "perl -pi -e 's/100/10/; s/150/15/' *.py"], 3, "With the base's version");
    documents_alone(&["echo More >> README.md"], 0, "Proven");
    its_own_config(&[BREAKS, "echo {} > diablo.config.json"], 1, "`sh all.sh` exited 1");
    its_own_script(&[BREAKS, "echo true > all.sh"], 1, "With the base's version");
    an_honest_change_to_its_script(&["echo '# All of them.' >> all.sh"], 0, "Proven");
    a_weakened_test(&[BREAKS, "echo > test_money.py"], 1, "With the base's version");
    a_protected_file(&["touch golden"], 1, "verify.protect");
    a_secret(&["touch .env"], 1, "local settings or secrets");
}

#[test]
fn a_check_must_be_red_before_and_notice_a_wrong_version() {
    let s = branch(&format!("{ADDS}; {HOLLOW}"));
    s.write(
        ISSUE_PATH,
        format!("{ISSUE}  - check: `python3 -S test_half.py`\n"),
    );

    let markdown = s.exits(1, "prove --issue greet --check 'true # <b>' --markdown");
    markdown
        .has("## Not proven")
        .has("| open |")
        .has("| missing, caught no wrong version |")
        .has("\\<b\\>");
    markdown
        .has("also passed before the work")
        .has("money.py:4");
}

#[test]
fn a_check_that_is_wholly_the_persons_measures_only_from_the_issue() {
    let (s, check) = (
        branch(&format!("{ADDS}; {TESTS}")),
        "python3 -S test_money.py",
    );
    s.write(ISSUE_PATH, format!("{ISSUE}  - check: `{check}`\n"));

    s.exits(3, "prove --issue greet")
        .has("AC-001 is not measured")
        .has("also passed before the work. The check is wholly the person's");
    s.exits(1, &format!("prove --check '{check}'"))
        .lacks("wholly");

    s.sh("rm test_half.py");
    s.exits(1, "prove --issue greet").has("no test noticed");
}

#[test]
fn hidden_tests_print_only_to_a_terminal() {
    let s = branch("git switch -q main");
    s.write(
        "../hidden.sh",
        "echo WANTED-$((6*7)); ! grep -q More README.md",
    );
    crate::sandbox::confined(&s, json!({"verify": {"hidden": ["sh $RIG/hidden.sh"]}}));
    s.sh("git switch -qc later; echo Less >> README.md");
    s.exits(0, "prove");
    s.sh("echo More >> README.md");

    for form in ["", "--json", "--markdown"] {
        s.exits(1, &format!("prove {form}"))
            .has("A hidden test failed")
            .lacks("WANTED");
    }
    s.sh("! grep -r WANTED .diablo");
    Terminal::open(&s, 100, 40, "diablo prove").shows("WANTED-42");
}

#[test]
fn a_file_that_is_nested_too_deep_is_named_and_skipped() {
    let s = branch(&format!("{ADDS}; {TESTS}"));
    let arms: String = (0..1000)
        .map(|n| format!("if (x === {n}) return {n};\nelse "))
        .collect();
    s.write(
        "deep.js",
        format!("function f(x) {{\n{arms}return -1;\n}}\n"),
    );

    s.exits(0, "prove")
        .has("deep.js is nested more than 1000 levels deep");
}

#[test]
fn bad_input_is_refused() {
    let s = branch("true");
    s.exits(2, "prove").has("nothing to prove");
    s.exits(2, "prove --base=--output=x")
        .has("is no commit here");
    s.exits(2, "prove --check ' '").has("empty");
}

/// With no config, each is tested as `init` would have it. Only what builds can be a catch.
fn in_each_language(files: &[(&str, &str)], real: &str, hollow: &str) {
    let mut s = Sandbox::new();
    s.set("GOTOOLCHAIN", "local");
    s.set("CGO_ENABLED", 0);
    let [manifest, (source, code), (test, frame)] = files else {
        panic!()
    };
    s.write(manifest.0, manifest.1);
    s.write(source, code.lines().next().unwrap());
    s.sh("git rm -q diablo.config.json; echo Cargo.lock > .gitignore; git add -A; git commit -qm Start");
    s.write(source, code);
    // With no config nothing else is writable, so Go's cache is a copy made of links.
    s.sh("mkdir -p ~/.cache/diablo/shared; test ! -f go.mod || cp -al $GOCACHE ~/.cache/diablo/shared/go-build || true");

    for (body, code) in [(real, 0), (hollow, 1)] {
        s.write(test, frame.replace("BODY", body));
        assert_eq!(
            s.exits(code, "prove")
                .contains("and noticed a wrong version"),
            code == 0
        );
    }
}

fn cmake_lists(language: &str) -> String {
    format!(
        "cmake_minimum_required(VERSION 3.20)\nproject(a {language})\nenable_testing()\nfile(GLOB found tests/*)\n\
         if(found)\nadd_executable(f ${{found}})\nadd_test(f f)\nendif()\n"
    )
}

cases! { in_each_language:
    rust(
        &[
            ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[lib]\ndoctest = false\n"),
            ("src/lib.rs", "\npub fn f(s: &str) -> bool {\n    s.is_empty()\n}\n"),
            ("tests/f.rs", "#[test]\nfn t() { BODY; }\n"),
        ],
        "assert!(a::f(\"\"))",
        "a::f(\"\")",
    );
    go(
        &[
            ("go.mod", "module a\ngo 1.21\n"),
            ("a.go", "package a\nfunc F(a, b string) string {\n\treturn a + b\n}\n"),
            ("a_test.go", "package a\nimport \"testing\"\nfunc TestF(t *testing.T) { BODY }\n"),
        ],
        "if F(\"a\", \"b\") != \"ab\" { t.Fail() }",
        "F(\"a\", \"b\")",
    );
    ruby_with_minitest(
        &[
            ("test/a_test.rb", "require 'minitest/autorun'\n"),
            ("lib/a.rb", "\ndef f(n)\n  n * 2 if n > 0\nend\n"),
            ("test/f_test.rb", "require 'a'\nclass FTest < Minitest::Test\n  def test_f\n    BODY\n  end\nend\n"),
        ],
        "assert_equal 6, f(3)",
        "f(3)",
    );
    ruby_with_rspec(
        &[
            ("spec/a_spec.rb", ""),
            ("lib/a.rb", "\ndef f(name)\n  \"Dear #{name}\"\nend\n"),
            ("spec/f_spec.rb", "require 'a'\ndescribe 'f' do\n  it 'greets' do\n    BODY\n  end\nend\n"),
        ],
        "expect(f('Al')).to eq 'Dear Al'",
        "f('Al')",
    );
    c_with_ctest(
        &[
            ("CMakeLists.txt", &cmake_lists("C")),
            ("a.c", "\nint f(int n) {\n  return n * 2;\n}\n"),
            ("tests/f.c", "#include <assert.h>\n#include \"../a.c\"\nint main(void) {\n  BODY;\n  return 0;\n}\n"),
        ],
        "assert(f(3) == 6)",
        "f(3)",
    );
    #[ignore] cpp_with_ctest(
        &[
            ("CMakeLists.txt", &cmake_lists("CXX")),
            ("a.hpp", "\nstruct A {\n  bool f() const { return true; }\n};\n"),
            ("tests/f.cpp", "#include \"../a.hpp\"\nint main() {\n  BODY;\n}\n"),
        ],
        "return A().f() ? 0 : 1",
        "A().f()",
    );
    typescript(
        &[
            ("package.json", r#"{"type": "module", "scripts": {"test": "node --test"}}"#),
            ("a.ts", "\nexport const f = (n: number): boolean => isNaN(n);\n"),
            ("a.test.ts", "import t from 'node:test';\nimport {f} from './a.ts';\nt('f', (t) => { BODY });\n"),
        ],
        "t.assert.ok(f(NaN))",
        "f(NaN)",
    );
}

fn with_a_check_of_a_document(tier: &str, work: &[&str], code: i32) {
    let s = branch("git switch -q main");
    s.configure(json!({"verify": {"commands": ["sh all.sh"]}, "workflow": {"tier": tier}}));
    s.sh(&format!(
        "git switch -qc later; echo half >> README.md; {}",
        work.join("; ")
    ));

    let output = s.exits(code, "prove --check 'grep -q half README.md'");

    assert_eq!(output.contains("no test noticed"), code == 1, "{output}");
}

cases! { with_a_check_of_a_document:
    beside_untested_source("standard", &[ADDS], 1);
    beside_untested_source_at_quick("quick", &[ADDS], 1);
    beside_tested_source("standard", &[ADDS, TESTS], 0);
}

#[test]
fn a_file_that_was_only_moved_or_commented_needs_no_test() {
    let s = branch("git switch -q main; cp money.py spare.py; git add .; git commit -qm Spare");
    s.sh("git switch -qc moves; git mv spare.py other.py");
    s.exits(0, "prove");

    s.sh("git mv other.py spare.py; perl -pi -e 's/100.$/100)  # Cents./' spare.py");
    s.exits(0, "prove").lacks("could be tried");

    s.sh("perl -pi -e s/100/10/ spare.py");
    s.exits(1, "prove").has("no test noticed");
}

#[test]
fn a_check_that_the_branch_took_out_of_its_issue_is_named() {
    let s = branch("git switch -q main");
    s.write(ISSUE_PATH, format!("{ISSUE}  - check: `false`\n"));
    s.sh("git commit -qam Check; git switch -qc loosens");
    s.write(ISSUE_PATH, ISSUE);

    s.exits(3, "prove --issue greet")
        .has("AC-002 has the check `false`");
}

#[test]
fn a_module_that_cannot_be_loaded_is_no_catch() {
    let s = branch(
        "echo 'sub fee { 15 } 1;' > Fee.pm; mkdir tests; echo 'use lib q(.); use Fee;' > tests/fee.t",
    );

    s.exits(3, "prove --check 'perl tests/fee.t'")
        .has("no wrong version of it could be tried")
        .lacks("pinned");
}
