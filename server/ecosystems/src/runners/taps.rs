//! A pipe after a runner hides its exit code, and may cut off the lines that name a failed test. A tap
//! copies both into the folder of results before they reach the pipe.

use std::collections::BTreeSet;

use super::ALL;
use crate::patterns::compiled;

/// Holds [`Taps::calls`] while taps are wanted.
pub const TAPPED: &str = "DIABLO_TAPPED";

/// The script that stands on `PATH` for each of [`Taps::programs`].
pub const TAP: &str = include_str!("../../hooks/tap.sh");

#[derive(Debug, PartialEq, Eq)]
pub struct Taps {
    /// A pattern, for `grep -E`, over a program's name and arguments.
    pub calls: String,
    pub programs: BTreeSet<&'static str>,
}

/// The taps for these shell commands. There are none unless something is piped or redirected, since
/// `which go` would name the tap.
pub fn needed_by(commands: &str) -> Option<Taps> {
    let called = ALL.iter().filter(|runner| {
        commands.contains(['|', '>']) && compiled(runner.called).is_match(commands)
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
            ("mvn -q verify | tail", Some(vec!["mvn"])),
        ] {
            let taps = needed_by(commands);
            assert_eq!(
                taps.map(|taps| Vec::from_iter(taps.programs)),
                programs,
                "{commands}"
            );
        }
    }
}
