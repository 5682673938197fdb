//! One question to an agent, for a command that keeps no log.

use std::path::Path;
use std::time::Duration;

use diablo_base::text::printable;
use diablo_host::process::{Launcher, awake};

use super::conversation::Conversation;
use super::events::{AgentEvent, TurnEnd};
use super::pool::AgentPool;
use super::spec::Memory;
use crate::store::step::CurrentStep;
use crate::{Error, Result, Role};

/// Someone is waiting for the answer, so a provider gets only a few short waits.
const WAITS: [u64; 3] = [2, 8, 30];

/// The reply, and whether it is whole. What it costs goes to `step`.
pub(crate) async fn ask(
    agents: &mut AgentPool,
    role: Role,
    launcher: &Launcher,
    folder: &Path,
    prompt: &str,
    step: &CurrentStep,
    most_usd: Option<f64>,
) -> Result<(String, bool)> {
    let mut waits = WAITS.iter();
    loop {
        let mut agent = agents.conversation(role, launcher, folder, Memory::None)?;
        let turn = awake::within(
            launcher.time_limit,
            take_turn(&mut agent, prompt, step, most_usd),
        );
        let end = launcher.cancel.run_until_cancelled(turn).await;
        let last_words = agent.close().await;

        let cause = match end.ok_or_else(Error::interrupted)? {
            Some(TurnEnd::Reply(text)) => return Ok((printable(&text), true)),
            Some(TurnEnd::CutOff(text)) => return Ok((printable(&text), false)),
            Some(TurnEnd::Unavailable { error, until: None })
                if let Some(seconds) = waits.next() =>
            {
                step.doing(&format!("retrying after: {error}"));
                launcher
                    .cancel
                    .run_until_cancelled(tokio::time::sleep(Duration::from_secs(*seconds)))
                    .await;
                continue;
            }
            Some(TurnEnd::Failed(error) | TurnEnd::Unavailable { error, .. }) => error,
            Some(TurnEnd::Exited) => last_words,
            None => "It was stopped at limits.stepTimeoutMs.".into(),
        };
        return Err(
            Error::failed(format!("The {role} could not answer\n{cause}"))
                .hint("Fix that, and repeat the command."),
        );
    }
}

async fn take_turn(
    agent: &mut Conversation,
    prompt: &str,
    step: &CurrentStep,
    most_usd: Option<f64>,
) -> TurnEnd {
    if let Err(end) = agent.ready(most_usd).await {
        return end;
    }
    agent.send(prompt).await;
    loop {
        match agent.next_event().await {
            AgentEvent::ToolCall(call) => step.doing(&call),
            AgentEvent::Usage { usage, more } => {
                step.spend(usage);
                if more && most_usd.is_some() && step.step_usage().cost_usd >= most_usd {
                    return TurnEnd::Failed("It reached limits.maxCostUsd.".into());
                }
            }
            AgentEvent::Ended(end) => return end,
            _ => {}
        }
    }
}
