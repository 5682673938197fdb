//! Tells from a failed command's output whether the sandbox may be why. The kernel does not say.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use diablo_base::pattern;
use rustix::fs::{Access, access};

use super::places::real;

/// Cargo names the path this far above the cause.
const LINES_ABOVE: usize = 5;

/// What the sandbox seems to have kept from a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Denial {
    Write(PathBuf),
    Read(PathBuf),
    Variable(String),
    /// The output reads like a denial, and does not say of what.
    Unnamed,
}

impl std::fmt::Display for Denial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Write(path) => write!(
                f,
                "The sandbox may have denied it {}: sandbox.write allows a path. If it is a file, \
                 create it first",
                path.display()
            ),
            Self::Read(path) => write!(
                f,
                "The sandbox hides {}: sandbox.read allows a path",
                path.display()
            ),
            Self::Variable(name) => {
                write!(
                    f,
                    "The sandbox withholds {name}: sandbox.env passes a variable"
                )
            }
            Self::Unnamed => f.write_str(
                "The sandbox may have denied it a path that it does not name: sandbox.write allows \
                 one outside the checkout",
            ),
        }
    }
}

/// Reads the output of one confined process.
#[derive(Debug, Clone, Default)]
pub struct Denials {
    pub(super) folder: PathBuf,
    pub(super) writable: Vec<PathBuf>,
    pub(super) hidden: Vec<PathBuf>,
    /// The variables that it did not get.
    pub withheld: Vec<String>,
    pub(super) above: VecDeque<String>,
    pub(super) found: Option<Denial>,
}

impl Denials {
    pub fn read(&mut self, line: &str) {
        if matches!(self.found, None | Some(Denial::Unnamed)) {
            self.found = self.denial_on(line).or(self.found.take());
            self.above.truncate(LINES_ABOVE);
            self.above.push_front(line.to_owned());
        }
    }

    /// The first that has a name, or else one that has none.
    pub fn found(&self) -> Option<&Denial> {
        self.found.as_ref()
    }

    pub fn found_in(&self, output: &str) -> Option<Denial> {
        let mut reader = self.clone();
        output.lines().for_each(|line| reader.read(line));
        reader.found
    }

    fn denial_on(&self, line: &str) -> Option<Denial> {
        let denied = pattern!(
            r"(?xi-u) permission\ denied | \bEACCES\b | \bEPERM\b | operation\ not\ permitted
              | read-only\ file\ system | AccessDeniedException | readonly\ database
              | unable\ to\ open\ database | not\ writ(?:e)?able | non-readable\ settings
              | cannot\ connect\ to\ the\ docker"
        );
        if let Some(name) = self.withheld.iter().find(|name| misses(line, name)) {
            return Some(Denial::Variable(name.clone()));
        } else if !denied.is_match(line) || pattern!(r"(?-u)\b(?i:warn)|Warning: ").is_match(line) {
            return None;
        }

        let says_what_failed = |line: &&str| pattern!(r"(?i-u)failed to|could not").is_match(line);
        let above = self.above.iter().map(String::as_str);
        let mut lines = [line].into_iter().chain(above.filter(says_what_failed));
        match lines.find_map(last_path) {
            Some(path) => self.denial_of(&real(&self.folder.join(path))),
            None => Some(Denial::Unnamed),
        }
    }

    /// None for a path that the sandbox allows, or that the user could not use either.
    fn denial_of(&self, path: &Path) -> Option<Denial> {
        let is_under = |roots: &[PathBuf]| roots.iter().any(|root| path.starts_with(root));
        let is_temporary = path
            .iter()
            .any(|part| part.to_string_lossy().starts_with(super::TEMPORARY));
        let nearest = path.ancestors().find(|above| above.exists())?;

        if is_under(&self.hidden) {
            Some(Denial::Read(path.to_owned()))
        } else if is_under(&self.writable) || is_temporary || nearest == Path::new("/") {
            None
        } else {
            let is_the_users = access(nearest, Access::WRITE_OK).is_ok();
            is_the_users.then(|| Denial::Write(path.to_owned()))
        }
    }
}

/// Whether the line says that the variable is not there.
fn misses(line: &str, name: &str) -> bool {
    let missing = pattern!(
        r"(?xi-u) KeyError | not\ (?:set|defined|found|present) | missing | is\ (?:required|undefined)
          | must\ be\ set | unbound\ variable | parameter\ (?:null|not) | failed\ to\ replace\ env"
    );
    let is_named = || {
        line.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == name)
    };
    // A test runner also quotes the source that would say so.
    line.contains(name) && is_named() && missing.is_match(line) && !line.contains(['(', '='])
}

/// A shell starts its message with the script's own path and line.
fn last_path(line: &str) -> Option<&str> {
    let message = pattern!(r"^\S+: (?:line )?[0-9]+: ").find(line);
    let message = &line[message.map_or(0, |start| start.end())..];
    let path = pattern!(r#"(?:^|[\s'"`‘(=]|unix://)((?:\.{0,2}/)[^\s'"`’:,)]+)"#);
    let bare = pattern!(r#"['‘]([\w.-][\w./-]*)['’]|^([\w.-][\w./-]*): Permission"#);

    let found = path.captures_iter(message).last();
    let found = found.or_else(|| bare.captures(message))?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_is_told_from_a_failure_of_the_work() {
        let temporary = tempfile::tempdir().unwrap();
        let home = real(temporary.path());
        let denials = Denials {
            folder: home.join("checkout"),
            writable: vec![home.join("checkout")],
            hidden: vec![home.join(".npmrc")],
            withheld: vec!["PAY_KEY".into()],
            ..Denials::default()
        };
        let write = || Some(Denial::Write(home.join("x")));

        for (output, expected) in [
            ("touch: cannot touch '~/x': Permission denied", write()),
            ("~/hook: 2: cannot create ~/x: Permission denied", write()),
            ("java.nio.file.AccessDeniedException: ~/x", write()),
            (
                "error: failed to create `~/x`\n\nCaused by:\n  Permission denied",
                write(),
            ),
            (
                "EACCES: open '~/.npmrc'",
                Some(Denial::Read(home.join(".npmrc"))),
            ),
            (
                "KeyError: 'PAY_KEY'",
                Some(Denial::Variable("PAY_KEY".into())),
            ),
            (
                "File \"~/hook\"\nunable to open database file",
                Some(Denial::Unnamed),
            ),
            ("sh: 1: ./run.sh: Permission denied", None),
            ("~/hook: line 2: lint: Permission denied", None),
            (
                "PermissionError: [Errno 13] Permission denied: 'out.txt'",
                None,
            ),
            (
                "AssertionError: Permission denied: /no-such-folder/admin",
                None,
            ),
            ("warning: unable to access '~/x': Permission denied", None),
            ("a.py:4: CacheWarning: Permission denied: '~/x'", None),
            ("    raise KeyError(\"PAY_KEY is not set\")", None),
            ("KeyError: 'OTHER_PAY_KEY'", None),
        ] {
            let output = output.replace('~', &home.display().to_string());
            assert_eq!(denials.found_in(&output), expected, "{output}");
        }
    }
}
