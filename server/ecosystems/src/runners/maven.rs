use super::reading::number_after;
use super::table::{Count, NOTHING, Runner};

pub(super) const MAVEN: Runner = Runner {
    called: r"mvnw?\ .*(test|verify|package|install)",
    programs: &["mvn", "mvnw"],
    has_failure: r"^\[ERROR\]\ Tests\ run:\ [0-9]+,.*Skipped:\ [0-9]+$",
    failed: r"^\[ERROR\]\ {3}([\w$]+\.\w+)(?::|\ »)",
    // Each class gets a line with its time, and then comes a total without one.
    count: |line, _| {
        let total = pattern!(
            r"^(?:\[[A-Z]+\] )?Tests run: [0-9]+, .*Skipped: [0-9]+(?:, Flakes: [0-9]+)?$"
        );
        total.find(line)?;
        let ran = number_after(line, "run:").saturating_sub(number_after(line, "Skipped:"));
        Some(if line.starts_with("[ERROR]") {
            Count::RanAndFailed(ran)
        } else {
            Count::Ran(ran)
        })
    },
    none: r"^\[INFO\]\ (?:No\ tests\ to\ run|Tests\ are\ skipped)\.",
    unbuilt: r"COMPILATION\ ERROR",
    ..NOTHING
};
