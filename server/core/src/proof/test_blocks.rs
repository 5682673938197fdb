//! Compares single tests inside a file, and puts one back.

use std::collections::HashMap;

use super::test_files::without_layout;
use crate::definitions::{block, defined_name, names_in};

/// The test of this name with what a formatter changes taken out.
pub fn test_named(code: &str, name: &str) -> Option<String> {
    let lines: Vec<_> = code.lines().collect();
    let start = lines
        .iter()
        .position(|line| defined_name(line) == Some(name))?;
    Some(without_layout(&lines[block(&lines, start)].join("\n")))
}

/// The code with the test of this name as `old` has it.
pub fn with_old_test(code: &str, old: &str, name: &str) -> Option<String> {
    let (mut lines, old): (Vec<_>, Vec<_>) = (code.lines().collect(), old.lines().collect());
    let find = |lines: &[&str]| {
        lines
            .iter()
            .position(|line| defined_name(line) == Some(name))
            .map(|at| block(lines, at))
    };

    let (now, before) = (find(&lines)?, find(&old)?);
    lines.splice(now, old[before].iter().copied());
    Some(lines.join("\n") + "\n")
}

/// Whether the file is the old one with new tests, their helpers and their imports, and no more.
pub fn only_gained_tests(before: &str, after: &str) -> bool {
    let (old_imports, old_code) = split_imports(before);
    let (new_imports, new_code) = split_imports(after);

    // An import may be added to, but must not give a name that the old tests use a new meaning.
    let mut balance: HashMap<&str, i32> = HashMap::new();
    words(&old_imports).for_each(|word| *balance.entry(word).or_default() -= 1);
    words(&new_imports).for_each(|word| *balance.entry(word).or_default() += 1);
    let rebinds = |word: &str| {
        let bound = new_imports
            .lines()
            .filter(|line| !old_imports.contains(line));
        let mut bound = bound.map(|line| {
            line.rsplit_once(" import ")
                .map_or(line, |(_, names)| names)
        });
        bound.any(|names| words(names).any(|name| name == word))
            && words(&old_code).any(|used| used == word)
    };
    if balance
        .iter()
        .any(|(word, gain)| *gain < 0 || (*gain > 0 && rebinds(word)))
    {
        return false;
    }

    // A hook or a name that the old code knows can change what the old tests do.
    let is_hook =
        pattern!(r"(?i)autouse|set_?up|tear_?down|before|after|TestMain|\binit\b|pytest_");
    let lines: Vec<_> = new_code.lines().collect();
    let mut kept = vec![true; lines.len()];
    for (start, line) in lines.iter().enumerate() {
        let Some(name) = defined_name(line).filter(|name| kept[start] && !has_word(before, name))
        else {
            continue;
        };
        let span = block(&lines, start);
        let is_test =
            name.to_lowercase().starts_with("test") && name != "TestMain" || name.contains(' ');
        if is_test
            || !lines[span.start..=start]
                .iter()
                .any(|line| is_hook.is_match(line))
        {
            kept[span].fill(false);
        }
    }

    let rest: Vec<_> = lines
        .iter()
        .zip(kept)
        .filter(|(_, kept)| *kept)
        .map(|(line, _)| *line)
        .collect();
    rest.len() < lines.len()
        && without_layout(&(rest.join("\n") + "\n")) == without_layout(&old_code)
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

fn has_word(text: &str, name: &str) -> bool {
    if name.contains(' ') {
        names_in(text).any(|known| known == name)
    } else {
        words(text).any(|word| word == name)
    }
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
                "#[test]\nfn a() {}\n",
                "#[test]\nfn a() {}\n\n#[test]\nfn b() {\n    b();\n}\n".into(),
            ),
        ] {
            assert!(only_gained_tests(before, &after), "{after}");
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
            assert!(!only_gained_tests(PYTHON, &after), "{after}");
        }
    }

    #[test]
    fn one_test_is_compared_and_put_back_by_itself() {
        let after = PYTHON.replace("== 2", "== 3") + "\ndef test_b():\n    b()\n";
        assert_ne!(test_named(&after, "test_a"), test_named(PYTHON, "test_a"));

        let restored = with_old_test(&after, PYTHON, "test_a").unwrap();
        assert_eq!(
            test_named(&restored, "test_a"),
            test_named(PYTHON, "test_a")
        );
        assert!(restored.contains("def test_b"));
    }
}
