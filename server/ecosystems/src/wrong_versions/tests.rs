use std::sync::Arc;

use super::*;

fn file(path: &str, before: Option<&str>, after: &str) -> Arc<ChangedFile> {
    ChangedFile::new(path.into(), before.map(Into::into), after.into()).into()
}

/// Each line's replacements, in order of line.
fn versions(file: Arc<ChangedFile>) -> Vec<String> {
    let mut lines = lines_of(&file, "").unwrap();
    lines.sort_by_key(|line| line.versions[0].shown.line);

    let each = lines.iter().map(|line| {
        let sound = line
            .versions
            .iter()
            .inspect(|one| assert!(one.parses(&line.file), "{one:?}"));
        sound
            .map(|one| one.shown.replacement.as_str())
            .collect::<Vec<_>>()
            .join(" ¦ ")
    });
    each.collect()
}

fn all_lines(files: &[Arc<ChangedFile>], mentions: &str) -> Vec<Line> {
    let each = files
        .iter()
        .flat_map(|file| lines_of(file, mentions).unwrap());
    let mut lines: Vec<_> = each.collect();
    in_order(&mut lines, mentions);
    lines
}

#[track_caller]
pub(crate) fn check(path: &str, code: &str, expected: &[&str]) {
    assert_eq!(versions(file(path, None, code)), expected);
}

#[test]
fn imports_and_decorators_may_change_functions_and_inline_tests_do_not() {
    let (python, rust) = ("def f():\n    return g()\n", "fn f() {}\n");
    for (path, before, after, expected) in [
        ("a.py", python, format!("@cache\n{python}"), true),
        ("a.py", python, format!("from b import g\n{python}"), true),
        ("a.py", "", "from b import g\n".into(), false),
        (
            "a.rs",
            rust,
            format!("{rust}\n#[cfg(test)]\nmod tests {{\n#[test]\nfn t() {{}}\n}}\n"),
            false,
        ),
        (
            "a.rs",
            rust,
            format!("use b::g;\n{rust}#[test]\nfn t() {{}}\n"),
            true,
        ),
    ] {
        let found = file(path, Some(before), &after).may_change_functions();
        assert_eq!(found, expected, "{after}");
    }
}

#[test]
fn python() {
    let code = "import os\n\
                def f(total, name):\n    \
                    \"\"\"Says 1.\"\"\"\n    \
                    log.info('at %d', 2)  # 3\n    \
                    if name is None:\n        \
                        raise ValueError('no name')\n    \
                    rate = os.environ['RATE']\n    \
                    if total >= 100:\n        \
                        return total // 10\n    \
                    return f'{name} pays'\n";
    check(
        "a.py",
        code,
        &[
            "if False:",
            "pass ¦ raise ValueError('XX XX')",
            "if not (total >= 100): ¦ if total < 100: ¦ if total >= 101: ¦ if total > 100:",
            "return (total // 10) + 1 ¦ return total * 10 ¦ return total // 11",
            "return \"\" ¦ return f'{name} XX'",
        ],
    );
}

#[test]
fn rust() {
    let code = "use a::b;\n\
                fn f(x: u8) -> Option<u8> {\n\
                    debug!(\"{}\", 1);\n\
                    save(x);\n\
                    if x == y {\n\
                        Some(x)\n\
                    } else {\n\
                        None\n\
                    }\n\
                }\n\
                #[cfg(test)]\n\
                mod tests { fn t() { assert!(f(1) == 2); } }\n";
    check("a.rs", code, &["", "if !(x == y) { ¦ if x != y {", "None"]);

    let code = "fn f(s: &str) -> Name {\n    g(s)\n}\nfn new() -> Self {\n    Self::default()\n}\n";
    check("a.rs", code, &["Default::default()"]);
}

