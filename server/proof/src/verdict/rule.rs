//! The one rule for what a check measures.

use diablo_base::evidence::{Author, CheckRun, Pin};

/// A criterion's check, and what the rule makes of it.
pub(super) struct Checked<'a> {
    pub check: &'a CheckRun,
    pub pin: Option<&'a Pin>,
    pub measures: bool,
    pub account: String,
}

/// Whether a check that is not unpinned measures its criterion.
///
/// The issue's own check needs only to pass. Any other says nothing of the work if it passes
/// without it. One that ran no test on the base is given the benefit if a model wrote it, since a
/// judge reads it too. From the command line it needs a catch, and tests inside a source file, which
/// cannot be laid over the base.
pub(super) fn measures(
    author: Author,
    check: &CheckRun,
    pin: Option<&Pin>,
    has_inline_tests: bool,
) -> bool {
    let is_pinned = pin.is_some_and(|pin| pin.pinned == Some(true));
    check.run.holds()
        && match author {
            Author::Issue => true,
            Author::Model | Author::SecondTry => check.failed_before != Some(false),
            Author::CommandLine => check.failed_before.unwrap_or(has_inline_tests && is_pinned),
        }
}

/// What a check did, with a label if it is wholly the person's.
pub(super) fn account(author: Author, check: &CheckRun, pin: Option<&Pin>) -> String {
    let is_persons_alone =
        check.is_persons_alone || (author == Author::Issue && pin.is_some_and(|pin| !pin.binds));
    match is_persons_alone && check.run.holds() {
        true => format!("{}. The check is wholly the person's", check.headline()),
        false => check.headline(),
    }
}
