//! Whether the tests behind a check assert anything. Those that do not can fail only by a crash.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use regex::Regex;

use super::changed_file::ChangedFile;
use crate::definitions::{Kind, blocks_in};
use crate::patterns::compiled;
use crate::syntax::Source;

const WHOLE_FILE: Range<usize> = 0..usize::MAX;

/// True if no assertion is in the new tests that `mention` names, or else in the changed test
/// files that it names. `product` is searched for inline tests. In doubt, it is false.
pub fn assert_nothing(
    tests: &[Arc<ChangedFile>],
    product: &[Arc<ChangedFile>],
    mention: &str,
) -> bool {
    let inline = product
        .iter()
        .filter(|file| !file.changed_inline_tests().is_empty());
    let named: Vec<_> = tests
        .iter()
        .chain(inline)
        .map(|file| (file, named_in(file, mention)))
        .filter(|(_, tests)| !tests.is_empty())
        .collect();
    let whole = tests
        .iter()
        .filter(|file| mention.contains(&file.path) || has_own_name_in(&file.path, mention))
        .map(|file| (file, Vec::from([WHOLE_FILE])));

    let parts = match named.is_empty() {
        true => whole.collect(),
        false => named,
    };
    !parts.is_empty() && parts.into_iter().all(|(file, tests)| are_bare(file, tests))
}

/// A test that is a program goes by the name of its file, with or without `test`.
fn has_own_name_in(path: &str, mention: &str) -> bool {
    let name = pattern!(r"(?:^|/)(?:test_)?([^/.]+?)(?:_test)?\.c\w*$").captures(path);
    name.is_some_and(|name| {
        mention
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word.trim_start_matches("test_").trim_end_matches("_test") == &name[1])
    })
}

/// The lines of each new or changed test that is named, however its name was escaped.
fn named_in(file: &ChangedFile, mention: &str) -> Vec<Range<usize>> {
    let words = |text: &str| format!(" {} ", pattern!(r"\W+").replace_all(text, " ").trim());
    let mention = words(&mention.replace(&file.path, ""));
    let named = file
        .changed_blocks()
        .into_iter()
        .filter(|one| mention.contains(&words(one.name)));
    let named: Vec<_> = named.map(|one| one.lines).collect();

    // A suite that is named along with a test of its own stands for no other.
    let is_suite = |outer: &&Range<usize>| {
        named
            .iter()
            .any(|inner| outer.start < inner.start && inner.end <= outer.end)
    };
    named
        .iter()
        .filter(|lines| !is_suite(lines))
        .cloned()
        .collect()
}

/// Whether these tests assert nothing, and call no helper of their file that does.
fn are_bare(file: &ChangedFile, tests: Vec<Range<usize>>) -> bool {
    let Some(source) = Source::parse(&file.path, &file.after) else {
        return false;
    };
    let code = source.without_words();
    let part = |lines: Range<usize>| {
        let taken = code.split_inclusive('\n').take(lines.end).skip(lines.start);
        taken.collect::<String>()
    };

    let own: String = tests.into_iter().map(part).collect();
    let used: BTreeSet<_> = pattern!(r"\w+")
        .find_iter(&own)
        .map(|word| word.as_str())
        .collect();
    let helpers = blocks_in(&file.path, &file.after).into_iter();
    let helpers = helpers.filter(|one| one.kind != Kind::Suite && used.contains(one.name));
    let mut parts = helpers.map(|one| part(one.lines)).chain([own.clone()]);

    !parts.any(|code| asserts(&code, compiled(source.language.tests.assertions)))
}

