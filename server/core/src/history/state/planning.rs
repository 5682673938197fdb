//! What the person and the Architect have said and agreed.

use std::collections::BTreeMap;

use diablo_base::text::bounded;

use crate::documents::conversation::Turn;
use crate::history::event::{FrozenPlan, Thread, Topic};

/// A negotiation or an intake.
#[derive(Debug, Clone, Default)]
pub struct Discussion {
    /// The Architect speaks next.
    pub pending: bool,
    /// The plan or PRD as the Architect last wrote it.
    pub text: Option<String>,
    pub thread: Option<Thread>,
    /// Why the person is asked, when they did not start it.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Intake {
    pub discussion: Discussion,
    /// As the Architect last wrote it, even if it was rejected.
    pub last_prd: Option<String>,
    pub approved_prd: Option<String>,
    pub files: Option<BTreeMap<String, String>>,
}

/// The words exchanged with the person.
#[derive(Debug, Clone, Default)]
pub struct Dialogue {
    pub turns: Vec<(Topic, Turn)>,
    pub intake: Option<Intake>,
    /// What the person has told the Worker since the branch was cut.
    pub notes: Vec<String>,
    /// How many of them a judge has since passed.
    pub settled_notes: usize,
    /// Each line comment that was sent, with the place of its note.
    pub comments: BTreeMap<u32, usize>,
    /// What the Worker has said to each of them.
    pub answers: BTreeMap<u32, String>,
    /// Why the Architect could not answer, if that is the last thing that happened.
    pub failure: Option<String>,
    /// The messages that came during runs, each after its id.
    pub steered: Vec<(String, String)>,
    /// One of them came between two steps, and no agent has been asked since.
    pub unheard: bool,
    /// Those that no Worker has been told of.
    pub missed_by_worker: Vec<String>,
}

impl Dialogue {
    /// Whether a Worker has had the comment, and no judge has passed its work since.
    pub fn is_unsettled(&self, comment: u32) -> bool {
        let unsettled = self.settled_notes..self.notes.len();
        self.comments
            .get(&comment)
            .is_some_and(|note| unsettled.contains(note))
    }

    /// A reply with no line for a comment answers it as a whole.
    pub(super) fn take_answers(&mut self, reply: &str) {
        let lines = pattern!(r"(?mi)^\W*comment (\d+)\W*:(?:[*_]+\s)?\s*(.+)").captures_iter(reply);
        let said: BTreeMap<u32, _> = lines
            .filter_map(|line| Some((line[1].parse().ok()?, line[2].to_owned())))
            .collect();

        let open: Vec<_> = self
            .comments
            .keys()
            .copied()
            .filter(|id| self.is_unsettled(*id))
            .collect();
        for id in open {
            match said.get(&id) {
                Some(words) => drop(self.answers.insert(id, bounded(words, 600))),
                None => drop(
                    self.answers
                        .entry(id)
                        .or_insert_with(|| bounded(reply.trim(), 600)),
                ),
            }
        }
    }
}

/// The plan that binds, and the one that may replace it.
#[derive(Debug, Clone, Default)]
pub struct Planning {
    pub frozen: Option<FrozenPlan>,
    pub(super) unfrozen: Option<Unfrozen>,
}

#[derive(Debug, Clone)]
pub(super) enum Unfrozen {
    /// An automatic plan, which the run freezes next.
    Proposal(String),
    /// A plan that a person must approve.
    Draft(Discussion),
}

impl Planning {
    pub fn draft(&self) -> Option<&Discussion> {
        match &self.unfrozen {
            Some(Unfrozen::Draft(discussion)) => Some(discussion),
            _ => None,
        }
    }

    pub(super) fn draft_mut(&mut self) -> Option<&mut Discussion> {
        match &mut self.unfrozen {
            Some(Unfrozen::Draft(discussion)) => Some(discussion),
            _ => None,
        }
    }

    pub fn proposal(&self) -> Option<&String> {
        match &self.unfrozen {
            Some(Unfrozen::Proposal(text)) => Some(text),
            _ => None,
        }
    }

    /// The newest text that the log has, frozen or not.
    pub fn latest_text(&self) -> Option<&String> {
        let drafted = self.draft().and_then(|draft| draft.text.as_ref());
        drafted
            .or(self.proposal())
            .or(self.frozen.as_ref().map(|plan| &plan.text))
    }

    /// Whether a person, and not only the Architect, stands behind the frozen plan.
    pub fn is_approved(&self) -> bool {
        self.frozen.as_ref().is_some_and(|plan| plan.approved)
    }

    /// The frozen plan, read. It has no stages when there is none.
    pub fn parsed(&self) -> crate::documents::plan::Plan {
        let text = self.frozen.as_ref().map_or("", |plan| &plan.text);
        crate::documents::plan::Plan::parse("plan", text, &[])
    }
}
