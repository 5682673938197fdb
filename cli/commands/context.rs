//! What a command inside a repository works with.

use diablo_conductor::{
    Conductor, Error, IssueId, IssueView, Issues, Listing, Outcome, Project, Result, Snapshots,
    Status,
};

use crate::args::{Format, Named};
use crate::exit::Exit;
use crate::terminal::input::{self, Input};
use crate::terminal::progress::Progress;
use crate::terminal::{self, Line};

pub struct Context {
    pub(super) conductor: Conductor,
    pub(super) format: Format,
    pub(super) progress: Progress,
    pub(super) input: Input,
}

impl Context {
    pub fn new(project: Project, format: Format, no_sandbox: bool) -> Self {
        terminal::conceal(diablo_conductor::secrets_of(&project));
        let progress = Progress::new(format);
        let shown = progress.clone();
        let mut conductor = Conductor::new(project, move |update| shown.show(update));
        if no_sandbox {
            conductor = conductor.without_sandbox();
        }
        let interrupted = conductor.clone();
        Self {
            input: Input::listen(move || interrupted.interrupt()),
            conductor,
            format,
            progress,
        }
    }

    pub(super) fn project(&self) -> &Project {
        self.conductor.project()
    }

    /// The named issue, or the one that a person at a terminal picks.
    pub(super) fn issue(&self, named: &Named) -> Result<IssueId> {
        if let Some(name) = &named.issue {
            return Issues(self.project()).find_issue(name);
        }

        let mut issues = Listing(self.project()).list();
        issues.sort_by_key(|issue| (!issue.running, issue.waiting.is_none(), issue.merged));
        let names: Vec<_> = issues
            .iter()
            .take(20)
            .map(|issue| issue.issue.as_str())
            .collect();
        if issues.is_empty() {
            return Err(Error::refused(
                "there are no issues in .scratch",
                "`diablo new <name>` starts one.",
            ));
        } else if !input::is_interactive() {
            return Err(Error::refused(
                "no issue was named",
                format!("Name one of: {}.", names.join(", ")),
            ));
        }

        let rows: Vec<_> = issues
            .iter()
            .map(|issue| {
                vec![
                    terminal::cell(&issue.issue),
                    terminal::cell(&issue.headline),
                ]
            })
            .collect();
        let chosen = input::choose(
            "Issue",
            &terminal::columns(&rows)
                .iter()
                .map(Line::render)
                .collect::<Vec<_>>(),
        )?;
        IssueId::new(&issues[chosen].issue)
    }

    pub(super) fn view(&self, id: &IssueId) -> Result<IssueView> {
        Ok(Snapshots(self.project())
            .snapshot(id)?
            .view(&Issues(self.project()).issue(id)?))
    }

    /// Ends a command that ran something, by saying where the issue stands.
    pub(super) fn conclude(&self, id: &IssueId, outcome: Result<Outcome>) -> Result<Exit> {
        self.progress.clear();
        let outcome = outcome?;

        if !self.format.json {
            // The halt must be shown even if the issue has become unreadable meanwhile.
            let issue = Issues(self.project())
                .issue(id)
                .unwrap_or_else(|_| diablo_conductor::Issue::assemble(Vec::new()));
            terminal::issue::summary(&Snapshots(self.project()).snapshot(id)?.view(&issue));
        }
        Ok(outcome.into())
    }

    pub(super) fn suggest_next(&self, id: &IssueId) -> Result<Exit> {
        let view = self.view(id)?;
        match &view.next {
            // A refusal at `strict` leaves no trace, and may be why the plan was approved.
            Some(command) if view.status == Status::Planned && view.tier.is_none() => {
                terminal::next(&format!("{command}, or {command} --tier strict"))
            }
            Some(command) => terminal::next(command),
            None => {}
        }
        Ok(Exit::Done)
    }
}
