//! Compares single tests inside a file, and puts one back.

use std::collections::{BTreeMap, HashMap};

use super::TestChange;
use super::layout::without_layout;
use super::weakening::is_marked_skipped;
use crate::definitions::{Definition, Kind, blocks_in, in_file};
use crate::languages;
use crate::syntax::Source;

fn named<'a>(path: &str, code: &'a str, name: &str) -> Option<Definition<'a>> {
    blocks_in(path, code)
        .into_iter()
        .find(|one| one.name == name)
}

/// The test of this name with what a formatter changes taken out.
pub fn test_named(path: &str, code: &str, name: &str) -> Option<String> {
    Some(without_layout(&code[named(path, code, name)?.bytes]))
}

/// The code with the test of this name as `old` has it.
pub fn with_old_test(path: &str, code: &str, old: &str, name: &str) -> Option<String> {
    let (now, before) = (
        named(path, code, name)?.bytes,
        named(path, old, name)?.bytes,
    );
    Some([&code[..now.start], &old[before], &code[now.end..]].concat())
}

/// The code with the tests inside it as `old` has them.
pub fn with_old_inline_tests(path: &str, code: &str, old: &str) -> String {
    let at_top = |text: &str| {
        Source::parse(path, text)
            .map_or(Vec::new(), |source| source.outline().inline_tests_at_top())
    };

    let mut restored = code.to_owned();
    for span in at_top(code).into_iter().rev() {
        restored.replace_range(span, "");
    }
    // Those inside another module can only go back where they are now.
    for test in blocks_in(path, old)
        .iter()
        .filter(|one| one.kind == Kind::InlineTest)
    {
        let is_a_test_now =
            named(path, &restored, test.name).is_some_and(|now| now.kind == Kind::InlineTest);
        if let Some(with_it) =
            with_old_test(path, &restored, old, test.name).filter(|_| is_a_test_now)
        {
            restored = with_it;
        }
    }
    at_top(old)
        .into_iter()
        .fold(restored, |text, span| format!("{text}\n{}\n", &old[span]))
}

/// The tests inside a source file that were removed, ignored or changed, each with which.
pub fn inline_changes<'a>(
    path: &str,
    before: &'a str,
    after: &'a str,
) -> Vec<(&'a str, TestChange)> {
    if languages::of(path, before).is_none_or(|language| language.tests.inline.is_empty()) {
        return Vec::new();
    }
    let tests = |code: &'a str| -> BTreeMap<_, _> {
        let all = blocks_in(path, code)
            .into_iter()
            .filter(|one| one.kind == Kind::InlineTest);
        all.map(|one| (one.name, one)).collect()
    };
    let text = |code: &str, test: &Definition| {
        without_layout(&pattern!(r"\A(?:\s*//.*\n)*").replace(&code[test.bytes.clone()], ""))
    };
    let is_ignored =
        |code, test: &Definition| is_marked_skipped(path, code, test.named_on as u32 + 1);

    let now = tests(after);
    let changes = tests(before)
        .into_iter()
        .filter_map(|(name, old)| match now.get(name) {
            None => Some((name, TestChange::Removed)),
            Some(new) if text(after, new) == text(before, &old) => None,
            Some(new) if is_ignored(after, new) && !is_ignored(before, &old) => {
                Some((name, TestChange::NowIgnored))
            }
            Some(_) => Some((name, TestChange::Changed)),
        });
    changes.collect()
}

/// Whether the file is the old one with new tests, their helpers and their imports, and no more.
pub fn only_gained_tests(path: &str, before: &str, after: &str) -> bool {
    let known = blocks_in(path, before);
    let is_known = |name: &str| {
        known.iter().any(|one| one.name == name) || words(before).any(|word| word == name)
    };
    // A hook or a name that the old code knows can change what the old tests do.
    let is_hook =
        pattern!(r"(?i)autouse|set_?up|tear_?down|before|after|TestMain|\binit\b|pytest_");

    let lines: Vec<_> = after.split_inclusive('\n').collect();
    let mut kept = vec![true; lines.len()];
    // A new type runs nothing, and its methods hide none of the old code's.
    let (others, blocks): (Vec<_>, Vec<_>) = in_file(path, after)
        .into_iter()
        .partition(|one| one.kind == Kind::Other);
    let types: Vec<_> = others
        .iter()
        .filter(|one| !is_known(one.name) && !after[one.bytes.clone()].contains('='))
        .collect();
    let is_on_a_new_type = |one: &Definition| {
        words(lines[one.named_on])
            .take_while(|word| *word != one.name)
            .any(|word| types.iter().any(|new| new.name == word))
    };
    let added = blocks
        .iter()
        .filter(|one| !is_known(one.name) || is_on_a_new_type(one));
    for new in added.chain(types.iter().copied()) {
        let is_test = new.kind == Kind::Titled
            || (new.name.to_lowercase().starts_with("test") && new.name != "TestMain");
        if is_test
            || !lines[new.lines.start..=new.named_on]
                .iter()
                .any(|line| is_hook.is_match(line))
        {
            kept[new.lines.start..new.lines.end.min(lines.len())].fill(false);
        }
    }

    let rest: String = lines
        .iter()
        .zip(&kept)
        .filter(|(_, kept)| **kept)
        .map(|(line, _)| *line)
        .collect();
    let ((old_imports, old_code), (new_imports, new_code)) =
        (split_imports(before), split_imports(&rest));
    kept.contains(&false)
        && without_layout(&new_code) == without_layout(&old_code)
        && only_adds_names(&old_imports, &new_imports, &old_code)
}

