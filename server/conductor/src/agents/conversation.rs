//! One agent process, and the conversation with it.

use std::path::Path;
use std::time::Duration;

use diablo_base::evidence::{CASES, EVIDENCE};
use diablo_core::config::roles::Protocol;
use diablo_host::process::output::Tail;
use diablo_host::process::{Child, Launcher, Pipes, Streams, failure};
use tokio::task::JoinHandle;

use super::events::{AgentEvent, Ready, TurnEnd};
use super::spec::{INSTALL_PI, Memory, Spec};
use super::{acp, pi};
use crate::{Error, Result, Topic};

pub(super) const PROBE_LIMIT: Duration = Duration::from_secs(90);

pub(super) enum Link {
    Pi(Box<pi::Link>),
    Acp(Box<acp::Link>),
}

pub(crate) struct Conversation {
    pub(super) link: Link,
    child: Child,
    stderr: JoinHandle<String>,
}

impl Conversation {
    /// Starts the process. No model is called before [`Self::send`].
    pub(super) fn start(
        spec: &Spec,
        launcher: &Launcher,
        folder: &Path,
        memory: Memory,
    ) -> Result<Self> {
        let launch = &spec.launch;
        let process = match memory {
            Memory::Kept { folder: own, .. } => spec.process(folder, Some(own)),
            // Only a Worker and an Architect keep their conversations, and neither judges.
            Memory::None => spec
                .process(folder, None)
                .lending(CASES, &launcher.environment.cases),
        };
        let process = process.lending(EVIDENCE, &launcher.environment.evidence);
        let process = match launch.protocol {
            Protocol::Pi => process.args(pi::arguments(spec, folder, memory)),
            // Claude Code and Codex would pay for one more request after each turn, to guess what
            // a person types next.
            Protocol::Acp => process
                .env("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false")
                .env("CODEX_ACP_PROMPT_SUGGESTIONS", "false"),
        };

        let (
            child,
            Pipes {
                stdin,
                stdout,
                stderr,
            },
        ) = launcher.spawn(&process, Streams::Dialogue)?;
        let (stdin, stdout) = stdin
            .zip(stdout)
            .ok_or_else(|| Error::failed("the agent has no pipes"))?;
        let link = match launch.protocol {
            Protocol::Pi => Link::Pi(Box::new(pi::Link::new(stdin, stdout, memory))),
            Protocol::Acp => Link::Acp(Box::new(acp::Link::new(
                stdin, stdout, folder, spec, memory,
            ))),
        };
        Ok(Self {
            link,
            child,
            stderr: tokio::spawn(Tail::of(stderr)),
        })
    }

    /// Starts an agent only to ask it something that calls no model. Refuses if it cannot answer.
    pub(super) async fn probe<T>(
        spec: &Spec,
        launcher: &Launcher,
        root: &Path,
        ask: impl AsyncFnOnce(&mut Self) -> Result<T, TurnEnd>,
    ) -> Result<T> {
        let mut conversation = Self::start(spec, launcher, root, Memory::None)?;
        let asking = tokio::time::timeout(PROBE_LIMIT, ask(&mut conversation));
        let answer = launcher.cancel.run_until_cancelled(asking).await;
        let last_words = conversation.close().await;

        let cause = match answer.ok_or_else(Error::interrupted)? {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(TurnEnd::Failed(cause) | TurnEnd::Unavailable { error: cause, .. })) => cause,
            Ok(Err(_)) => last_words,
            Err(_) => format!(
                "It did not answer within {} seconds.",
                PROBE_LIMIT.as_secs()
            ),
        };
        let hint = match spec.launch.protocol {
            Protocol::Pi => format!(
                "Run `pi` by itself to see why. It needs Node 22.19 or later; `{INSTALL_PI}` \
                 updates it."
            ),
            Protocol::Acp => {
                "Start the agent by itself and log in, or change its model in diablo.config.json."
                    .into()
            }
        };
        Err(Error::refused(
            format!("the agent {} is not ready\n{cause}", spec.assignment.agent),
            hint,
        )
        .about(Topic::Setup))
    }

    pub(super) fn is_alive(&mut self) -> bool {
        self.child.is_alive()
    }

    /// `budget_usd` goes to an agent that reports its cost only once a turn is over.
    pub async fn ready(&mut self, budget_usd: Option<f64>) -> Result<Ready, TurnEnd> {
        match &mut self.link {
            Link::Pi(link) => link.ready().await,
            Link::Acp(link) => link.ready(budget_usd).await,
        }
    }

    /// Gets a message into the turn under way, or else has that turn end early.
    pub async fn steer(&mut self, message: &str) {
        match &mut self.link {
            Link::Pi(link) => link.steer(message).await,
            Link::Acp(link) => link.steer(message),
        }
    }

    /// After a turn, the steering messages that it did not take.
    pub async fn take_unheard(&mut self) -> Vec<String> {
        match &mut self.link {
            Link::Pi(link) => link.take_unheard().await,
            Link::Acp(link) => link.take_unheard().await,
        }
    }

    /// Whether the agent still has the prompt of a turn that was broken off.
    pub fn keeps_prompt(&self) -> bool {
        match &self.link {
            Link::Pi(_) => true,
            Link::Acp(link) => link.has_answered,
        }
    }

    /// Begins a turn. If the agent has died, the next event says so.
    pub async fn send(&mut self, prompt: &str) {
        match &mut self.link {
            Link::Pi(link) => link.send_prompt(prompt).await,
            Link::Acp(link) => link.send_prompt(prompt),
        }
    }

    /// The turn's next event. Dropping this future loses none, so it can race other work.
    pub async fn next_event(&mut self) -> AgentEvent {
        match &mut self.link {
            Link::Pi(link) => link.next_event().await,
            Link::Acp(link) => link.next_event().await,
        }
    }

    /// Ends it and all it started. Returns its last words, for when it had died by itself.
    pub async fn close(mut self) -> String {
        let how = self
            .child
            .stop()
            .await
            .and_then(failure)
            .unwrap_or_else(|| "exited".into());

        // A process that escaped its keeper could hold the pipe open.
        let words = tokio::time::timeout(Duration::from_secs(2), self.stderr).await;
        let words = words.ok().and_then(Result::ok).unwrap_or_default();
        let denial = self.child.denials().and_then(|all| all.found_in(&words));
        let denial = denial.map(|one| one.to_string()).unwrap_or_default();
        format!("The agent {how} before it finished.\n{words}\n{denial}")
            .trim()
            .to_owned()
    }
}
