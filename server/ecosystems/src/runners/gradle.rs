use super::reading::number;
use super::table::{Count, NOTHING, Runner};

pub(super) const GRADLE: Runner = Runner {
    called: r"gradlew?\ .*(test|check|build)",
    programs: &["gradle", "gradlew"],
    has_failure: r"^[0-9]+\ tests?\ completed,\ [1-9][0-9]*\ failed",
    failed: r"^(\S+\ >\ .+)\ FAILED$",
    skipped: r"^(\S+\ >\ .+)\ SKIPPED$",
    // It counts only when a test fails. Otherwise a test task stands for one test.
    count: |line, _| {
        if let Some(found) = pattern!(r"^([0-9]+) tests? completed, [0-9]+ failed").captures(line) {
            return Some(Count::RanAndFailed(number(&found[1])));
        }
        let task =
            pattern!(r"^(?:> Task )?\S*:test(?: (NO-SOURCE|SKIPPED)| UP-TO-DATE| FROM-CACHE)?$");
        Some(Count::Ran(task.captures(line)?.get(1).is_none().into()))
    },
    unbuilt: r"Compilation\ failed | ^e:\ .*\.kt",
    ..NOTHING
};
