use super::reading::number;
use super::table::{Count, NOTHING, Runner};

pub(super) const BUN: Runner = Runner {
    called: r"bun\ test",
    programs: &["bun"],
    has_failure: r"^[1-9][0-9]*\ fail$",
    failed: r"^(?:\(fail\)|✗)\ (.+?)(?:\ \[[0-9.]+m?s\])?$",
    skipped: r"^\((?:skip|todo)\)\ (.+)",
    count: |line, _| {
        let found = pattern!(r"^([0-9]+) (?:pass|fail)$").captures(line)?;
        Some(Count::Ran(number(&found[1])))
    },
    none: r#"^error:\ regex\ ".*"\ matched\ 0\ tests"#,
    ..NOTHING
};
