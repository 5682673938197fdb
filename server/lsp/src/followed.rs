//! One issue that the server keeps up with, and what the editor is told about it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, SystemTime};

use diablo_conductor::{
    CriterionState, Entry, Error, Follower, Issue, IssueSnapshot, IssueView, Issues, Live,
    Milestone, Result, Snapshots, Tier, missing_agent,
};
use lsp_types::{
    Command, MessageType, WorkDoneProgress, WorkDoneProgressBegin, WorkDoneProgressEnd,
    WorkDoneProgressReport,
};
use serde_json::json;
use tokio::sync::mpsc;

use crate::actions::{Arguments, Verb};
use crate::commands::refusal::refuse;
use crate::document::Key;
use crate::editor::{Editor, Outgoing, PluginNotice, without_links};
use crate::pending::{LiveTranscript, PendingEdit};

/// Of the files that an intake wrote.
const MOST_SHOWN: usize = 5;
/// A commit made by hand touches none of the files that are polled.
const ASK_GIT: Duration = Duration::from_secs(2);
/// The name, time and size of some files.
pub type Stamp = Vec<Option<(PathBuf, SystemTime, u64)>>;

pub fn stamp(paths: impl IntoIterator<Item = PathBuf>) -> Stamp {
    paths
        .into_iter()
        .map(|path| {
            let found = path.metadata().ok()?;
            Some((path, found.modified().ok()?, found.len()))
        })
        .collect()
}

fn read_config(key: &Key) -> Option<Result<Tier>> {
    key.config_file().exists().then(|| key.project.usual_tier())
}

/// Includes whether it runs, since a killed run frees its lock and changes no file.
fn issue_stamp(key @ Key { project, id }: &Key) -> (Stamp, bool) {
    let paths = project.paths(id);
    (
        stamp(
            Issues(project)
                .issue_paths(id)
                .unwrap_or_default()
                .into_iter()
                .chain([
                    paths.log(),
                    paths.plan(),
                    paths.state().join("comments.json"),
                    key.config_file(),
                ]),
        ),
        Snapshots(project).is_running(id),
    )
}

/// The latest reading of an issue, and how much of it the editor has heard.
pub struct Followed {
    pub snapshot: Result<IssueSnapshot>,
    /// The issue as it is on disk.
    pub saved: Result<Issue>,
    pub pending_edit: Option<PendingEdit>,
    pub transcript: Option<LiveTranscript>,
    /// Questions that an editor with no buttons has shown. The same action again says yes.
    pub questions: Vec<(Verb, String)>,
    /// Words in the conversation that the person chose to leave unsent.
    pub left_words: Option<String>,
    /// Those that went into a comment, which may have been changed or dropped since.
    pub used_words: Vec<String>,
    /// The comment that the next words are for.
    pub commenting: Option<Arguments>,
    pub missing_agent: Option<Error>,
    /// The person has acted on the issue in this editor.
    pub was_asked_here: bool,
    /// The tier that the config sets, or its fault. None if there is no config.
    pub config: Option<Result<Tier>>,
    pub progress: Option<(String, mpsc::UnboundedSender<WorkDoneProgress>)>,
    stamp: (Stamp, bool),
    pub since: Instant,
    read_at: Instant,
    log: Follower,
    /// What a run had logged before this editor came to it.
    backlog: Vec<Entry>,
    told_live: Option<Live>,
    /// The latest entry that deserves a message once the command has ended.
    news: Option<Entry>,
}

impl Followed {
    pub fn new(key: &Key) -> Self {
        let stamp = issue_stamp(key);

        let mut log = Follower::new(&key.project.paths(&key.id).log());
        let mut backlog = log.entries().unwrap_or_default();
        Entry::keep_latest_run(&mut backlog);
        backlog.retain(|_| stamp.1);

        let (snapshot, saved) = (
            Snapshots(&key.project).snapshot(&key.id),
            Issues(&key.project).issue(&key.id),
        );
        Self {
            snapshot,
            saved,
            stamp,
            since: Instant::now(),
            read_at: Instant::now(),
            log,
            backlog,
            told_live: None,
            pending_edit: None,
            transcript: None,
            questions: Vec::new(),
            left_words: None,
            used_words: Vec::new(),
            missing_agent: missing_agent(&key.project),
            commenting: None,
            was_asked_here: false,
            config: read_config(key),
            progress: None,
            news: None,
        }
    }

    pub fn view(&self) -> Option<IssueView> {
        Some(self.snapshot.as_ref().ok()?.view(self.saved.as_ref().ok()?))
    }

    pub fn tier(&self) -> Tier {
        self.config
            .clone()
            .and_then(Result::ok)
            .unwrap_or(Tier::Standard)
    }

    pub fn is_running(&self) -> bool {
        self.snapshot
            .as_ref()
            .is_ok_and(|snapshot| snapshot.running)
    }

    /// Reads again what has changed, and tells whether anything that is shown has.
    pub fn refresh(&mut self, key: &Key, force: bool) -> bool {
        let stamp = issue_stamp(key);
        let touched = stamp != self.stamp;
        let due = self.read_at.elapsed() > ASK_GIT
            && self.snapshot.as_ref().is_ok_and(IssueSnapshot::has_proof);
        if !(touched || due || force) {
            return false;
        }

        let before = (!touched).then(|| json!(self.view()));
        (self.snapshot, self.saved) = (
            Snapshots(&key.project).snapshot(&key.id),
            Issues(&key.project).issue(&key.id),
        );
        (self.config, self.missing_agent) = (read_config(key), missing_agent(&key.project));
        (self.stamp, self.read_at) = (stamp, Instant::now());
        before.is_none_or(|before| before != json!(self.view()))
    }

