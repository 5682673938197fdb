use super::reading::{lines, number};
use super::table::{Count, NOTHING, Runner, Settings};

pub(super) const RSPEC: Runner = Runner {
    called: r"rspec",
    programs: &["bundle", "rspec"],
    has_failure: r"^[0-9]+\ examples?,\ [1-9][0-9]*\ failures?",
    failed: r"^rspec\ \S+\ \#\ (.+)",
    count: |line, _| {
        let summary = pattern!(r"^([0-9]+) examples?, [0-9]+ failures?(?:, ([0-9]+) pending)?");
        let found = summary.captures(line)?;
        let pending = found.get(2).map_or(0, |pending| number(pending.as_str()));
        Some(Count::Ran(number(&found[1]).saturating_sub(pending)))
    },
    unbuilt: r"errors?\ occurred\ outside\ of\ examples",
    asserted: r"^\ +expected\b",
    settings: &[Settings {
        paths: r"(?:^|/)\.rspec$",
        read: lines,
        narrows: r"--(?:tag|example|dry|default-path)|pattern",
    }],
    ..NOTHING
};
