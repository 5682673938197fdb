use super::reading::{number, whole_file};
use super::table::{Count, NOTHING, Runner};

pub(super) const MOCHA: Runner = Runner {
    count: |line, _| {
        let summary = pattern!(r"^([0-9]+) (?:passing \([0-9]+m?[sm]\)|failing)$");
        Some(Count::Ran(number(&summary.captures(line)?[1])))
    },
    unbuilt: r"Exception\ during\ run:",
    settings: &[whole_file(r"(?:^|/)\.mocharc[^/]*$")],
    ..NOTHING
};
