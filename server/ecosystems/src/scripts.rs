//! Finds the scripts that a shell command executes, as opposed to the files that it only reads.

use std::collections::BTreeSet;

use crate::shell::simple_commands;

const MAX_CALLS: usize = 400;

/// Something that a command runs, and that may run more in turn.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Call {
    File(String),
    /// A Makefile or justfile, and the targets asked of it.
    Recipes(String, Vec<String>),
    PackageScript(String),
}

/// Gives a file's text.
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Follows shell scripts, recipes and package scripts.
pub fn executed_by(commands: &[String], read: Read) -> BTreeSet<String> {
    follow(commands, read).0
}

/// The command, and the shell commands of all that it executes.
pub fn spelled_out(command: &str, read: Read) -> String {
    follow(&[command.into()], read).1
}

fn follow(commands: &[String], read: Read) -> (BTreeSet<String>, String) {
    let (mut files, mut followed, mut whole) = (BTreeSet::new(), BTreeSet::new(), String::new());
    let mut calls = |script: &str, folder: &str, home: &str| {
        whole.extend([script, "\n"]);
        calls(script, folder, home)
    };
    let mut waiting: Vec<_> = commands
        .iter()
        .flat_map(|command| calls(command, "", ""))
        .collect();

    while let Some(call) = waiting.pop().filter(|_| followed.len() < MAX_CALLS) {
        if !followed.insert(call.clone()) {
            continue;
        }

        match call {
            Call::File(path) => {
                let Some(text) = read(&path) else { continue };
                if path.ends_with(".sh") || pattern!(r"\A#!.*sh\b").is_match(&text) {
                    waiting.extend(calls(&text, "", &join(&path, "..")));
                }
                files.insert(path);
            }
            Call::Recipes(path, targets) => {
                let Some(text) = read(&path) else { continue };
                let folder = join(&path, "..");
                waiting.extend(calls(&recipes(&text, targets), &folder, &folder));
                files.insert(path);
            }
            Call::PackageScript(name) => {
                let manifest: Option<serde_json::Value> =
                    read("package.json").and_then(|text| serde_json::from_str(&text).ok());
                waiting.extend(calls(
                    manifest.unwrap_or_default()["scripts"][&name]
                        .as_str()
                        .unwrap_or_default(),
                    "",
                    "",
                ));
            }
        }
    }

    (files, whole)
}

/// The file that a command runs, if running it with no arguments is all that the command does.
pub fn whole_script(command: &str) -> Option<String> {
    let [words] = &simple_commands(command)[..] else {
        return None;
    };
    let last = join("", words.last()?);

    let is_it = |call: &Call| *call == Call::File(last.clone());
    (calls(command, "", "").iter().any(is_it) && !command.contains(['<', '$'])).then_some(last)
}

/// The commands of these targets, or of the first, and of all that they depend on.
fn recipes(text: &str, mut targets: Vec<String>) -> String {
    let rule = pattern!(r"(?m)^([^\s:=#.][^:=\n]*):([^=\n][^\n]*)?\n((?:[ \t].*\n?|\r?\n)*)");
    let rules: Vec<_> = rule.captures_iter(text).collect();

    if targets.is_empty() {
        targets.extend(
            rules
                .first()
                .and_then(|first| first[1].split_whitespace().next())
                .map(str::to_owned),
        );
    }

    let (mut commands, mut seen) = (String::new(), BTreeSet::new());
    while let Some(target) = targets.pop() {
        if seen.insert(target.clone()) {
            for rule in rules
                .iter()
                .filter(|rule| rule[1].split_whitespace().any(|name| name == target))
            {
                targets.extend(
                    rule.get(2)
                        .map_or("", |needs| needs.as_str())
                        .split_whitespace()
                        .map(str::to_owned),
                );
                // Before a recipe's line, these marks are for make and not for the shell.
                commands += &pattern!(r"(?m)^\s*[@+-]+")
                    .replace_all(&rule[3], "")
                    .replace("$(MAKE)", "make");
            }
        }
    }

    commands
}