#[test]
fn javascript_and_typescript() {
    let code = "const a = require('a');\nexports.f = (x) => x * 2;\nconsole.log('x');\n";
    check(
        "a.js",
        code,
        &[
            "exports.f = (x) => (x * 2) + 1; ¦ exports.f = (x) => x + 2; ¦ exports.f = (x) => x * 3;",
        ],
    );

    let code = "type A = 'a' | 1;\nfunction f(a: A): boolean {\n  return g(a);\n}\n";
    check("a.ts", code, &["return !(g(a));"]);
}

#[test]
fn a_constant_gets_its_old_line_back_and_an_import_does_not() {
    let code = |cap: &str| {
        format!("const {{ {cap} }} = require('./caps')\n\nconst caps = [\n  ['d', {cap}],\n]\n")
    };
    assert_eq!(
        versions(file("a.js", Some(&code("SHORT")), &code("LONG"))),
        ["['XX', LONG], ¦ ['d', SHORT],"]
    );
}

#[test]
fn go() {
    let code = "package a\nimport \"b\"\nfunc f(s string) (int, error) {\n\
                n, err := b.P(s)\nif err != nil {\nreturn n, err\n}\nn++\nreturn n, nil\n}\n";
    check(
        "a.go",
        code,
        &[
            "if false && (err != nil) {",
            "return (n) + 1, err ¦ return n, func(error) error { return nil }(err)",
            "",
            "return (n) + 1, nil",
        ],
    );
    check(
        "a.go",
        "package a\nfunc f(n int) Id {\nreturn made(n)\n}\n",
        &["return func(Id) Id { return *new(Id) }(made(n))"],
    );
}

#[test]
fn java() {
    let code = "class A {\n@Size(3)\nString f(int n) {\nthis.n = n;\nreturn \"a\" + n;\n}\n}\n";
    check(
        "A.java",
        code,
        &[";", "return \"\"; ¦ return \"a\"; ¦ return \"XX\" + n;"],
    );
}

#[test]
fn shell() {
    let code = "#!/bin/sh\nset -e\n. ./lib\necho oops >&2\nif [ $a -lt $b ]; then\nls | sort\nfi\n";
    check(
        "run",
        code,
        &[
            "if ! [ $a -lt $b ]; then ¦ if [ $a -ge $b ]; then ¦ if [ $a -le $b ]; then",
            ": | sort ¦ ls | cat",
        ],
    );
}

#[test]
fn only_changed_lines_are_made_wrong() {
    let before = "def f():\n    g()\n";
    let after = format!("{before}    h()\n").replace('\n', "\r\n");
    let files = [file("a.py", Some(before), &after)];

    let lines = all_lines(&files, "");
    assert_eq!(lines.len(), 1);
    assert_eq!(
        lines[0].versions[0].shown.to_string(),
        "a.py:3: `h()` changed to `pass`"
    );
    assert_eq!(
        lines[0].versions[0].text(&files[0]).unwrap(),
        after.replace("h()", "pass")
    );
}

#[test]
fn a_hunk_in_a_function_is_undone_last_unless_it_defines_or_explains() {
    let before = "import a\ndef f(x):\n    y = g(x)\n    z = 0\n    # Old.\n    k = 0\n    del x\n    h(y)\n    return\n";
    let undone = |old, new| versions(file("a.py", Some(before), &before.replace(old, new)));

    assert_eq!(undone("g(x)", "g(x, x)"), ["y = g(x)"]);
    assert_eq!(undone("z = 0", "z = 5"), ["z = 6 ¦ z = 0"]);
    assert_eq!(undone("    h(y)\n", ""), ["h(y)"]);
    for (old, new) in [
        ("import a", "import b"),
        ("f(x)", "f(x, w)"),
        ("Old", "New"),
        ("    # Old.\n", ""),
    ] {
        assert_eq!(undone(old, new), [""; 0], "{new}");
    }
}

