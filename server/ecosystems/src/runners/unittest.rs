use super::reading::{number, number_after};
use super::table::{Count, NOTHING, Notes, Runner};

pub(super) const UNITTEST: Runner = Runner {
    called: r"unittest",
    has_failure: r"^FAILED\ \((?:failures|errors)=",
    count,
    ..NOTHING
};

/// The total comes first, and the skips on a later line.
fn count(line: &str, notes: &mut Notes) -> Option<Count> {
    if let Some(found) = pattern!(r"^Ran ([0-9]+) tests? in [0-9.]+s$").captures(line) {
        notes.pending = number(&found[1]);
        return Some(Count::Ran(0));
    }

    let is_result = notes.pending > 0 && pattern!(r"^(?:OK|FAILED)(?: \(.*\))?$").is_match(line);
    let total = is_result.then(|| std::mem::take(&mut notes.pending))?;
    Some(Count::Ran(
        total.saturating_sub(number_after(line, "skipped=")),
    ))
}