/// The script starts in `folder`, and its own file is in `home`.
fn calls(script: &str, folder: &str, home: &str) -> Vec<Call> {
    let wrapper = pattern!(
        r"^(?:[A-Za-z_0-9]+=.*|-.*|[0-9]+[smh]?|exec|env|time|timeout|nice|command|uv|poetry|pipenv|bundle|run|npx)$"
    );
    let interpreter = pattern!(
        r"^(?:.*/)?(?:(?:ba|z|da|k)?sh|source|\.|python[0-9.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|lua)$"
    );

    let script = without_programs_under_test(script);
    let script =
        pattern!(r"\$\(dirname [^()]*\)|\$\{0%/\*\}").replace_all(&script, "$$HOME_OF_SCRIPT");
    let script = pattern!(r"\$\([^()]*\)/|\$\{[^{}]*\}/").replace_all(&script, "$$SOME_FOLDER/");

    let (mut calls, mut folder) = (Vec::new(), folder.to_owned());
    for words in simple_commands(&script) {
        let mut words = words
            .iter()
            .map(String::as_str)
            .skip_while(|word| wrapper.is_match(word));
        let Some(program) = words.next() else {
            continue;
        };

        let arguments: Vec<_> = words.collect();
        let value_of = |flag: &str| {
            arguments
                .iter()
                .copied()
                .skip_while(|word| *word != flag)
                .nth(1)
        };

        // A variable before a path usually holds the script's own folder, or the repository's root.
        let files = |path: &str| match path.strip_prefix('$').and_then(|path| path.split_once('/'))
        {
            Some((_, rest)) => vec![Call::File(join(home, rest)), Call::File(join("", rest))],
            None => vec![Call::File(join(&folder, path))],
        };

        let operands = operands(&arguments);
        match (program, operands.first().copied()) {
            ("cd", Some(path)) => {
                folder = path
                    .strip_prefix("$HOME_OF_SCRIPT")
                    .map_or_else(|| join(&folder, path), |rest| join(home, rest));
            }
            ("make" | "just", _) => {
                let usual = if program == "make" {
                    vec!["Makefile", "makefile", "GNUmakefile"]
                } else {
                    vec!["justfile", "Justfile"]
                };
                let place = join(&folder, value_of("-C").unwrap_or_default());
                let targets: Vec<_> = operands
                    .iter()
                    .filter(|word| !word.contains('='))
                    .map(|word| word.to_string())
                    .collect();
                let names = value_of("-f").map_or(usual, |name| vec![name]);
                calls.extend(
                    names
                        .into_iter()
                        .map(|name| Call::Recipes(join(&place, name), targets.clone())),
                );
            }
            ("npm" | "pnpm" | "yarn", Some(name)) => {
                calls.push(Call::PackageScript(name.to_owned()))
            }
            (_, Some(inline)) if program.ends_with("sh") && arguments.contains(&"-c") => {
                calls.extend(self::calls(inline, &folder, home))
            }
            // With these flags the operand is a module or a test file,
            // which has a guard of its own.
            _ if arguments
                .iter()
                .any(|word| matches!(*word, "-m" | "--test"))
                && interpreter.is_match(program) => {}
            (_, Some(path)) if interpreter.is_match(program) => calls.extend(files(path)),
            _ if program.contains('/') => calls.extend(files(program)),
            _ => {}
        }
    }

    calls
}

/// A program whose output is compared is being judged, unless its name says that it judges.
fn without_programs_under_test(script: &str) -> std::borrow::Cow<'_, str> {
    let compared = pattern!(
        r#"(?x) [\w./-]+\.(?:sh|py|m?js|rb|pl)\b [^|;&\n]* \|\s*(?:grep|diff|cmp)\b
          | \$\((?:[\w./-]+\ )?[\w./-]+\.(?:sh|py|m?js|rb|pl)\b [^()\n]* \)"?\ +!?==?\x20"#
    );
    let (file, judge) = (
        pattern!(r"[\w./-]+\.(?:sh|py|m?js|rb|pl)\b"),
        pattern!(
            r"(?i)test|spec|check|verify|valid|lint|prove|grade|judge|suite|(?:^|[/_-])(?:ci|all|run)[/._-]"
        ),
    );
    compared.replace_all(script, |call: &regex::Captures| match file.find(&call[0]) {
        Some(path) if !judge.is_match(path.as_str()) => file.replace(&call[0], "-").into_owned(),
        _ => call[0].to_owned(),
    })
}