#[test]
fn another_file_has_a_hunk_undone_or_is_removed() {
    let edited = file("a.toml", Some("a\nb\nc\nd\n"), "A\nb\nd\ne\n");
    let files = [edited, file("b.toml", None, "x"), file("a.lock", None, "x")];

    let lines = all_lines(&files, "");
    let texts: Vec<_> = lines
        .iter()
        .map(|line| line.versions[0].text(&line.file))
        .collect();
    let texts: Vec<_> = texts.iter().map(Option::as_deref).collect();
    assert_eq!(
        texts,
        [
            Some("a\nb\nd\ne\n"),
            Some("A\nb\nc\nd\ne\n"),
            Some("A\nb\nd\n"),
            None
        ]
    );
}

#[test]
fn what_the_tests_name_comes_first_and_prose_last() {
    let code = "def f():\n    return 1\ndef g():\n    return 2\n";
    let files = [file("README.md", None, "x"), file("a.py", None, code)];
    let order = |mentions| -> Vec<_> {
        let lines = all_lines(&files, mentions);
        lines
            .iter()
            .map(|line| line.versions[0].shown.line)
            .collect()
    };

    assert_eq!(order("assert g() == 2"), [4, 2, 1]);
    assert_eq!(order("grep x README.md"), [1, 2, 4]);
}

#[test]
fn literals_that_source_and_tests_share_are_found() {
    let source = file(
        "a.py",
        None,
        "def f(x):\n    return 25 if x == 251 else 1 + 77\n",
    );
    let test = file(
        "test_a.py",
        None,
        "def test_f():\n    assert f(251) == 25 + 1\n",
    );
    assert_eq!(
        shared_literals(&[source], &[test]),
        [
            ("25".into(), "a.py:2".into()),
            ("251".into(), "a.py:2".into())
        ]
    );

    let code = "fn f() -> u8 { 42 + 17 }\n#[test]\nfn t() { assert_eq!(f(), 42); }\n";
    assert_eq!(
        shared_literals(&[file("a.rs", None, code)], &[]),
        [("42".into(), "a.rs:1".into())]
    );
}

#[test]
fn comments_and_layout_are_told_from_code() {
    let python = "def f(x):\n    if x:\n        g('a b')\n    h()\n";
    let shell = "cat <<END\nto $USER\nEND\n";
    for (path, before, after, is_same) in [
        ("a.py", python, python.replace("h()", "h( )  # Why."), true),
        (
            "a.py",
            python,
            python.replace("    if", "    'Does it.'\n    if"),
            true,
        ),
        ("a.py", python, python.replace("    h", "        h"), false),
        ("a.py", python, python.replace("a b", "a  b"), false),
        (
            "a.rs",
            "fn f() { g(1) }",
            "/// Why.\nfn f() {\n    g(1)\n}\n".into(),
            true,
        ),
        (
            "a.rs",
            "fn f() { g(1) }",
            "fn f() { /* g(1) */ }".into(),
            false,
        ),
        ("a.js", "f(`a ${b}`);", "f(`c ${b}`);".into(), false),
        ("a.sh", shell, shell.replace("to", "from"), false),
        ("a.sh", "#!/bin/bash\nf\n", "#!/bin/sh\nf\n".into(), false),
        (
            "a.go",
            "package a\n",
            "//go:build ignore\npackage a\n".into(),
            false,
        ),
        ("a.js", "'use server';", "'use client';".into(), false),
        ("a.py", "g()\n", "g()\nf'{h()}'\n".into(), false),
        ("a.cs", "int a;", "int a; // Why.".into(), false),
    ] {
        let file = file(path, Some(before), &after);
        assert_eq!(file.is_same_code(), is_same, "{}", file.after);
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let chain = |arms: usize| {
        let arms: String = (0..arms)
            .map(|n| format!("if (x === {n}) {{ g(); }} else "))
            .collect();
        lines_of(
            &file(
                "a.js",
                None,
                &format!(
                    "function f(x) {{\n{}{{}}\n}}",
                    arms.replace("else ", "else\n")
                ),
            ),
            "",
        )
    };
    assert_eq!(chain(200).unwrap().len(), 200);
    assert_eq!(chain(MOST_DEPTH).unwrap_err(), TooDeep);
}
