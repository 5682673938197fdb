//! What a person can ask for. The titles and command names are a promise to users and plugins.

use diablo_conductor::{CriterionId, Tier};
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
    Answer = "diablo.answer",
    DiscardIntake = "diablo.discardIntake",
    DropComments = "diablo.dropComments",
    Comment = "diablo.comment",
    Update = "diablo.update",
    Resolve = "diablo.resolve",
    ShowPrd = "diablo.showPrd",
    Init = "diablo.init",
    Doctor = "diablo.doctor",
    ShowConfig = "diablo.showConfig",
    FollowUp = "diablo.followUp",
    ShowConversation = "diablo.showConversation",
    ShowChangesSinceReview = "diablo.showChangesSinceReview",
    DiscardWork = "diablo.discardWork",
    DropComment = "diablo.dropComment",
    AllowChange = "diablo.allowChange",
    DropCase = "diablo.dropCase",
    Try = "diablo.try",
    ShowLog = "diablo.showLog",
    Prove = "diablo.prove",
    ProveAndJudge = "diablo.proveAndJudge",
}

/// The one argument of every command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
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
    /// The action was offered in the conversation, so it may send what is typed there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_conversation: bool,
    /// The stage whose diff is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// The `path:line` that a comment is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// That line as the person read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_text: Option<String>,
    /// Of the comment or the counter-example that is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
    /// The old test whose change is allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// A small change starts from the working tree, and ends there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub here: bool,
    /// The questions that the person has said yes to, by their fingerprints.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirmed: Vec<String>,
}

impl Verb {
    /// The title that it has wherever no state gives it a better one.
    pub fn title(self) -> &'static str {
        match self {
            Self::Run => "Run",
            Self::RunDirectly | Self::Do => "Run directly",
            Self::RunAll => "Run all ready issues",
            Self::Resume => "Resume run",
            Self::Plan => "Plan with the Architect",
            Self::Send => "Send to Architect",
            Self::ApprovePlan => "Approve plan",
            Self::DiscardDraft => "Discard draft",
            Self::StartIntake => "Start intake",
            Self::SendAnswer => "Send answer",
            Self::ApprovePrd => "Approve PRD",
            Self::RejectPrd => "Reject PRD",
            Self::Cancel => "Cancel run",
            Self::ApproveStage => "Approve stage",
            Self::DeclineStage => "Decline stage",
            Self::Accept => "Accept criterion",
            Self::Merge => "Merge",
            Self::RequestChanges => "Request changes",
            Self::Verify => "Verify again",
            Self::Clean => "Clean up",
            Self::NewIssue => "New issue",
            Self::ShowProgress => "Show progress",
            Self::ShowDiff => "Show diff",
            Self::ShowReport => "Show report",
            Self::ShowPlan => "Show plan",
            Self::ShowTranscript => "Show transcript",
            Self::Say => "Send to agent",
            Self::Answer => "Answer and resume",
            Self::DiscardIntake => "Discard intake",
            Self::DropComments => "Drop the plan's comments",
            Self::Comment => "Comment on this line",
            Self::Update => "Update from target",
            Self::Resolve => "Resolve conflicts",
            Self::ShowPrd => "Show PRD",
            Self::Init => "Set up Diablo",
            Self::Doctor => "Check the setup",
            Self::ShowConfig => "Open the config",
            Self::FollowUp => "Start a follow-up issue",
            Self::ShowConversation => "Show conversation",
            Self::ShowChangesSinceReview => "Show changes since review",
            Self::DiscardWork => "Discard work",
            Self::DropComment => "Drop comment",
            Self::AllowChange => "Allow the changed behaviour",
            Self::DropCase => "Drop counter-example",
            Self::Try => "Try the result",
            Self::ShowLog => "Open the damaged log",
            Self::Prove => "Prove my changes",
            Self::ProveAndJudge => "Prove and judge my changes",
        }
    }

    pub fn with(self, key: &Key, arguments: Arguments) -> Command {
        self.on(Arguments {
            root: key.project.root().to_owned(),
            issue: Some(key.id.to_string()),
            ..arguments
        })
    }

    pub fn titled(self, title: impl Into<String>, key: &Key, arguments: Arguments) -> Command {
        Command {
            title: title.into(),
            ..self.with(key, arguments)
        }
    }

    pub fn on(self, arguments: Arguments) -> Command {
        let title = match arguments.tier {
            Some(tier) => format!("Run with tier {tier}"),
            None => self.title().to_owned(),
        };
        Command::new(title, self.command(), Some(vec![json!(arguments)]))
    }
}
