//! A file per kind of request. Each needs nothing but a [`Request`].

pub mod code_actions;
pub mod completion;
pub mod diagnostics;
pub mod evidence;
pub mod inline;
pub mod symbols;

use diablo_conductor::{CriterionView, Issue, IssueView, Placed, Plan, Problem};
use lsp_types::{Command, Range};

use crate::document::{Document, Kind};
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
            Kind::Issue(_) => self
                .issue
                .problems
                .iter()
                .filter(|problem| Some(problem.file.as_str()) == self.name())
                .cloned()
                .collect(),
            Kind::Plan(_) => self.plan().problems,
            Kind::Config => diablo_conductor::config_problems(&self.document.text.content),
            Kind::Conversation(_) | Kind::Transcript(_) | Kind::Work(..) | Kind::Misnamed(_) => {
                Vec::new()
            }
        }
    }

    fn actions(&self) -> Vec<Command> {
        let offered = || {
            let key = self.document.key()?;
            Some(crate::actions::offered(
                key,
                self.workspace.followed.get(key)?.snapshot.as_ref().ok()?,
                &self.issue,
                self.view.as_ref()?,
            ))
        };
        offered().unwrap_or_default()
    }

    /// What the run is doing or waiting for. None before anything has happened.
    fn headline(&self) -> Option<String> {
        let view = self.view.as_ref()?;
        let has_begun = view.running
            || view.intake
            || view.waiting.is_some()
            || view.status != diablo_conductor::Status::Open;
        let cost = Some(view.usage.to_string())
            .filter(|cost| !cost.is_empty())
            .map(|cost| format!(" · cost {cost}"));
        has_begun.then(|| format!("{}{}", view.headline, cost.unwrap_or_default()))
    }
}
