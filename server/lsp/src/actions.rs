//! Which actions an issue offers now.
//! Their titles and command names are a promise to users and plugins.

use diablo_conductor::{
    CriterionId, Draft, Issue, IssueSnapshot, IssueView, Status, Tier, Waiting,
};
use lsp_types::Command;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::document::Key;

macro_rules! verbs {
    ($($verb:ident = $command:literal,)*) => {
        /// Something that a person can ask for.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Verb { $($verb),* }

        impl Verb {
            pub const ALL: &[Self] = &[$(Self::$verb),*];

            /// Its name in `workspace/executeCommand`.
            pub fn command(self) -> String {
                match self { $(Self::$verb => $command.into()),* }
            }
        }
    };
}

verbs! {
    Run = "diablo.run",
    RunDirectly = "diablo.runDirectly",
    Do = "diablo.do",
    RunAll = "diablo.runAll",
    Resume = "diablo.resume",
    Plan = "diablo.plan",
    Send = "diablo.send",
    ApprovePlan = "diablo.approvePlan",
    DiscardDraft = "diablo.discardDraft",
    StartIntake = "diablo.startIntake",
    SendAnswer = "diablo.sendAnswer",
    ApprovePrd = "diablo.approvePrd",
    RejectPrd = "diablo.rejectPrd",
    Cancel = "diablo.cancel",
    ApproveStage = "diablo.approveStage",
    DeclineStage = "diablo.declineStage",
    Accept = "diablo.accept",
    Merge = "diablo.merge",
    RequestChanges = "diablo.requestChanges",
    Verify = "diablo.verify",
    Clean = "diablo.clean",
    NewIssue = "diablo.newIssue",
    ShowProgress = "diablo.showProgress",
    ShowDiff = "diablo.showDiff",
    ShowReport = "diablo.showReport",
    ShowPlan = "diablo.showPlan",
    ShowTranscript = "diablo.showTranscript",
    Say = "diablo.say",
    ShowConversation = "diablo.showConversation",
}

/// The one argument of every command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Arguments {
    pub root: std::path::PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    /// The gate's id, or the hash of the plan or PRD, that the answer is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub criterion: Option<CriterionId>,
    /// In place of what is typed in the conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

fn command(key: &Key, title: &str, verb: Verb, arguments: Arguments) -> Command {
    let arguments = Arguments {
        root: key.project.root().to_owned(),
        issue: Some(key.id.to_string()),
        ..arguments
    };
    Command::new(
        title.to_owned(),
        verb.command(),
        Some(vec![json!(arguments)]),
    )
}

pub fn accept(key: &Key, criterion: CriterionId) -> Command {
    command(
        key,
        "Accept criterion",
        Verb::Accept,
        Arguments {
            criterion: Some(criterion),
            ..Arguments::default()
        },
    )
}

/// The first state that fits decides. An answer carries the id or hash of what it answers.
pub fn offered(
    key: &Key,
    snapshot: &IssueSnapshot,
    issue: &Issue,
    view: &IssueView,
) -> Vec<Command> {
    use Verb::*;
    let plain = |title, verb| command(key, title, verb, Arguments::default());
    let answering = |title, verb, answers| {
        command(
            key,
            title,
            verb,
            Arguments {
                answers,
                ..Arguments::default()
            },
        )
    };

    let hash = |draft: &Option<Draft>| draft.as_ref().map(|draft| draft.hash.clone());
    let gate = view.gate.as_ref().map(|gate| gate.id.clone());
    let (diff, report) = (
        plain("Show diff", ShowDiff),
        plain("Show report", ShowReport),
    );
    let (plan, conversation) = (
        plain("Plan with the Architect", Plan),
        plain("Show conversation", ShowConversation),
    );

    match (view.waiting, view.status) {
        _ if view.running => vec![
            plain("Show transcript", ShowTranscript),
            plain("Send to agent", Say),
            plain("Show progress", ShowProgress),
            plain("Cancel run", Cancel),
        ],
        (Some(Waiting::Prd), _) => vec![
            plain("Send answer", SendAnswer),
            answering("Approve PRD", ApprovePrd, hash(&snapshot.prd)),
            answering("Reject PRD", RejectPrd, hash(&snapshot.prd)),
            conversation,
        ],
        _ if view.intake => vec![plain("Send answer", SendAnswer), conversation],
        (Some(Waiting::Plan), _) => vec![
            plain("Send to Architect", Send),
            answering("Approve plan", ApprovePlan, hash(&snapshot.plan)),
            plain("Discard draft", DiscardDraft),
            plain("Show plan", ShowPlan),
            conversation,
        ],
        (Some(Waiting::Stage), _) => {
            vec![
                answering("Approve stage", ApproveStage, gate.clone()),
                answering("Decline stage", DeclineStage, gate),
                diff,
            ]
        }
        (None, Status::Done) if view.merged => [diff, report]
            .into_iter()
            .chain(view.has_worktree.then(|| plain("Clean up", Clean)))
            .collect(),
        (None, Status::Done) => vec![
            plain("Merge", Merge),
            plain("Request changes", RequestChanges),
            plain("Verify again", Verify),
            diff,
            report,
            plain("Clean up", Clean),
        ],
        (None, Status::NeedsHuman | Status::InProgress) => {
            vec![plain("Resume run", Resume), plan, report, diff]
        }
        (None, _) if issue.is_idea() => vec![plain("Start intake", StartIntake)],
        (None, _) => {
            let run = |tier| {
                command(
                    key,
                    &format!("Run with tier {tier}"),
                    Run,
                    Arguments {
                        tier: Some(tier),
                        ..Arguments::default()
                    },
                )
            };
            [plain("Run directly", RunDirectly)]
                .into_iter()
                .chain(Tier::ALL.map(run))
                .chain([plan, plain("Run all ready issues", RunAll)])
                .collect()
        }
    }
}
