//! A message from the person can follow a finished reply, and the model may then only acknowledge it.

use diablo_core::documents::verdict::{Verdict, blocked, verdict};

/// The finished replies of one turn, before its last.
#[derive(Default)]
pub(super) struct EarlierReplies {
    pub all: Vec<String>,
    /// No tool has been called since the latest.
    is_current: bool,
}

impl EarlierReplies {
    pub fn add(&mut self, reply: String) {
        self.all.push(reply);
        self.is_current = true;
    }

    pub fn note_work(&mut self) {
        self.is_current = false;
    }

    /// A `BLOCKED` or a failing verdict stands until work or another verdict follows. A pass does
    /// not, since it was given before the person spoke.
    pub fn standing_with(&self, last: String) -> String {
        let is_conclusive = |reply: &str| blocked(reply).is_some() || verdict(reply).is_ok();
        let latest = self.all.iter().rfind(|reply| is_conclusive(reply));

        match latest.filter(|_| self.is_current && !is_conclusive(&last)) {
            Some(earlier) if verdict(earlier) != Ok(Verdict::Pass) => {
                format!("{last}\n\n{earlier}")
            }
            _ => last,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(earlier: &str, has_worked: bool, last: &str) -> String {
        let mut replies = EarlierReplies::default();
        replies.add(earlier.into());
        if has_worked {
            replies.note_work();
        }
        replies.standing_with(last.into())
    }

    #[test]
    fn an_acknowledgement_undoes_no_objection_and_confirms_no_pass() {
        assert!(blocked(&after("BLOCKED: a stub", false, "Noted.")).is_some());
        assert!(blocked(&after("BLOCKED: which?", true, "Built.")).is_none());
        assert!(verdict(&after("VERDICT: PASS", false, "Noted.")).is_err());
        assert_eq!(
            ["Noted.", "VERDICT: PASS"].map(|last| verdict(&after("VERDICT: FAIL", false, last))),
            [Ok(Verdict::FailImplementation), Ok(Verdict::Pass)]
        );
    }
}