    /// Passes on the log's new entries and the heartbeat.
    pub fn relay(&mut self, key: &Key, editor: &Editor) {
        let about = |mut params: serde_json::Value| {
            (params["root"], params["issue"]) = (json!(key.project.root()), json!(key.id));
            params
        };

        let mut stepped = false;
        for entry in self
            .backlog
            .drain(..)
            .chain(self.log.entries().unwrap_or_default())
        {
            stepped |= entry.milestone == Some(Milestone::StepStarted);
            if entry.text.is_some() {
                editor.tell_plugin(PluginNotice::Event, about(json!(entry)));
            }

            if matches!(
                entry.milestone,
                Some(
                    Milestone::ArchitectAnswered
                        | Milestone::RunClosed
                        | Milestone::TurnFailed
                        | Milestone::Merged
                        | Milestone::MergeFailed
                        | Milestone::IntakeDone
                        | Milestone::PlanFrozen
                )
            ) {
                self.news = Some(entry);
            }
        }

        let running = self.is_running();
        if self.progress.is_none() && (running || stepped) && editor.abilities.progress {
            self.progress = Some(begin_progress(key.id.as_str(), true, editor));
        }

        let live = running
            .then(|| Snapshots(&key.project).live(&key.id))
            .flatten();
        if let Ok(snapshot) = &mut self.snapshot {
            snapshot.live.clone_from(&live);
        }

        if std::mem::replace(&mut self.told_live, live.clone()) != live
            && let Some(live) = live
        {
            let (cost, activity) = (live.usage.to_string(), live.doing());
            editor.tell_plugin(
                PluginNotice::Live,
                about(json!({"label": live.label, "activity": activity, "cost": cost})),
            );
            let message = [live.label, cost, activity]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(" · ");
            let report = WorkDoneProgressReport {
                message: Some(without_links(&message)),
                cancellable: Some(true),
                percentage: None,
            };
            if let Some((_, reports)) = &self.progress {
                let _ = reports.send(WorkDoneProgress::Report(report));
            }
        }

        if !running {
            self.conclude(key, editor);
        }
    }

    /// Ends the progress report, and sums up in one message if there is news.
    fn conclude(&mut self, key: &Key, editor: &Editor) {
        if let Some((_, reports)) = self.progress.take() {
            // This may arrive after the message below, and an end with no words makes Helix clear that.
            let headline = self.view().map_or("Ended".into(), |view| view.headline);
            let message = Some(without_links(&headline));
            let _ = reports.send(WorkDoneProgress::End(WorkDoneProgressEnd { message }));
        }

        let Some((news, view)) = self.news.take().and_then(|news| Some((news, self.view()?)))
        else {
            return;
        };

        let prd = self
            .snapshot
            .as_ref()
            .ok()
            .and_then(|snapshot| snapshot.prd.as_ref());
        if let Some(prd) = prd.filter(|_| self.was_asked_here) {
            editor.show_aside(&prd.path);
        }

        if news.milestone == Some(Milestone::IntakeDone) && self.was_asked_here {
            let written: BTreeSet<_> = view.criteria.iter().map(|shown| &shown.file).collect();
            // The first comes last, so that it ends on top.
            for file in written.into_iter().take(MOST_SHOWN).rev() {
                editor.show_aside(&key.project.root().join(file));
            }
        }

        let missing = view.criteria.iter().find(|shown| {
            shown.state == CriterionState::Missing
                && shown.criterion.check.is_none()
                && view.halt.is_some()
        });
        let accept = missing.map(|shown| Command {
            title: format!("Accept {}", shown.criterion.id),
            ..crate::offers::accept(key, shown.criterion.id)
        });
        let (kind, words) = match (&view.halt, &view.merge_failure) {
            _ if news.milestone == Some(Milestone::TurnFailed) => {
                (MessageType::ERROR, news.text.unwrap_or_default())
            }
            (_, Some(error)) if self.was_asked_here => {
                let cause = format!("{}: Done, and not merged. {}", key.id, error.cause);
                return refuse(
                    editor,
                    Some(key),
                    &Error {
                        cause,
                        ..error.clone()
                    },
                );
            }
            (_, Some(_)) => (MessageType::WARNING, view.headline),
            (Some(_), _) => (MessageType::WARNING, view.headline),
            _ => (MessageType::INFO, view.in_brief()),
        };

        editor.offer(kind, &format!("{}: {words}", key.id), accept);
    }
}

/// The token is new each time, since an editor takes each only once.
pub fn begin_progress(
    id: &str,
    is_cancellable: bool,
    editor: &Editor,
) -> (String, mpsc::UnboundedSender<WorkDoneProgress>) {
    static BEGUN: AtomicU32 = AtomicU32::new(0);
    let token = format!("diablo/{id}/{}", BEGUN.fetch_add(1, Ordering::Relaxed));
    let (reports, receiver) = mpsc::unbounded_channel();

    let begin = WorkDoneProgressBegin {
        title: format!("Diablo: {id}"),
        cancellable: Some(is_cancellable),
        ..WorkDoneProgressBegin::default()
    };
    let _ = reports.send(WorkDoneProgress::Begin(begin));
    editor.send(Outgoing::Progress(token.clone(), receiver));

    (token, reports)
}
