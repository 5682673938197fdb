//! One agent turn: its conversation, its prompt, and what the person says meanwhile.

mod limits;
mod replies;

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use diablo_base::error::At;
use diablo_base::pattern;
use diablo_base::text::{bounded, printable};
use diablo_core::documents::remarks;
use diablo_core::history::event::{Event, Step, Thread};
use diablo_core::history::halt::Reason;
use diablo_core::history::next::{Goal, role_after};
use diablo_core::history::state::State;
use diablo_core::prompts;
use diablo_host::files;
use diablo_host::git::checkout::Checkout;
use diablo_host::process::awake::Stopwatch;
use serde_json::{Value, json};

use self::replies::EarlierReplies;
use super::brief::Material;
use super::prompt;
use super::session::Session;
use super::stop::{Performed, Stop};
use crate::Role;
use crate::agents::{AgentEvent, AgentPool, Conversation, Memory, TurnEnd, is_about_the_account};
use crate::context::Context;

const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The next agent starts at the first, so that it does not slow this one's way to the model.
const TICK: Duration = Duration::from_millis(200);
const MAX_REPLY: usize = 512 * 1024;
const MAX_TRANSCRIPT: usize = 256 * 1024 * 1024;

/// What a role is asked.
pub(super) struct Request {
    pub template: &'static str,
    pub fields: Value,
    pub continuity: Continuity,
}

/// Whether a conversation outlives its step.
pub(super) enum Continuity {
    Fresh,
    /// It goes on only if its step is broken off.
    Resumable,
    /// With the thread of its last turn, if it had one.
    Kept(Option<Thread>),
}

pub(super) struct Answer {
    pub text: String,
    /// False when the model was cut off.
    pub whole: bool,
    /// The replies that a message from the person followed.
    pub earlier: Vec<String>,
    pub thread: Option<Thread>,
}

/// What a step with a role may use: it reads the state and the worktree, and asks once.
pub(super) struct Turn<'a> {
    pub worktree: &'a Checkout,
    pub material: &'a Material,
    pub step: &'a Step,
    session: &'a mut Session,
    agents: &'a mut AgentPool,
    pub goal: Goal,
    started: Stopwatch,
    waited: &'a mut Duration,
    replies: EarlierReplies,
}

impl<'a> Turn<'a> {
    pub fn new(
        session: &'a mut Session,
        agents: &'a mut AgentPool,
        worktree: &'a Checkout,
        material: &'a Material,
        goal: Goal,
        step: &'a Step,
        waited: &'a mut Duration,
    ) -> Self {
        Self {
            worktree,
            material,
            step,
            session,
            agents,
            goal,
            started: Stopwatch::start(),
            waited,
            replies: EarlierReplies::default(),
        }
    }

    pub fn state(&self) -> &State {
        self.session.state()
    }

    pub fn context(&self) -> &Context {
        &self.session.context
    }

    fn role(&self) -> Role {
        self.step.role.unwrap_or(Role::Worker)
    }

    /// The halt for an answer that is not whole.
    pub fn cut_off(&self, answer: &Answer) -> Stop {
        Reason::CutOff {
            role: self.role(),
            reply: bounded(&answer.text, 2000),
        }
        .into()
    }

    /// Agents that were started ahead of time have read the worktree as it was then.
    pub async fn dismiss_waiting_agents(&mut self) {
        self.agents.dismiss().await;
    }

    pub async fn ask(&mut self, request: Request) -> Performed<Answer> {
        let (role, context) = (self.role(), self.context().clone());
        let contexts = self
            .agents
            .spec(role)?
            .thread_contexts(&self.material.brief);
        let (folder, threads) = (context.paths.threads(role), &self.state().threads);

        let unfinished = threads.unfinished(self.step).map(|open| &open.thread);
        let last = match &request.continuity {
            Continuity::Kept(last) => unfinished.or(last.as_ref()),
            _ => unfinished,
        };
        let last = last
            .filter(|thread| contexts.contains(&thread.context))
            .cloned();
        let memory = match request.continuity {
            Continuity::Fresh => Memory::None,
            _ => Memory::Kept {
                folder: &folder,
                resume: last.as_ref().map(|thread| thread.id.as_str()),
                counted_usd: last.as_ref().map_or(0.0, |thread| threads.cost_of(thread)),
            },
        };

        let mut agent =
            self.agents
                .conversation(role, &context.launcher, self.worktree.folder(), memory)?;
        let ended = self.converse(&mut agent, request, &contexts[0]).await;
        let last_words = agent.close().await;
        let (end, thread) = ended?;

        // Going on in a conversation that is too long would fail in the same way.
        let is_spent = match &end {
            TurnEnd::Failed(error) => {
                (last.is_some() && !is_about_the_account(error))
                    || pattern!(r"(?i)context|too (?:large|long)").is_match(error)
            }
            TurnEnd::Exited => last.is_some(),
            _ => false,
        };
        if is_spent && thread.is_some() {
            self.session.record(Event::Conversation { thread: None })?;
        }

        let (text, whole) = match end {
            TurnEnd::Reply(text) => (self.replies.standing_with(text), true),
            TurnEnd::CutOff(text) => (text, false),
            TurnEnd::Failed(error) | TurnEnd::Unavailable { error, .. } => {
                return Err(self.blame(error).into());
            }
            TurnEnd::Exited => return Err(Reason::AgentDied { role, last_words }.into()),
        };
        let tidied = |reply: &String| bounded(&context.secrets.mask(&printable(reply)), MAX_REPLY);
        let (text, earlier) = (
            tidied(&text),
            Vec::from_iter(self.replies.all.iter().map(tidied)),
        );
        for reply in earlier.iter().chain([&text]) {
            context
                .step
                .add_caveats(remarks::caveats(reply, role == Role::Architect));
        }
        Ok(Answer {
            text,
            whole,
            earlier,
            thread,
        })
    }

