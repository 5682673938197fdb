//! All that opens what earlier versions stored. Nothing else knows of them.

use diablo_base::evidence::Proof;
use diablo_base::text::fingerprint;
use serde::Deserialize;
use serde_json::Value;

use crate::config::Worktree;
use crate::config::roles::{AgentCommand, Assignment, Protocol};
use crate::documents::verdict::Verdict;
use crate::history::event::Judgement;

/// A judgement in which `FAIL [environment]` may be a flag beside another verdict.
#[derive(Deserialize)]
pub(crate) struct AnyJudgement {
    verdict: Verdict,
    #[serde(default)]
    environment: bool,
    reply: String,
    proof: Option<Proof>,
}

impl From<AnyJudgement> for Judgement {
    fn from(stored: AnyJudgement) -> Self {
        Self {
            verdict: if stored.environment {
                Verdict::FailEnvironment
            } else {
                stored.verdict
            },
            reply: stored.reply,
            proof: stored.proof,
        }
    }
}

/// Whether a line is one of those, with no version, with which the TypeScript Diablo began a log.
pub fn is_typescripts_line(line: &[u8]) -> bool {
    let loose: Value = serde_json::from_slice(line).unwrap_or_default();
    loose["runId"].is_string() && loose.get("v").is_none()
}

/// Whether the TypeScript Diablo's `state.json` says that a person approved the plan.
pub fn typescript_approved_the_plan(state: &[u8]) -> bool {
    serde_json::from_slice::<Value>(state).is_ok_and(|state| state["status"] == "planned")
}

/// The folder beside an issue's worktree in which format 1 measured the base.
pub fn scratch_checkout(issue: &str) -> String {
    format!(".{issue}-scratch")
}

/// What a worktree of format 1 holds once it is set up, which must not happen a second time.
pub fn setup_fingerprint(Worktree { copy, setup }: &Worktree) -> String {
    fingerprint(&format!("Worktree {{ copy: {copy:?}, setup: {setup:?} }}"))
}

/// What format 1 stored with a thread that began from this brief.
pub fn thread_context(brief: &Value, launch: &AgentCommand, assignment: &Assignment) -> String {
    let Assignment {
        agent,
        provider,
        model,
        thinking,
    } = assignment;
    let (command, (initial, rest)) = (&launch.command, thinking.name().split_at(1));
    let protocol = if launch.protocol == Protocol::Pi {
        "Pi"
    } else {
        "Acp"
    };

    fingerprint(&format!(
        "{brief}Spec {{ launch: AgentCommand {{ protocol: {protocol}, command: {command:?} }}, \
         casting: Casting {{ agent: {agent:?}, provider: {provider:?}, model: {model:?}, \
         thinking: {}{rest} }} }}",
        initial.to_uppercase()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worktree_that_was_set_up_is_known() {
        let wanted = Worktree {
            copy: vec![".env".into()],
            setup: vec!["echo \"é\"".into()],
        };
        assert_eq!(setup_fingerprint(&wanted), "d841fbee77133009");
    }

    #[test]
    fn a_flag_becomes_the_verdict_on_the_environment() {
        let line = r#"{"verdict": "fail-implementation", "environment": true, "reply": "", "proof": null}"#;
        let read: Judgement = serde_json::from_str(line).unwrap();
        assert_eq!(read.verdict, Verdict::FailEnvironment);
    }
}
