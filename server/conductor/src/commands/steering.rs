//! Speaking to a run that is at work.

use diablo_base::{Action, hint};
use diablo_host::process::keeper::is_started_by_a_run;

use super::checked_message;
use crate::store::inbox::Inbox;
use crate::views::snapshot::Snapshots;
use crate::{Error, IssueId, Project, Result};

part! {
    /// Speaks to a run.
    pub Steering of Project
}

impl Steering<'_> {
    /// Leaves a message that the working agent, or else the next one, gets as the person's.
    pub fn say(&self, id: &IssueId, text: &str) -> Result<()> {
        self.require_a_person()?;
        let text = checked_message(text)?;
        if !Snapshots(self).is_running(id) {
            return Err(Error::refused(
                format!("{id} is not running, so there is no agent to tell"),
                hint!(id, Action::Answer, " starts one with your words."),
            ));
        }
        Inbox::of(&self.paths(id)).put(&text).map(drop)
    }

    pub(super) fn require_a_person(&self) -> Result<()> {
        match is_started_by_a_run(self.root()) {
            true => Err(Error::refused(
                "a process that a run started cannot speak as the person",
                "Type it in a terminal or an editor of your own.",
            )),
            false => Ok(()),
        }
    }
}
