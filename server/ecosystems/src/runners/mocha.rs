use super::reading::{number, whole_file};
use super::table::{Count, NOTHING, Runner};

pub(super) const MOCHA: Runner = Runner {
    called: r"mocha",
    has_failure: r"^[1-9][0-9]*\ failing$",
    failed: r"^[0-9]+\)\ ([^\x22:]*[^\x22:\ ])$",
    count: |line, _| {
        let summary = pattern!(r"^([0-9]+) (?:passing \([0-9]+m?[sm]\)|failing)$");
        Some(Count::Ran(number(&summary.captures(line)?[1])))
    },
    unbuilt: r"Exception\ during\ run:",
    settings: &[whole_file(r"(?:^|/)\.mocharc[^/]*$")],
    ..NOTHING
};