/// The arguments that are neither flags nor their values.
fn operands<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let takes_value = pattern!(r"^(?:-[a-z]*o|-[CfWXr]|--(?:require|import|loader))$");
    let pairs = [""]
        .into_iter()
        .chain(arguments.iter().copied())
        .zip(arguments.iter().copied());
    let kept = pairs.filter(|(before, word)| {
        !takes_value.is_match(before) && !word.starts_with('-') && *word != "run"
    });
    kept.map(|(_, word)| word).collect()
}

/// Resolves `.` and `..` in the text alone. A `..` that leaves the root stays.
fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder
        .split('/')
        .chain(path.split('/'))
        .filter(|part| !matches!(*part, "" | "."))
    {
        if part != ".." || parts.pop().is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: [(&str, &str); 8] = [
        (
            "ci/all",
            "#!/bin/sh\nbash ci/inner.sh\ngrep -q x src/app.py\n",
        ),
        (
            "ci/near.sh",
            "\"$(dirname \"$0\")/inner.sh\" && node \"${ROOT}/ci/run.js\"",
        ),
        ("ci/inner.sh", "true"),
        ("ci/run.js", ""),
        ("ci/Makefile", "all:\n\t./inner.sh"),
        ("src/app.py", ""),
        ("package.json", r#"{"scripts": {"test": "node ci/run.js"}}"#),
        (
            "Makefile",
            "X := 1\nserve:\n\tpython src/app.py\n\ntest: unit\n\nunit:\n\t@sh ci/inner.sh\n",
        ),
    ];

    #[track_caller]
    fn check(command: &str, expected: &[&str]) {
        let read = |path: &str| {
            FILES
                .iter()
                .find(|file| file.0 == path)
                .map(|file| file.1.into())
        };
        assert_eq!(
            Vec::from_iter(executed_by(&[command.into()], &read)),
            expected,
            "{command}"
        );
    }

    #[test]
    fn a_script_with_arguments_is_the_product_and_not_the_check() {
        assert_eq!(
            whole_script("CI=1 sh -e ./prove.sh").as_deref(),
            Some("prove.sh")
        );
        for command in [
            "sh slug.sh 'A b'",
            "./run | grep x",
            "sh run.sh < input",
            "cat a",
        ] {
            assert_eq!(whole_script(command), None, "{command}");
        }
    }

    #[test]
    fn a_program_whose_output_is_compared_is_no_judge() {
        check("python3 src/app.py 2 | grep -q hello", &[]);
        check(r#"test "$(python3 src/app.py)" = hello"#, &[]);
        check("python3 src/app.py | tee log", &["src/app.py"]);
        check("sh ci/inner.sh | grep -q '0 failed'", &["ci/inner.sh"]);
    }

    #[test]
    fn what_a_command_executes_is_found_and_what_it_reads_is_not() {
        check("CI=1 ./ci/all --fast", &["ci/all", "ci/inner.sh"]);
        check("cd ci && sh -e inner.sh", &["ci/inner.sh"]);
        check("bash -c 'ci/inner.sh now'", &["ci/inner.sh"]);
        check(
            "bash -eo pipefail ci/near.sh",
            &["ci/inner.sh", "ci/near.sh", "ci/run.js"],
        );
        check("npm run test", &["ci/run.js"]);
        check("echo 'done; ./ci/all' # && ci/inner.sh", &[]);
        check(
            "if ! sh ci/inner.sh >log 2>&1; then exit 1; fi",
            &["ci/inner.sh"],
        );
        check("make test", &["Makefile", "ci/inner.sh"]);
        check("make -C ci", &["ci/Makefile", "ci/inner.sh"]);
        check(
            "ruff check src/app.py; test -f ci/all; python -m pytest src/app.py",
            &[],
        );
    }
}
