//! The files that judge a Worker, and that it therefore may not change.

use std::collections::BTreeSet;

use crate::config::{Config, FILE_NAME};

const MAX_SCRIPTS: usize = 200;

/// Whether a glob matches the path or a folder above it.
pub(crate) fn glob_covers(pattern: &str, path: &str) -> bool {
    let pattern = pattern.trim_end_matches('/');
    let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
    // As in .gitignore, a name with no folder matches at any depth.
    let anywhere = !pattern.contains('/') && path.split('/').any(|name| glob_matches(pattern, name));
    anywhere || folders.any(|folder| glob_matches(pattern.trim_start_matches("./"), folder))
}

pub(crate) fn glob_matches(pattern: &str, path: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(path, options))
}

pub(crate) struct Protected {
    globs: Vec<String>,
    files: BTreeSet<String>,
    issue: [String; 2],
}

impl Protected {
    /// `on_base` gives the text of a file on the base commit.
    pub fn new(config: &Config, issue: &str, on_base: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut files = BTreeSet::from([FILE_NAME.to_owned()]);
        let mut commands = config.verify.commands.clone();
        let mut followed = BTreeSet::new();
        while let Some(command) = commands.pop().filter(|_| followed.len() < MAX_SCRIPTS) {
            for call in calls(&command).into_iter().filter(|call| followed.insert(call.clone())) {
                match call {
                    Call::File(path) => {
                        let Some(text) = on_base(&path) else { continue };
                        let is_shell = pattern!(r"\A#!.*sh\b").is_match(&text)
                            || pattern!(r"(?i)\.sh$|makefile$|justfile$").is_match(&path);
                        commands.extend(is_shell.then_some(text));
                        files.insert(path);
                    }
                    Call::PackageScript(name) => {
                        let manifest = on_base("package.json")
                            .and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
                        commands.extend(manifest.and_then(|json| Some(json["scripts"][&name].as_str()?.to_owned())));
                    }
                }
            }
        }
        Self {
            globs: config.verify.protect.clone(),
            files,
            issue: [format!(".scratch/{issue}/"), format!(".scratch/{issue}.md")],
        }
    }

    pub fn covers(&self, path: &str) -> bool {
        self.files.contains(path)
            || self.issue.iter().any(|issue| path.starts_with(issue))
            || self.globs.iter().any(|pattern| glob_covers(pattern, path))
    }

    /// Whether an entry under Target Files reaches a protected file.
    pub fn is_reached_by(&self, listed: &str) -> bool {
        self.covers(listed) || self.files.iter().any(|file| glob_matches(listed, file))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Call {
    File(String),
    PackageScript(String),
}

/// What a shell text executes, as opposed to what it only reads.
fn calls(script: &str) -> Vec<Call> {
    let wrapper = pattern!(
        r"^(?:[A-Za-z_0-9]+=.*|-.*|[0-9]+[smh]?|exec|env|time|timeout|nice|command|if|then|else|do|!|uv|poetry|pipenv|bundle|run|npx)$"
    );
    let interpreter =
        pattern!(r"^(?:.*/)?(?:(?:ba|z|da|k)?sh|source|\.|python[0-9.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|lua)$");
    let mut calls = Vec::new();
    let mut folder = String::new();
    for part in pattern!(r"&&|\|\||[;|\n(){}]").split(script) {
        let part = part.trim().trim_start_matches('@');
        let words = shlex::split(part)
            .unwrap_or_else(|| part.split_whitespace().map(|word| word.trim_matches(['"', '\'']).into()).collect());
        let mut words = words.iter().map(String::as_str).skip_while(|word| wrapper.is_match(word));
        let Some(program) = words.next() else { continue };
        let arguments: Vec<_> = words.collect();
        let operand = arguments.iter().copied().find(|word| !word.starts_with('-') && *word != "run");
        let file = |path: &str| Call::File(join(&folder, path));
        match (program, operand) {
            ("cd", Some(path)) => folder = join(&folder, path),
            ("make", _) => calls.extend(["Makefile", "makefile", "GNUmakefile"].map(file)),
            ("just", _) => calls.extend(["justfile", "Justfile"].map(file)),
            ("npm" | "pnpm" | "yarn", Some(name)) => calls.push(Call::PackageScript(name.to_owned())),
            (_, Some(inline)) if program.ends_with("sh") && arguments.contains(&"-c") => {
                calls.extend(self::calls(inline))
            }
            // With these flags the operand is a module or a test file, which has a guard of its own.
            _ if arguments.iter().any(|word| matches!(*word, "-m" | "--test")) && interpreter.is_match(program) => {}
            (_, Some(path)) if interpreter.is_match(program) => calls.push(file(path)),
            _ if program.contains('/') => calls.push(file(program)),
            _ => {}
        }
    }
    calls
}

fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | "." | "$PWD")) {
        if part != ".." || parts.pop().is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(command: &str, expected: &[&str]) {
        let files = [
            ("ci/all", "#!/bin/sh\nbash ci/inner.sh\ngrep -q x src/app.py\n"),
            ("ci/inner.sh", "true"),
            ("src/app.py", ""),
            ("package.json", r#"{"scripts": {"test": "node ci/run.js"}}"#),
            ("ci/run.js", ""),
            ("Makefile", "test:\n\t@sh ci/inner.sh\n"),
        ];
        let mut config = Config::default();
        config.verify.commands = vec![command.into()];
        let protected =
            Protected::new(&config, "x", &|path| files.iter().find(|file| file.0 == path).map(|file| file.1.into()));
        let found: Vec<_> = files.iter().map(|file| file.0).filter(|path| protected.covers(path)).collect();
        assert_eq!(found, expected, "{command}");
    }

    #[test]
    fn what_a_command_executes_is_protected_and_what_it_reads_is_not() {
        check("CI=1 ./ci/all --fast", &["ci/all", "ci/inner.sh"]);
        check("cd ci && sh -e inner.sh", &["ci/inner.sh"]);
        check("bash -c 'ci/inner.sh now'", &["ci/inner.sh"]);
        check("npm run test", &["ci/run.js"]);
        check("make test", &["ci/inner.sh", "Makefile"]);
        check("ruff check src/app.py; test -f ci/all; python -m pytest src/app.py", &[]);
    }
}
