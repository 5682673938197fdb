//! The one rule for what a check measures.

use diablo_base::evidence::{Author, CheckRun, Pin};

/// A criterion's check, and what the rule makes of it.
pub(super) struct Checked<'a> {
    pub check: &'a CheckRun,
    pub pin: Option<&'a Pin>,
    pub measures: bool,
    /// What it did, and on what grounds that does or does not measure.
    pub account: String,
    /// It passes, and tells the work from the base as far as it must, and yet does not measure.
    pub lacks_evidence: bool,
}

impl<'a> Checked<'a> {
    /// A check must pass, and unless it is the issue's or guards what is kept, it must not pass without
    /// the work. Then it needs evidence: a catch, or a person who stands behind it.
    pub fn new(
        author: Author,
        check: &'a CheckRun,
        pin: Option<&'a Pin>,
        has_no_wrong_versions: bool,
    ) -> Self {
        let is_telling = check.run.holds()
            && (matches!(author, Author::Issue | Author::Keeper)
                || check.failed_before != Some(false));
        let is_persons_alone = check.is_persons_alone
            || (author == Author::Issue && pin.is_some_and(|pin| !pin.binds));
        let is_red_then_green = author == Author::Issue || check.failed_before == Some(true);

        let (measures, grounds) = match (pin.and_then(|pin| pin.pinned), check.run.skipped.first())
        {
            _ if !is_telling => (false, String::new()),
            _ if is_persons_alone => (true, ". The check is wholly the person's".into()),
            (_, Some(test)) => (
                false,
                format!(". Its new test `{test}` is skipped or expected to fail"),
            ),
            (Some(true), _) => (true, String::new()),
            _ if has_no_wrong_versions => (
                is_red_then_green,
                ". Wrong versions are switched off".into(),
            ),
            (Some(false), _) => (false, ". It noticed no wrong version of the change".into()),
            (None, _) => (
                false,
                ". No wrong version could be tried, or not in time".into(),
            ),
        };
        Self {
            check,
            pin,
            measures,
            account: check.headline() + &grounds,
            lacks_evidence: is_telling && !measures,
        }
    }
}
