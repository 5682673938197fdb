//! The test runners whose output and settings Diablo knows.

pub mod asking;
mod bun;
mod cargo;
mod ctest;
mod dotnet;
mod go;
mod gradle;
mod jest;
mod maven;
mod minitest;
mod mocha;
mod nextest;
mod node;
mod pytest;
mod reading;
mod rspec;
pub(crate) mod table;
pub mod taps;
mod unittest;
mod vitest;

use crate::patterns::{compiled, joined};
use crate::toolchains::table::Folder;
use table::{Runner, Settings};

/// The first that answers for a line has it.
pub(crate) const ALL: &[&Runner] = &[
    &bun::BUN,
    &cargo::CARGO,
    &ctest::CTEST,
    &dotnet::DOTNET,
    &go::GO,
    &gradle::GRADLE,
    &maven::MAVEN,
    &minitest::MINITEST,
    &mocha::MOCHA,
    &nextest::NEXTEST,
    &node::NODE,
    &rspec::RSPEC,
    &unittest::UNITTEST,
    &vitest::VITEST,
    &jest::JEST,
    &pytest::PYTEST,
];

/// One field of every table.
pub(crate) fn each(field: fn(&Runner) -> &'static str) -> impl Iterator<Item = &'static str> {
    ALL.iter().map(move |runner| field(runner))
}

pub(crate) fn settings_at(path: &str) -> Option<&'static Settings> {
    let mut all = ALL.iter().flat_map(|runner| runner.settings);
    all.find(|settings| compiled(settings.paths).is_match(path))
}

/// A simple command of such a runner that ends in its one path, parted into the rest and that path.
pub fn selection(command: &str) -> Option<(&str, &str)> {
    let (runner, selector) = command.trim().rsplit_once(' ')?;
    let is_path =
        |word: &str| pattern!(r"^[\w./-]+\.(?:py|[cm]?[jt]sx?)(?:::[\w:]+)?$").is_match(word);
    let has_more = runner.contains([';', '&', '|', '<', '>', '(', '`', '#', '\n'])
        || runner.split(' ').any(is_path);
    let is_an_options =
        pattern!(r" (?:-[ckmpt]|--(?:ignore|deselect|config|exclude)\S*)$").is_match(runner);
    let is_known = joined!(each(|runner| runner.takes_paths)).is_match(runner);
    (is_known && is_path(selector) && !has_more && !is_an_options).then_some((runner, selector))
}

/// Whether these shell commands ask that a runner fails, as `! go test ./bad` does. Then only the exit code can tell.
pub fn expects_failure(commands: &str) -> bool {
    let negated = pattern!(
        r"(?mx) (?:^|[;&|({]|\bthen|\bdo) [\ \t@]* !\ + \(?
          (?:\w+=\S*\ +|(?:npx|bunx|\w+\ (?:run|exec)|\S*python\S*\ -m)\ +|\S*/)* ([^;&|\n]*)"
    );
    let runner = joined!(each(|runner| runner.called));
    let mut calls = negated.captures_iter(commands);
    calls.any(|call| {
        runner
            .find(&call[1])
            .is_some_and(|found| found.start() == 0)
    })
}

/// Whether the file configures a test runner.
pub fn is_runner_setting(path: &str) -> bool {
    settings_at(path).is_some()
}

/// A warning if the user's own test runner would also collect the tests under `.worktrees/`.
pub fn collects_worktrees(root: &dyn Folder) -> Option<String> {
    let settings = root
        .matching("*")
        .into_iter()
        .filter(|name| is_runner_setting(name));
    if settings
        .into_iter()
        .any(|name| root.read(&name).contains(".worktrees"))
    {
        return None;
    }
    let advice = ALL
        .iter()
        .find_map(|runner| (runner.worktrees_advice)(root))?;
    Some(format!("In your own checkout, {advice}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_negated_runner_is_expected_to_fail() {
        for (commands, expected) in [
            ("go test . && ! go test ./bad >/dev/null", true),
            ("make\n! python3 -m pytest bad.py", true),
            ("! python3 -m unittest bad", true),
            ("! CI=1 npx jest bad", true),
            ("pytest | tail && ! grep -r pytest.skip .", false),
            ("if ! pytest | tail; then exit 1; fi", false),
            ("test ! -f lock && cargo test", false),
        ] {
            assert_eq!(expects_failure(commands), expected, "{commands}");
        }
    }
}
