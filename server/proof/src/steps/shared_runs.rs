//! Checks that select tests of one runner by their paths share one run of it.

use std::collections::BTreeMap;

use diablo_base::Result;
use diablo_base::evidence::{CommandRun, Ending};
use diablo_ecosystems::runners::selection;

use crate::lab::Site;

/// A run for each of the commands whose result a shared run shows. The others must run alone.
pub(super) async fn run<'a>(
    site: &Site,
    commands: &[&'a str],
) -> Result<BTreeMap<&'a str, CommandRun>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for command in commands {
        if let Some((runner, selector)) = selection(command) {
            groups.entry(runner).or_default().push((*command, selector));
        }
    }

    let mut found = BTreeMap::new();
    for (runner, group) in groups.into_iter().filter(|(_, group)| group.len() > 1) {
        let selectors: Vec<_> = group.iter().map(|(_, selector)| *selector).collect();
        let whole = site
            .run(&format!("{runner} {}", selectors.join(" ")))
            .await?;
        // What a check leaves or changes is told of that check.
        let git = &site.checkout.git;
        if !whole.has_artifacts
            && git
                .list(&[
                    "ls-files",
                    "-z",
                    "--modified",
                    "--others",
                    "--exclude-standard",
                ])
                .await?
                .is_empty()
        {
            let parts = group.iter().filter_map(|(command, selector)| {
                Some((*command, part_of(&whole, command, selector)?))
            });
            found.extend(parts);
        } else {
            return site.reset().await.map(|()| found);
        }
    }
    Ok(found)
}

/// What one selector would have given by itself, if the whole leaves no doubt of that.
fn part_of(whole: &CommandRun, command: &str, selector: &str) -> Option<CommandRun> {
    let is_within = |outer: &str, inner: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':', '[']))
    };
    let selector = selector.trim_start_matches("./").trim_end_matches('/');
    let is_own = |name: &str| is_within(selector, name);

    let mut part = CommandRun {
        command: command.into(),
        ..whole.clone()
    };
    part.failed
        .retain(|test| is_own(&test.name) || is_within(&test.name, selector));
    part.skipped.retain(|name| is_own(name));
    part.passed_tests.retain(|name| is_own(name));
    part.tests = Some((part.passed_tests.len() + part.failed.len()) as u64);

    if part.failed.is_empty() {
        (part.failure, part.unbuilt, part.has_failure) = (None, false, false);
        (!part.passed_tests.is_empty() && (whole.passed() || !whole.failed.is_empty()))
            .then_some(part)
    } else {
        part.unbuilt = part
            .failed
            .iter()
            .all(|test| test.ending == Ending::Unloaded);
        Some(part)
    }
}

#[cfg(test)]
mod tests {
    use diablo_base::evidence::FailedTest;

    use super::*;

    #[test]
    fn a_selector_gets_only_its_own_tests() {
        let failed = [("a.py::bad", Ending::Asserted), ("b.py", Ending::Unloaded)];
        let whole = CommandRun {
            failure: Some("exited 1".into()),
            passed_tests: vec!["a.py::good[1]".into(), "a.py::good_too".into()],
            failed: failed
                .map(|(name, ending)| FailedTest {
                    name: name.into(),
                    ending,
                })
                .into(),
            ..CommandRun::default()
        };
        for (selector, expected) in [
            ("a.py::good", Some((true, 1))),
            ("./a.py", Some((false, 3))),
            ("b.py::any", Some((false, 1))),
            ("a.py::goo", None),
        ] {
            let part = part_of(&whole, "", selector);
            assert_eq!(
                part.map(|run| (run.passed(), run.tests.unwrap())),
                expected,
                "{selector}"
            );
        }
    }
}
