//! Coding agents behind one small interface: start, prompt, stop.

mod acp;
pub(crate) mod cast;
mod catalogue;
mod pi;
mod trouble;

use std::ops::ControlFlow;
use std::path::Path;

use tokio::task::JoinHandle;

use crate::config::roles::{AgentCommand, Casting, Protocol};
use crate::history::usage::Usage;
use crate::process::shell::Tail;
use crate::process::{Child, Launcher, Pipes, failure};
use crate::{Error, Result};

/// A role's agent, with its program and model settled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Spec {
    pub launch: AgentCommand,
    pub casting: Casting,
}

/// Whether a conversation is kept to be continued.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Memory<'a> {
    None,
    Kept { folder: &'a Path, resume: Option<&'a str> },
}

/// An agent that can take its prompt.
#[derive(Debug, Default)]
pub(crate) struct Ready {
    pub thread: Option<String>,
    /// It has the earlier turns of the conversation.
    pub remembers: bool,
    /// It reads the first of these files that exists by itself.
    pub reads: &'static [&'static str],
}

#[derive(Debug)]
pub(crate) enum Activity {
    Tool(String),
    /// `more` is whether further requests will follow.
    Spent {
        usage: Usage,
        more: bool,
    },
    /// A line of JSON for the transcript.
    Record(String),
}

pub(crate) type Listener<'a> = &'a mut dyn FnMut(Activity) -> ControlFlow<()>;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum TurnEnd {
    /// The last message of a turn that ended normally.
    Reply(String),
    /// The model ran out of room, so its words cannot be trusted to be whole.
    CutOff(String),
    /// A rate limit, an overload or a lost connection.
    Unavailable(String),
    Failed(String),
    /// The listener asked to stop.
    Stopped,
    Exited,
}

enum Link {
    Pi(pi::Link),
    Acp(acp::Link),
}

pub(crate) struct Agent {
    link: Link,
    child: Child,
    stderr: JoinHandle<String>,
}

impl Agent {
    /// Starts the process. No model is called before [`Self::prompt`].
    pub fn start(spec: &Spec, launcher: &Launcher, folder: &Path, memory: Memory) -> Result<Self> {
        let mut command = launcher.command(&spec.launch.command[0], folder)?;
        command.args(&spec.launch.command[1..]).stdin(std::process::Stdio::piped());
        match spec.launch.protocol {
            Protocol::Pi => command.args(pi::arguments(&spec.casting, memory)),
            // Claude Code would pay for one more request after each turn, to guess what a person types next.
            Protocol::Acp => command.env("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false"),
        };
        let (child, Pipes { stdin, stdout, stderr }) = Child::spawn(command)?;
        let (stdin, stdout) = stdin.zip(stdout).ok_or_else(|| Error::failed("the agent has no pipes"))?;
        let link = match spec.launch.protocol {
            Protocol::Pi => Link::Pi(pi::Link::new(stdin, stdout, memory)),
            Protocol::Acp => Link::Acp(acp::Link::new(stdin, stdout, folder, spec.casting.model.clone(), memory)),
        };
        Ok(Self { link, child, stderr: tokio::spawn(Tail::of(stderr)) })
    }

    pub async fn ready(&mut self) -> Result<Ready, TurnEnd> {
        match &mut self.link {
            Link::Pi(link) => link.ready().await,
            Link::Acp(link) => link.ready().await,
        }
    }

    pub async fn prompt(&mut self, text: &str, listener: Listener<'_>) -> TurnEnd {
        match &mut self.link {
            Link::Pi(link) => link.prompt(text, listener).await,
            Link::Acp(link) => link.prompt(text, listener).await,
        }
    }

    /// Ends it and all it started. Returns its last words, for when it had died by itself.
    pub async fn stop(mut self) -> String {
        let how = self.child.stop().await.and_then(failure).unwrap_or_else(|| "exited".into());
        // A process that escaped its keeper could hold the pipe open.
        let words = tokio::time::timeout(std::time::Duration::from_secs(2), self.stderr).await;
        format!("The agent {how} before it finished.\n{}", words.ok().and_then(Result::ok).unwrap_or_default())
            .trim()
            .to_owned()
    }
}
