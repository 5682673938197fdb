//! Which actions an issue offers now.

use diablo_conductor::{
    Action, CriterionId, Delivery, Draft, Issue, IssueSnapshot, IssueView, Problem, Status, Tier,
    Waiting,
};
use lsp_types::Command;

use crate::actions::{Arguments, Verb};
use crate::document::Key;

/// Of one kind, so that a menu stays short.
const MOST_ALIKE: usize = 5;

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
            ApprovePrd | RejectPrd => hash(&snapshot.prd).or(hash(&snapshot.rejected_prd)),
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
    if !view.running {
        let after_the_first = commands.len().min(1);
        commands.splice(after_the_first..after_the_first, about_findings(key, view));
    }
    if let Some(at) = commands
        .iter()
        .position(|one| one.command == ShowDiff.command())
        && view.changed_since_review
    {
        commands.insert(
            at + 1,
            ShowChangesSinceReview.with(key, Arguments::default()),
        );
    }
    if snapshot.has_work_to_discard() {
        let verbs = [Try, DiscardWork].into_iter();
        commands.extend(verbs.map(|verb| verb.with(key, Arguments::default())));
    }
    commands
}

/// The answers that only a person can give to single findings.
fn about_findings(key: &Key, view: &IssueView) -> Vec<Command> {
    let changed = view
        .changed_behaviour
        .iter()
        .filter(|one| !one.is_explained());
    let allowing = changed.take(MOST_ALIKE).map(|one| {
        let arguments = Arguments {
            test: Some(one.test.clone()),
            ..Arguments::default()
        };
        Verb::AllowChange.titled(format!("Allow the change to {}", one.test), key, arguments)
    });
    let cases = view.counterexamples.iter().filter(|case| case.fails());
    let dropping = cases.take(MOST_ALIKE).map(|case| {
        let arguments = Arguments {
            number: Some(case.number),
            ..Arguments::default()
        };
        Verb::DropCase.titled(
            format!("Drop counter-example {}", case.number),
            key,
            arguments,
        )
    });

    let unseen = view
        .messages
        .iter()
        .filter(|one| one.state == Delivery::Unseen && !view.merged);
    let words = unseen
        .map(|one| one.text.clone())
        .reduce(|all, next| format!("{all}\n\n{next}"));
    let resending = words.map(|words| {
        let arguments = Arguments {
            note: Some(words),
            ..Arguments::default()
        };
        Verb::RequestChanges.titled("Send the unseen message to a Worker", key, arguments)
    });
    allowing.chain(dropping).chain(resending).collect()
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
        _ if snapshot.rejected_prd.is_some() => {
            vec![
                SendAnswer,
                ApprovePrd,
                ShowPrd,
                ShowConversation,
                DiscardIntake,
            ]
        }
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
        (None, Status::Done) if view.merged || view.reverted => with(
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
            &[Run, RunDirectly, Plan, Run, Run, RunAll],
        ),
    }
}
