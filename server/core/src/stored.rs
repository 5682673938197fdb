//! All that opens what earlier versions stored. Nothing else knows of them.

use diablo_base::text::fingerprint;
use diablo_base::{Action, Hint};
use serde_json::{Value, json};

use crate::config::Worktree;
use crate::config::roles::{AgentCommand, Assignment, Protocol};

/// A line of the log in today's form, if it is in an earlier one.
pub(crate) fn upgraded(kind: &str, line: &str) -> Option<Value> {
    let upgrade = match kind {
        "step-end" if line.contains(r#""environment":true"#) => judgement,
        "halt" => halt,
        "merge-failed" => merge_failure,
        _ => return None,
    };
    upgrade(serde_json::from_str(line).ok()?)
}

/// `FAIL [environment]` was a flag beside another verdict.
fn judgement(mut line: Value) -> Option<Value> {
    *line.pointer_mut("/outcome/verdict")? = "fail-environment".into();
    Some(line)
}

/// A halt had only its words.
fn halt(mut line: Value) -> Option<Value> {
    line.get("action").is_none().then_some(())?;
    let (cause, next) = (line["cause"].as_str()?.to_owned(), line["next"].as_str()?);
    line["action"] = json!(action_of(next).unwrap_or(Action::Run));
    line["reason"] = json!(if cause.starts_with("Reached limits.") {
        "limit"
    } else {
        "other"
    });
    line["brief"] = json!(pattern!(r"^(Stage [0-9]+) \(.*\)").replace(&cause, "$1"));
    Some(line)
}

/// A hint was the last line of the cause.
fn merge_failure(mut line: Value) -> Option<Value> {
    line.get("hint").is_none().then_some(())?;
    let whole = line["cause"].as_str()?.to_owned();
    let (cause, words) = whole.rsplit_once('\n')?;
    let issue = pattern!(r"`diablo \w+ ([^ `]+)").captures(words)?[1].to_owned();

    let parts = words
        .split('`')
        .enumerate()
        .map(|(at, part)| match action_of(part) {
            _ if at % 2 == 0 => part.into(),
            Some(action) => action.into(),
            None => format!("`{part}`").into(),
        });
    line["hint"] = json!(Hint {
        issue,
        parts: parts.collect()
    });
    line["cause"] = cause.into();
    Some(line)
}

fn action_of(command: &str) -> Option<Action> {
    let issue = command.split(' ').nth(2)?;
    Action::ALL
        .iter()
        .copied()
        .find(|action| action.command(issue) == command)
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

/// The folders in which format 1 measured.
pub fn checkouts_beside_the_worktree(issue: &str) -> [String; 2] {
    [format!(".{issue}-scratch"), format!(".{issue}-measure")]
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
    fn words_become_types() {
        let halt = json!({"cause": "Stage 1 (A): the Worker is blocked", "next": "diablo run a --note \"…\""});
        let halt = upgraded("halt", &halt.to_string()).unwrap();
        assert_eq!(
            [&halt["action"], &halt["brief"]],
            ["answer", "Stage 1: the Worker is blocked"]
        );

        let words = "`diablo update a --resolve` mends it. Or run `git merge`.";
        let failure = upgraded(
            "merge-failed",
            &json!({"cause": format!("No\n{words}")}).to_string(),
        )
        .unwrap();
        let hint: Hint = serde_json::from_value(failure["hint"].clone()).unwrap();
        assert_eq!(
            (hint.actions().next(), &*hint.to_string()),
            (Some(Action::Resolve), words)
        );

        let judged = r#"{"outcome":{"verdict":"fail-implementation","environment":true}}"#;
        assert_eq!(
            upgraded("step-end", judged).unwrap()["outcome"]["verdict"],
            "fail-environment"
        );
    }
}
