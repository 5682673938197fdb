use super::reading::number;
use super::table::{Count, NOTHING, Runner};

pub(super) const BUN: Runner = Runner {
    count: |line, _| {
        let found = pattern!(r"^([0-9]+) (?:pass|fail)$").captures(line)?;
        Some(Count::Ran(number(&found[1])))
    },
    none: r#"^error:\ regex\ ".*"\ matched\ 0\ tests"#,
    ..NOTHING
};
