//! A pipe after a runner hides its exit code, and may cut off the lines that name a failed test. A tap
//! copies both into the folder of results before they reach the pipe.

use std::collections::BTreeSet;

use super::ALL;
use crate::patterns::compiled;
use crate::shell::placed_commands;

/// Holds [`Taps::calls`] while taps are wanted.
pub const TAPPED: &str = "DIABLO_TAPPED";

/// The script that stands on `PATH` for each of [`Taps::programs`].
pub const TAP: &str = include_str!("../../hooks/tap.sh");

/// Under this name, the same script starts the command in its arguments.
pub const PREFIX: &str = "diablo-tap";

#[derive(Debug, PartialEq, Eq)]
pub struct Taps {
    /// A pattern, for `grep -E`, over a program's name and arguments.
    pub calls: String,
    pub programs: BTreeSet<&'static str>,
}

impl Taps {
    /// The script with `prefix` before each runner that it starts by a path, which `PATH` has no say in.
    pub fn put_before_paths(&self, script: &str, prefix: &str) -> String {
        let wrapper = pattern!(r"^(?:env|nice|timeout|(?:ba)?sh|-.*|\w+=.*|[0-9]+[smh]?)$");
        let is_runner = |path: &String| {
            let name = path.rsplit_once('/').map(|(_, name)| name);
            name.is_some_and(|name| self.programs.contains(name))
        };

        let prefix = shlex::try_quote(prefix).unwrap_or_default();
        let mut tapped = script.to_owned();
        let mut commands = placed_commands(script);
        commands.sort();
        for (start, words) in commands.into_iter().rev() {
            let program = words.iter().find(|word| !wrapper.is_match(word));
            if program.is_some_and(is_runner) {
                tapped.insert_str(start, &format!("{prefix} "));
            }
        }
        tapped
    }
}

/// The taps for these shell commands. There are none unless something is piped or redirected, since
/// `which go` would name the tap.
pub fn needed_by(commands: &str) -> Option<Taps> {
    let unquoted = commands.replace(['"', '\''], "");
    let called = ALL.iter().filter(|runner| {
        commands.contains(['|', '>']) && compiled(runner.called).is_match(&unquoted)
    });
    let (calls, programs): (Vec<_>, Vec<_>) = called
        .map(|runner| (runner.called, runner.programs))
        .unzip();

    (!calls.is_empty()).then(|| Taps {
        calls: calls.join("|").replace(r"\ ", " "),
        programs: programs.concat().into_iter().collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_runner_whose_output_may_be_hidden_is_tapped() {
        for (commands, programs) in [
            ("go test ./...", None),
            ("go build ./... | tail", None),
            ("go test ./... | tail -1", Some(vec!["go"])),
            ("cargo +nightly test >log; true", Some(vec!["cargo"])),
            ("npx mocha | tail", Some(vec![])),
            ("mvn -q verify | tail", Some(vec!["mvn", "mvnw"])),
        ] {
            let taps = needed_by(commands);
            assert_eq!(
                taps.map(|taps| Vec::from_iter(taps.programs)),
                programs,
                "{commands}"
            );
        }
    }

    #[test]
    fn a_runner_that_is_started_by_its_path_is_tapped_where_it_stands() {
        for tapped in [
            "TAP ./gradlew test | tail",
            "cd app && CI=1 TAP ../mvnw -q verify >log; true",
            "TAP timeout 60 sh ./gradlew check | tail",
            "TAP \"$GOROOT/bin/go\" test . | tail; TAP bin/rspec | tail",
            "go test . | tail",
            "cat bin/rspec | grep 'a; ./gradlew test'",
        ] {
            let script = tapped.replace("TAP ", "");
            let taps = needed_by(&script).unwrap();
            assert_eq!(taps.put_before_paths(&script, "TAP"), tapped);
        }
    }
}
