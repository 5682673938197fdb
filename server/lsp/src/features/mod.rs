//! A file per kind of request. Each needs nothing but a [`Request`].

pub mod code_actions;
pub mod completion;
pub mod diagnostics;
pub mod evidence;
pub mod inline;
pub mod symbols;

use diablo_conductor::{
    Criterion, CriterionView, Edit, Issue, IssueView, Placed, Plan, Problem, Topic,
};
use lsp_types::{Command, Range};

use crate::actions::{Arguments, Verb};
use crate::document::{Document, Kind};
use crate::followed::Followed;
use crate::workspace::Workspace;

/// A document with its issue, as the editor has them.
pub struct Request<'a> {
    pub workspace: &'a Workspace,
    pub document: &'a Document,
    pub issue: Issue,
    pub view: Option<IssueView>,
}

impl<'a> Request<'a> {
    pub fn new(workspace: &'a Workspace, document: &'a Document) -> Self {
        let issue = document
            .key()
            .map_or_else(|| Issue::assemble(Vec::new()), |key| workspace.issue(key));
        Self {
            view: document.key().and_then(|key| workspace.view(key, &issue)),
            workspace,
            document,
            issue,
        }
    }

    fn followed(&self) -> Option<&Followed> {
        self.workspace.followed.get(self.document.key()?)
    }

    fn name(&self) -> Option<&str> {
        self.document.parsed.as_ref().map(|file| file.name())
    }

    /// The criteria that stand in this document.
    fn criteria(&self) -> impl Iterator<Item = (&Placed, &CriterionView)> {
        let all = self
            .issue
            .criteria
            .iter()
            .zip(self.view.iter().flat_map(|view| &view.criteria));
        all.filter(|(_, shown)| Some(shown.file.as_str()) == self.name())
    }

    /// The first heading, or else the first line.
    fn title(&self) -> Range {
        let heading = self.document.parsed.as_ref().and_then(|file| file.title());
        self.document
            .text
            .range(&heading.map_or_else(|| self.document.text.line(0), |(_, span)| span))
    }

    fn plan(&self) -> Plan {
        let ids: Vec<_> = self
            .issue
            .criteria
            .iter()
            .map(|placed| placed.criterion.id)
            .collect();
        Plan::parse("plan", &self.document.text.content, &ids)
    }

    fn problems(&self) -> Vec<Problem> {
        match &self.document.kind {
            // The criteria come out of the intake.
            Kind::Issue(_)
                if self.issue.is_idea() && self.view.as_ref().is_some_and(|view| view.intake) =>
            {
                Vec::new()
            }
            Kind::Issue(_) => self
                .issue
                .problems
                .iter()
                .filter(|problem| Some(problem.file.as_str()) == self.name())
                .cloned()
                .collect(),
            Kind::Plan(_) => self.plan().problems,
            Kind::Config => diablo_conductor::config_problems(&self.document.text.content),
            Kind::Conversation(_)
            | Kind::Transcript(_)
            | Kind::Diff(_)
            | Kind::Work(..)
            | Kind::Wish(_)
            | Kind::Misnamed(_) => Vec::new(),
        }
    }

    pub fn actions(&self) -> Vec<Command> {
        if let Kind::Wish(project) = &self.document.kind {
            return crate::wish::actions(project, &self.document.text.content);
        } else if let Some((key, followed)) = self.document.key().zip(self.followed())
            && followed
                .snapshot
                .as_ref()
                .is_err_and(|error| error.topic == Some(Topic::DamagedLog))
        {
            return vec![Verb::ShowLog.with(key, Arguments::default())];
        }

        let offered = || {
            let (key, view) = (self.document.key()?, self.view.as_ref()?);
            let (followed, kind) = (self.followed()?, &self.document.kind);
            let in_conversation = matches!(kind, Kind::Conversation(_));
            let mut actions = crate::offers::offered(
                key,
                followed.snapshot.as_ref().ok()?,
                &self.issue,
                view,
                followed.tier(),
                in_conversation,
            );

            if let Some(comment) = followed.commenting.clone().filter(|_| in_conversation) {
                let title = format!(
                    "Send as comment on {}",
                    comment.place.as_deref().unwrap_or_default()
                );
                actions.insert(
                    0,
                    Verb::Comment.titled(
                        title,
                        key,
                        Arguments {
                            in_conversation,
                            ..comment
                        },
                    ),
                );
            } else if matches!(kind, Kind::Plan(_)) && !self.plan().comments.is_empty() {
                actions.push(Verb::DropComments.with(key, Arguments::default()));
            } else if self.config_fault().is_some() && !view.running {
                actions.insert(0, Verb::ShowConfig.with(key, Arguments::default()));
            } else if self.lacks_config() {
                actions.insert(0, Verb::Init.with(key, Arguments::default()));
            } else if self.missing_agent().is_some() {
                actions.insert(0, Verb::Doctor.with(key, Arguments::default()));
            }
            Some(actions)
        };
        offered().unwrap_or_default()
    }

    /// Offered on a criterion that is missing.
    fn accept(&self, shown: &CriterionView) -> Option<Command> {
        let is_idle = self.view.as_ref().is_some_and(|view| !view.running);
        let key = self
            .document
            .key()
            .filter(|_| is_idle && shown.state == diablo_conductor::CriterionState::Missing)?;
        Some(crate::offers::accept(key, shown.criterion.id))
    }

    fn lacks_config(&self) -> bool {
        self.followed()
            .is_some_and(|followed| followed.config.is_none())
            && !self.has_begun()
    }

    fn config_fault(&self) -> Option<&diablo_conductor::Error> {
        self.followed()?.config.as_ref()?.as_ref().err()
    }

    /// Only while the issue may still need one.
    fn missing_agent(&self) -> Option<&diablo_conductor::Error> {
        let needs_one =
            |view: &IssueView| !view.running && view.status != diablo_conductor::Status::Done;
        self.followed()?
            .missing_agent
            .as_ref()
            .filter(|_| self.view.as_ref().is_some_and(needs_one))
    }

    fn has_begun(&self) -> bool {
        let snapshot = self
            .followed()
            .and_then(|followed| followed.snapshot.as_ref().ok());
        let is_negotiating = snapshot.is_some_and(|snapshot| snapshot.is_negotiating());

        self.view.as_ref().is_some_and(|view| {
            let is_talking = is_negotiating
                || view.intake
                || view.waiting.is_some()
                || view.architect_failure.is_some();
            view.running || is_talking || view.status != diablo_conductor::Status::Open
        })
    }

    /// The edits that tick this document's proven criteria, once the issue is done.
    pub fn ticks(&self) -> Vec<Edit> {
        let is_done = |view: &&IssueView| view.status == diablo_conductor::Status::Done;
        let file = self
            .issue
            .files
            .iter()
            .position(|file| Some(file.name()) == self.name());
        let Some((view, file)) = self.view.as_ref().filter(is_done).zip(file) else {
            return Vec::new();
        };

        let is_proven = |criterion: &Criterion| {
            view.criteria
                .iter()
                .any(|shown| shown.criterion == *criterion && shown.state.is_proven())
        };
        self.issue.ticks(file, is_proven)
    }

    /// What the run is doing or waiting for. None before anything has happened.
    fn headline(&self) -> Option<String> {
        let view = self.view.as_ref()?;

        let cost = Some(view.usage.to_string())
            .filter(|cost| !cost.is_empty())
            .map(|cost| format!(" · cost {cost}"));
        self.has_begun()
            .then(|| format!("{}{}", view.in_brief(), cost.unwrap_or_default()))
    }
}