fn asserts(code: &str, on_purpose: &Regex) -> bool {
    let never_fails = pattern!(
        r"(?mx) \bassert\w*(?:\.ok|!)?[\ (]+(?:[Tt]rue|1)\)?;?\ *$ | \bexpect\(true\)\.toBe\w*\((?:true)?\)
          | \b(?:def|fn|func|function|void)\ \w+ | ^\s*(?:import|from|use)\ .*
          | \bt\.(?:test|mock|after|before) | \bfmt\.Errorf | \.Error\(\)"
    );
    let helper = pattern!(r"(?i)\b_?(?:assert|expect|verify|check|ensure|should|must)\w*[(!]");

    let code = never_fails.replace_all(code, "");
    on_purpose.is_match(&code) || helper.is_match(&code)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_hollow(path: &str, before: &str, added: &str, check: &str) -> bool {
        let file = ChangedFile::new(path.into(), Some(before.into()), format!("{before}{added}"));
        assert_nothing(&[file.into()], &[], check)
    }

    #[test]
    fn a_test_that_only_runs_the_code_is_told_from_its_honest_twin() {
        for (path, form, hollow, honest) in [
            (
                "test_a.py",
                "def test_check_it():\n    'Must assert(1).'\n    x = f()  # check(x)\n    $\n",
                &["pass", "assert True"][..],
                &[
                    "assert x",
                    "self.assertEqual(x, 1)",
                    "sys.exit(x)",
                    "m.assert_called()",
                    "raise x",
                ][..],
            ),
            (
                "a.test.js",
                "const assert2 = require('a');\nit('should equal(1)', (t) => {\n  f();\n  $\n});\n",
                &["", "expect(true).toBe(true);"],
                &[
                    "expect(x).toBe(1);",
                    "assert.ok(x);",
                    "t.is(x, 1);",
                    "strictEqual(x, 1);",
                ],
            ),
            (
                "a_test.go",
                "package a\nfunc TestA(t *testing.T) {\n\tf()\n\t$\n}\n",
                &["t.Logf(\"x\")", "equal(x, fmt.Errorf(x.Error()))"],
                &["t.Fatal(x)", "sameAs(t, x)"],
            ),
            (
                "tests/a.rs",
                "#[test]\nfn works() {\n    f();\n    $\n}\n",
                &["assert!(true);"],
                &["assert_eq!(x, 1);", "x.unwrap();", "g()?;"],
            ),
            ("test.sh", "./run | $\n", &[], &["cmp - a"]),
            ("ATest.kt", "f\n$\n", &[], &["x"]),
        ] {
            for (line, expected) in [hollow, honest]
                .iter()
                .zip([true, false])
                .flat_map(|(lines, expected)| lines.iter().map(move |line| (line, expected)))
            {
                let code = form.replace('$', line);
                assert_eq!(is_hollow(path, "", &code, path), expected, "{code}");
            }
        }
    }

    #[test]
    fn only_the_named_tests_and_their_helpers_count() {
        let old = "def same(a):\n    assert a\n\ndef test_old():\n    assert f()\n\n";
        let hollow = |added, check| is_hollow("test_new.py", old, added, check);

        assert!(hollow("def test_new():\n    f()\n", "pytest -k test_new"));
        assert!(!hollow("def test_new():\n    f()\n", "pytest test_new.py"));
        assert!(!hollow(
            "def test_new():\n    same(f())\n",
            "pytest -k test_new"
        ));
        let two = "def test_a():\n    assert f()\ndef test_ab():\n    f()\n";
        assert!(hollow(two, "pytest -k test_ab") && !hollow(two, "pytest -k 'test_a or test_ab'"));
        let (suite, more) = (
            "class TestF:\n  def test_a(self):\n    assert f()\n",
            "  def test_b(self):\n    f()\n",
        );
        assert!(is_hollow(
            "test_f.py",
            suite,
            more,
            "pytest test_f.py::TestF::test_b"
        ));
        assert!(!is_hollow(
            "test_f.py",
            suite,
            more,
            "pytest test_f.py::TestF"
        ));
        let js =
            "const same = (a) => expect(a).toBe(1);\ndescribe('f', () => {\n  same(f());\n});\n";
        assert!(is_hollow(
            "a.test.js",
            js,
            "it('is new', () => f());\n",
            "jest -t 'is new'"
        ));
        assert!(!is_hollow(
            "a.test.js",
            js,
            "it('is new', () => same(f()));\n",
            "jest -t 'is new'"
        ));
        assert!(!is_hollow("test_new.py", "", "f()\n", "pytest"));
    }
}
