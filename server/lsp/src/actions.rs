//! Which actions an issue offers now.
//! Their titles and command names are a promise to users and plugins.

use diablo_conductor::{
    Action, CriterionId, Draft, Issue, IssueSnapshot, IssueView, Problem, Status, Tier, Waiting,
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
        }
    }

    pub fn with(self, key: &Key, arguments: Arguments) -> Command {
        self.on(Arguments {
            root: key.project.root().to_owned(),
            issue: Some(key.id.to_string()),
            ..arguments
        })
    }

    pub fn on(self, arguments: Arguments) -> Command {
        let title = match arguments.tier {
            Some(tier) => format!("Run with tier {tier}"),
            None => self.title().to_owned(),
        };
        Command::new(title, self.command(), Some(vec![json!(arguments)]))
    }
}

pub fn accept(key: &Key, criterion: CriterionId) -> Command {
    Verb::Accept.with(
        key,
        Arguments {
            criterion: Some(criterion),
            ..Arguments::default()
        },
    )
}

/// The likeliest next step comes first. An answer carries the id or hash of what it answers.
pub fn offered(
    key: &Key,
    snapshot: &IssueSnapshot,
    issue: &Issue,
    view: &IssueView,
    usual_tier: Tier,
    in_conversation: bool,
) -> Vec<Command> {
    use Verb::*;

    let hash = |draft: &Option<Draft>| draft.as_ref().map(|draft| draft.hash.clone());
    let gate = view.gate.as_ref().map(|gate| gate.id.clone());
    let mut tiers = [Tier::Standard, Tier::Quick, Tier::Strict];
    tiers.sort_by_key(|tier| *tier != usual_tier);
    let mut tiers = tiers.into_iter();

    let commands = verbs(snapshot, issue, view).into_iter().map(|verb| {
        let answers = match verb {
            ApprovePrd | RejectPrd => hash(&snapshot.prd),
            ApprovePlan => hash(&snapshot.plan),
            ApproveStage | DeclineStage => gate.clone(),
            _ => None,
        };
        let tier = (verb == Run).then(|| tiers.next()).flatten();
        let stage = view.stage.filter(|_| verb == ShowDiff && gate.is_some());
        verb.with(
            key,
            Arguments {
                answers,
                tier,
                stage,
                in_conversation,
                ..Arguments::default()
            },
        )
    });
    let mut commands: Vec<_> = commands.collect();

    let is_talking = view.intake || snapshot.is_negotiating();
    let was_cut_short = view.architect_failure.is_some()
        || (is_talking && view.waiting.is_none() && snapshot.architect_is_next());
    if let Some(first) = commands
        .first_mut()
        .filter(|_| was_cut_short && !view.running)
    {
        first.title = "Try again".into();
    }
    commands
}

/// The first state that fits decides.
fn verbs(snapshot: &IssueSnapshot, issue: &Issue, view: &IssueView) -> Vec<Verb> {
    use Verb::*;

    let when = |holds: bool, verb| holds.then_some(verb);
    let with =
        |some: &[Option<Verb>], rest: &[Verb]| some.iter().flatten().chain(rest).copied().collect();
    let (has_conflicts, has_comments) = (
        !view.conflicts.is_empty(),
        view.comments.iter().any(|comment| !comment.sent),
    );
    let update = if has_conflicts {
        Some(Resolve)
    } else {
        when(view.behind, Update)
    };
    let is_stale = view.proven() < view.criteria.len();

    match (view.waiting, view.status) {
        _ if view.running => vec![ShowTranscript, Say, ShowProgress, Cancel, ShowDiff],
        _ if view.intake && view.architect_failure.is_some() => {
            vec![SendAnswer, DiscardIntake, Doctor, ShowConversation]
        }
        (Some(Waiting::Prd), _) => vec![
            ApprovePrd,
            SendAnswer,
            RejectPrd,
            ShowPrd,
            DiscardIntake,
            ShowConversation,
        ],
        _ if view.intake => vec![SendAnswer, ShowConversation, DiscardIntake],
        (Some(Waiting::Plan), _) if view.architect_failure.is_some() => {
            vec![Send, ApprovePlan, DiscardDraft, Doctor, ShowPlan]
        }
        (Some(Waiting::Plan), _) if snapshot.can_discard_plan() => {
            vec![ApprovePlan, Send, DiscardDraft, ShowPlan, ShowConversation]
        }
        (Some(Waiting::Plan), _) => with(
            &[
                Some(ApprovePlan),
                Some(Plan),
                when(snapshot.plan.is_some(), ShowPlan),
            ],
            &[],
        ),
        (Some(Waiting::Stage), _) if has_comments => {
            vec![Resume, ApproveStage, DeclineStage, ShowDiff, ShowTranscript]
        }
        (Some(Waiting::Stage), _) => vec![ApproveStage, DeclineStage, ShowDiff, ShowTranscript],
        (None, Status::Done) if view.merged || snapshot.is_reverted() => with(
            &[when(is_stale, FollowUp), when(view.has_worktree, Clean)],
            &[ShowDiff, ShowReport, ShowTranscript],
        ),
        // The way on is an edit or a quick fix.
        (None, Status::Done)
            if view.criteria.is_empty() || issue.problems.iter().any(Problem::is_error) =>
        {
            vec![ShowDiff, ShowReport, ShowTranscript]
        }
        (None, Status::Done) if is_stale => {
            vec![Verify, RequestChanges, ShowDiff, ShowReport, ShowTranscript]
        }
        (None, Status::Done) => {
            let must_update = has_conflicts || view.merge_failure.is_some();
            let first = [
                when(has_comments, Resume),
                update.filter(|_| must_update),
                when(!has_conflicts, Merge),
            ];
            let then = [
                Some(ShowDiff),
                Some(RequestChanges),
                update.filter(|_| !must_update),
            ];
            with(
                &[first, then].concat(),
                &[Verify, ShowReport, ShowTranscript, Clean],
            )
        }
        (None, Status::NeedsHuman | Status::InProgress) => {
            let first = match view.question {
                Some(_) => [Answer, Resume, Plan],
                None if view.plan_at_fault => [Plan, Answer, ShowPlan],
                None if view
                    .halt
                    .as_ref()
                    .is_some_and(|halt| halt.action == Action::Verify) =>
                {
                    [Verify, Answer, Plan]
                }
                None => [Resume, Answer, Plan],
            };
            let (sooner, later) = match snapshot.is_red_on_base() {
                true => (update, None),
                false => (None, update),
            };
            let some = [
                &[sooner][..],
                &first.map(Some),
                &[Some(ShowTranscript), Some(ShowDiff), later],
            ]
            .concat();
            with(&some, &[ShowReport])
        }
        (None, _) if issue.is_idea() || issue.files.is_empty() => vec![StartIntake],
        (None, _) if view.architect_failure.is_some() => {
            vec![Plan, Doctor, Run, RunDirectly, Run, Run]
        }
        (None, _) if snapshot.is_negotiating() => {
            vec![Send, ShowConversation, Run, RunDirectly, Run, Run]
        }
        (None, _) => with(
            &[when(view.question.is_some(), Answer)],
            &[Run, RunDirectly, Run, Run, Plan, RunAll],
        ),
    }
}
