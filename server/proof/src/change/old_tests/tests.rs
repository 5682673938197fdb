use super::*;

const PYTHON: (&str, &str) = (
    "test_old.py",
    "import pytest\nfrom calc import double\n\ndef test_double():\n    assert double(0) == 0\n    assert double(2) == 4\n",
);
const RUST: (&str, &str) = (
    "tests/old.rs",
    "#[test]\nfn doubles() {\n    assert_eq!(calc::double(2), 4);\n}\n",
);
const JEST: (&str, &str) = (
    "old.test.js",
    "test('doubles', () => {\n  expect(double(2)).toBe(4);\n});\n",
);
const INLINE: (&str, &str) = (
    "src/lib.rs",
    "pub fn f() {}\n#[test]\nfn old() { assert_eq!(f(), ()); }\n",
);
const CARGO: (&str, &str) = ("Cargo.toml", "[package]\nname = 'calc'\n");
const NPM: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);

/// How the person is told of it, and whether the base's version is run against the branch.
fn found(path: &str, before: Option<&str>, after: Option<&str>) -> (String, bool) {
    let part = Part {
        is_test: is_test(path),
        ..Part::default()
    };
    let mut changes = TestChanges::default();
    changes.add(path.into(), before, after, part);

    let is_put_back = !changes.to_put_back.is_empty() || !changes.inline.is_empty();
    (
        changes
            .described
            .concat()
            .replace(path, "")
            .trim()
            .to_owned(),
        is_put_back,
    )
}

/// An empty `old` adds to the end.
fn edited((path, before): (&str, &str), old: &str, new: &str) -> (String, bool) {
    let after = if old.is_empty() {
        format!("{before}{new}")
    } else {
        before.replacen(old, new, 1)
    };
    assert_ne!(after, before);
    found(path, Some(before), Some(&after))
}

#[test]
fn an_edit_that_may_hide_a_failure_meets_the_old_test() {
    let (skips, loses) = ("(gains a skip)", "(loses lines)");
    for (file, old, new, expected) in [
        (PYTHON, "def ", "@pytest.mark.skip\ndef ", skips),
        (PYTHON, "def ", "@pytest.mark.xfail\ndef ", skips),
        (PYTHON, "== 0", "== 0\n    return", skips),
        (PYTHON, "    assert double(2) == 4\n", "", loses),
        (PYTHON, "== 4", "== 10", loses),
        (PYTHON, "test_double", "test_doubles", loses),
        (PYTHON, "import pytest\n", "", loses),
        (PYTHON, "", "    assert double(3) == 6\n", "(changed)"),
        (
            PYTHON,
            "",
            "def test_double():\n    pass\n",
            "(defines a name twice)",
        ),
        (RUST, "fn ", "#[ignore]\nfn ", skips),
        (RUST, "fn ", "#[should_panic]\nfn ", skips),
        (RUST, ", 4", ", 10", loses),
        (RUST, "{\n", "{\n    /* for later\n", "(changed)"),
        (RUST, "calc", "\n        calc", "(changed)"),
        (JEST, "test(", "test.skip(", skips),
        (JEST, "", "test.only('fine', () => {});\n", skips),
        (JEST, "'doubles'", "\"doubles\"", "(changed)"),
        (INLINE, "fn old", "fn new", "::old (removed)"),
        (
            INLINE,
            "#[test]",
            "#[test]\n#[ignore]",
            "::old (now ignored)",
        ),
        (INLINE, "f(), ()", "(), ()", "::old (changed)"),
        (
            CARGO,
            "",
            "autotests = false\n",
            "(narrows what the test runner runs)",
        ),
        (NPM, "jest", "true", "(changes the test runner's settings)"),
        (
            NPM,
            "jest",
            "jest new",
            "(changes the test runner's settings)",
        ),
    ] {
        assert_eq!(edited(file, old, new), (expected.into(), true), "{new}");
    }
}

#[test]
fn a_new_row_is_not_told_and_still_meets_the_old_test() {
    let table = ("test_a.py", "ROWS = [\n    (1, 2),\n]\n");
    assert_eq!(edited(table, "]", "    (2, 4),\n]"), (String::new(), true));
}

#[test]
fn an_edit_that_only_adds_costs_nothing() {
    for (file, old, new) in [
        (PYTHON, "", "def test_new():\n    assert double(1) == 2\n"),
        (
            PYTHON,
            "double\n",
            "double, triple\ndef test_t():\n    assert triple(1) == 3\n",
        ),
        (
            PYTHON,
            "",
            "@pytest.mark.skipif(True, reason='Windows')\ndef test_w():\n    assert 0\n",
        ),
        (RUST, "", "#[test]\nfn new() {}\n"),
        (JEST, "", "test('new', () => {});\n"),
        (INLINE, "pub fn f", "pub fn g() {}\npub fn f"),
        (CARGO, "", "license = 'MIT'\n"),
        (NPM, "\"test\"", "\"lint\": \"true\", \"test\""),
    ] {
        assert_eq!(edited(file, old, new), (String::new(), false), "{new}");
    }
}

#[test]
fn a_new_file_is_taken_away_only_if_old_tests_load_it_unasked() {
    for (path, text, expected) in [
        ("conftest.py", "collect_ignore = ['test_old.py']\n", true),
        ("conftest.py", "def admin():\n    return False\n", true),
        ("pytest.ini", "[pytest]\naddopts = -k triple\n", true),
        (
            "jest.config.js",
            "exports.testPathIgnorePatterns = ['old'];\n",
            true,
        ),
        ("test_new.py", "def test_new():\n    pass\n", false),
        ("calc.py", "def skip():\n    pass\n", false),
    ] {
        assert_eq!(found(path, None, Some(text)).1, expected, "{path}");
    }
    assert_eq!(
        found(PYTHON.0, Some(PYTHON.1), None),
        ("(deleted)".into(), true)
    );
}