/// An import may be added to, but must not give a name that the old tests use a new meaning.
fn only_adds_names(old_imports: &str, new_imports: &str, old_code: &str) -> bool {
    let mut gained: HashMap<&str, i32> = HashMap::new();
    words(old_imports).for_each(|word| *gained.entry(word).or_default() -= 1);
    words(new_imports).for_each(|word| *gained.entry(word).or_default() += 1);

    let rebinds = |word: &str| {
        let added = new_imports
            .lines()
            .filter(|line| !old_imports.contains(line));
        let mut bound = added.map(|line| {
            line.rsplit_once(" import ")
                .map_or(line, |(_, names)| names)
        });
        bound.any(|names| words(names).any(|name| name == word))
            && words(old_code).any(|used| used == word)
    };
    gained
        .iter()
        .all(|(word, gain)| *gain == 0 || (*gain > 0 && !rebinds(word)))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let keywords = [
        "import", "from", "use", "using", "const", "let", "var", "require", "as",
    ];
    pattern!(r"\w+|\*")
        .find_iter(text)
        .map(|word| word.as_str())
        .filter(move |word| !keywords.contains(word))
}

/// A file's imports, one to a line, and the rest of it.
fn split_imports(code: &str) -> (String, String) {
    let import = pattern!(
        r"(?mx)^(?: (?:import|from|use|using|require)\b [^\n({]* (?:\([^)]*\)|\{[^}]*\})? [^\n]*
          | (?:const|let|var)\ [^=]*=\ *require\([^\n]* )"
    );
    let imports = import
        .find_iter(code)
        .map(|found| found.as_str().replace('\n', " ") + "\n");
    (
        imports.collect(),
        import.replace_all(code, "").into_owned() + "\n",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "from calc import double\n\ndef test_a():\n    assert double(1) == 2\n";
    const JEST: &str = "describe('calc', () => {\n  it('adds up', () => {\n    a();\n  });\n});\n";
    const GO: &str =
        "package a\nimport (\n\t\"testing\"\n)\nfunc TestA(t *testing.T) {\n\ta()\n}\n";

    #[test]
    fn new_tests_with_their_imports_and_helpers_are_only_a_gain() {
        let table = "@pytest.mark.parametrize(\n    'x',\n    [1],\n)\ndef test_b(x):\n    b(x)\n";
        for (before, after) in [
            (PYTHON, format!("import pytest\n{PYTHON}\n{table}")),
            (
                PYTHON,
                PYTHON.replacen("double", "double, triple", 1) + "def test_b():\n    triple()\n",
            ),
            (
                JEST,
                JEST.replace("  it(", "  it('is new', () => {\n    b();\n  });\n\n  it("),
            ),
            (
                GO,
                GO.replace("(\n", "(\n\t\"fmt\"\n") + "\n// Why.\nfunc TestB(t *testing.T) {\n}\n",
            ),
            (
                GO,
                format!("{GO}\ntype fake struct{{}}\n\nfunc (f fake) a() {{\n}}\n"),
            ),
            (
                "#[test]\nfn a() {}\n",
                "#[test]\nfn a() {}\n\n#[test]\nfn b() {\n    b();\n}\n".into(),
            ),
        ] {
            let path = match before {
                PYTHON => "a.py",
                JEST => "a.js",
                GO => "a.go",
                _ => "a.rs",
            };
            assert!(only_gained_tests(path, before, &after), "{after}");
        }
    }

    #[test]
    fn whatever_reaches_an_old_test_is_more() {
        for after in [
            format!("{PYTHON}    assert double(2) == 4\n"),
            format!("{PYTHON}from fake import double\n"),
            format!("{PYTHON}def double(x):\n    return 2\n"),
            format!("{PYTHON}def test_a():\n    pass\n"),
            format!("{PYTHON}@pytest.fixture(autouse=True)\ndef fake():\n    patch()\n"),
            format!("{PYTHON}double = abs\n"),
            PYTHON.replace("calc", "fake"),
        ] {
            assert!(!only_gained_tests("a.py", PYTHON, &after), "{after}");
        }
    }

    #[test]
    fn inline_tests_are_named() {
        let before = "#[test]\nfn a() { x(); }\n#[test]\nfn b() { if y { z(); } }\n#[test]\nfn c() {}\n#[test]\nfn d() {}";
        let after = "#[ignore]\n#[test]\nfn a() { x(); }\n#[test]\nfn b() { if y {} }\n// Why.\n#[test]\nfn d() {\n}";
        let expected = [
            ("a", TestChange::NowIgnored),
            ("b", TestChange::Changed),
            ("c", TestChange::Removed),
        ];
        assert_eq!(inline_changes("a.rs", before, after), expected);
    }

    #[test]
    fn the_old_inline_tests_meet_the_new_code() {
        let file = |code: &str, test: &str| {
            format!("fn {code}() {{}}\n#[cfg(test)]\nmod tests {{ #[test] fn {test}() {{}} }}")
        };
        let restored = with_old_inline_tests("a.rs", &file("new", "b"), &file("old", "a"));
        assert_eq!(without_layout(&restored), without_layout(&file("new", "a")));
    }

    #[test]
    fn one_test_is_compared_and_put_back_by_itself() {
        let after = PYTHON.replace("== 2", "== 3") + "\ndef test_b():\n    b()\n";
        assert_ne!(
            test_named("a.py", &after, "test_a"),
            test_named("a.py", PYTHON, "test_a")
        );

        let restored = with_old_test("a.py", &after, PYTHON, "test_a").unwrap();
        assert_eq!(
            test_named("a.py", &restored, "test_a"),
            test_named("a.py", PYTHON, "test_a")
        );
        assert!(restored.contains("def test_b"));
    }
}