    /// Returns how the turn ended, and its conversation if that is kept.
    async fn converse(
        &mut self,
        agent: &mut Conversation,
        request: Request,
        context: &str,
    ) -> Performed<(TurnEnd, Option<Thread>)> {
        let ready = match self.deadline().keep(agent.ready(self.budget_usd())).await? {
            Ok(ready) => ready,
            Err(end) => return Ok((end, None)),
        };

        self.session.take_messages()?;
        let occasion = prompt::Occasion {
            state: self.state(),
            step: self.step,
            brief: &self.material.brief,
            worktree: self.worktree.folder(),
            is_build: self.goal.is_build(),
            is_confined: self.context().config.sandbox.is_on(),
        };
        let whole = prompt::render(&occasion, request.template, &request.fields, &ready)?;
        let whole = self.context().secrets.mask(&whole).into_owned();
        files::replace(&self.context().step.file("prompt.md")?, &whole)?;
        let thread = ready
            .thread
            .filter(|_| !matches!(request.continuity, Continuity::Fresh));
        let thread = thread.map(|id| Thread {
            id,
            context: context.to_owned(),
        });
        if thread.is_some() {
            self.session.record(Event::Conversation {
                thread: thread.clone(),
            })?;
        }

        let (mut prompt, mut wait) = (whole.clone(), FIRST_WAIT);
        loop {
            let end = self.deadline().keep(self.listen(agent, &prompt)).await??;
            let mut words = self.deadline().keep(agent.take_unheard()).await?;
            match end {
                TurnEnd::Unavailable { error, until } => {
                    self.wait_for_provider(wait, until, error).await?;
                    wait = LONGEST_WAIT.min(wait * 2);
                    words.extend(agent.keeps_prompt().then(|| prompts::CARRY_ON.to_owned()));
                }
                TurnEnd::Reply(reply) if !words.is_empty() => self.replies.add(reply),
                end => return Ok((end, thread)),
            }

            // The same conversation goes on, so that what the step has done is not paid for again.
            if !agent.keeps_prompt() {
                words.insert(0, whole.clone());
            }
            prompt = words.join("\n\n");
        }
    }

    /// Sends the prompt, and follows the agent's events to the end of its turn.
    async fn listen(&mut self, agent: &mut Conversation, prompt: &str) -> Performed<TurnEnd> {
        let Context { step, secrets, .. } = self.context().clone();
        let path = step.file("transcript.jsonl")?;
        let mut transcript = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .at(&path)?;
        let mut written = 0;
        let mut record = |line: String| {
            written += line.len();
            if written < MAX_TRANSCRIPT {
                let _ = transcript.write_all(format!("{}\n", secrets.mask(&line)).as_bytes());
            }
        };

        agent.send(prompt).await;
        let mut clock = tokio::time::interval_at(tokio::time::Instant::now() + TICK, TICK);
        clock.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut warmed = false;
        loop {
            let event = tokio::select! {
                event = agent.next_event() => event,
                _ = clock.tick() => {
                    if !std::mem::replace(&mut warmed, true) {
                        self.warm_next_agent();
                    }
                    self.session.record_warnings()?;
                    for message in self.session.take_messages()? {
                        record(json!({"person": message}).to_string());
                        agent.steer(&prompts::render("steer", [json!({"message": secrets.mask(&message)})])?).await;
                    }
                    continue;
                }
            };

            match event {
                AgentEvent::Text(text) => {
                    tracing::debug!(text = &*secrets.mask(&text), "the agent said")
                }
                AgentEvent::Finished(reply) => self.replies.add(reply),
                AgentEvent::ToolCall(call) => {
                    self.replies.note_work();
                    step.doing(&secrets.mask(&call));
                }
                AgentEvent::Trouble(error) => step.doing(&format!("retrying after: {error}")),
                AgentEvent::Usage { usage, more } => self.charge(usage, more)?,
                AgentEvent::Record(line) => record(line),
                AgentEvent::Ended(end) => {
                    self.warm_next_agent();
                    return Ok(end);
                }
            }
        }
    }

    fn warm_next_agent(&mut self) {
        if let Goal::Build(policy) = self.goal
            && let Some(role) = role_after(self.session.state(), self.step.kind, policy)
        {
            let Context {
                launcher, paths, ..
            } = &self.session.context;
            let memory = match role {
                Role::Worker => Memory::Kept {
                    folder: &paths.threads(role),
                    resume: None,
                    counted_usd: 0.0,
                },
                _ => Memory::None,
            };
            self.agents
                .warm(role, launcher, self.worktree.folder(), memory);
        }
    }
}
