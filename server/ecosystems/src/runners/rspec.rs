use super::reading::number;
use super::table::{Count, NOTHING, Runner};

pub(super) const RSPEC: Runner = Runner {
    count: |line, _| {
        let summary = pattern!(r"^([0-9]+) examples?, [0-9]+ failures?(?:, ([0-9]+) pending)?");
        let found = summary.captures(line)?;
        let pending = found.get(2).map_or(0, |pending| number(pending.as_str()));
        Some(Count::Ran(number(&found[1]).saturating_sub(pending)))
    },
    unbuilt: r"\bLoadError\b",
    ..NOTHING
};
