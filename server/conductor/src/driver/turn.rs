//! One agent turn: the prompt, the limits on time and cost, and the waiting out of a provider.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use diablo_core::documents::remarks;
use diablo_core::error::At;
use diablo_core::history::event::{Event, Step, Thread};
use diablo_core::history::halt::{Limit, Reason};
use diablo_core::history::next::{Goal, role_after};
use diablo_core::history::state::State;
use diablo_core::prompts;
use diablo_core::text::{bounded, printable};
use jiff::Timestamp;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::brief::Material;
use super::session::Session;
use super::stop::{Performed, Stop};
use crate::Role;
use crate::agents::{AgentEvent, AgentPool, Conversation, Memory, TurnEnd};
use crate::context::Context;
use crate::git::checkout::Checkout;
use crate::store::files;

const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The next agent starts at the first, so that it does not slow this one's way to the model.
const TICK: Duration = Duration::from_millis(200);
const MAX_REPLY: usize = 512 * 1024;
const MAX_TRANSCRIPT: usize = 32 * 1024 * 1024;

/// What a role is asked.
pub(super) struct Request {
    pub template: &'static str,
    pub fields: Value,
    pub continuity: Continuity,
}

/// Whether a conversation outlives its step.
pub(super) enum Continuity {
    Fresh,
    /// With the thread of its last turn, if it had one.
    Kept(Option<Thread>),
}

pub(super) struct Answer {
    pub text: String,
    /// False when the model was cut off.
    pub whole: bool,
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
    started: Instant,
    waited: &'a mut Duration,
}

/// The nearer of the step's and the run's time limits.
struct Deadline {
    left: Duration,
    limit: Limit,
    cancel: CancellationToken,
}

impl Deadline {
    async fn keep<T>(self, work: impl Future<Output = T>) -> Performed<T> {
        let ended = self
            .cancel
            .run_until_cancelled(tokio::time::timeout(self.left, work))
            .await;
        ended
            .ok_or(Stop::Interrupted)?
            .map_err(|_| Reason::Limit(self.limit).into())
    }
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
            started: Instant::now(),
            waited,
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

    pub async fn ask(&mut self, request: Request) -> Performed<Answer> {
        let (role, context) = (self.role(), self.context().clone());
        let contexts = self
            .agents
            .spec(role)?
            .thread_contexts(&self.material.brief);
        let folder = context.paths.state().join("threads");
        let memory = match &request.continuity {
            Continuity::Fresh => Memory::None,
            Continuity::Kept(last) => {
                let last = last
                    .as_ref()
                    .filter(|thread| contexts.contains(&thread.context));
                Memory::Kept {
                    folder: &folder,
                    resume: last.map(|thread| thread.id.as_str()),
                }
            }
        };

        let mut agent =
            self.agents
                .conversation(role, &context.launcher, self.worktree.folder(), memory)?;
        let ended = self.converse(&mut agent, &request).await;
        let last_words = agent.close().await;

        let (end, thread) = ended?;
        let (text, whole) = match end {
            TurnEnd::Reply(text) => (text, true),
            TurnEnd::CutOff(text) => (text, false),
            TurnEnd::Failed(error) | TurnEnd::Unavailable(error) => {
                return Err(Reason::AgentError { role, error }.into());
            }
            TurnEnd::Exited => return Err(Reason::AgentDied { role, last_words }.into()),
        };
        let thread = thread.filter(|_| matches!(memory, Memory::Kept { .. }));
        let thread = thread.map(|id| Thread {
            id,
            context: contexts[0].clone(),
        });
        let text = bounded(&printable(&text), MAX_REPLY);
        context
            .step
            .add_caveats(remarks::caveats(&text, role == Role::Architect));
        Ok(Answer {
            text,
            whole,
            thread,
        })
    }

    /// Returns how the turn ended, and the agent's name for the conversation.
    async fn converse(
        &mut self,
        agent: &mut Conversation,
        request: &Request,
    ) -> Performed<(TurnEnd, Option<String>)> {
        let ready = match self.deadline().keep(agent.ready()).await? {
            Ok(ready) => ready,
            Err(end) => return Ok((end, None)),
        };
        let mut prompt = super::prompt::render(self, request, &ready)?;
        files::replace(&self.context().step.file("prompt.md")?, &prompt)?;

        let mut wait = FIRST_WAIT;
        loop {
            match self.deadline().keep(self.listen(agent, &prompt)).await?? {
                TurnEnd::Unavailable(error) => self.wait_for_provider(wait, error).await?,
                end => return Ok((end, ready.thread)),
            }

            // The same conversation goes on, so that what the step has done is not paid for again.
            prompt = prompts::CARRY_ON.to_owned();
            wait = LONGEST_WAIT.min(wait * 2);
        }
    }

    /// Waiting for a provider counts against neither limit.
    fn deadline(&self) -> Deadline {
        let limits = &self.context().config.limits;
        let (step, run) = (limits.step_timeout_ms.get(), limits.run_budget_ms.get());
        let spent = if self.goal.is_build() {
            self.state().runs.spent.active_ms
        } else {
            0
        };
        let (left, limit) = match run.saturating_sub(spent) {
            left if left <= step => (left, Limit::RunBudgetMs(run)),
            _ => (step, Limit::StepTimeoutMs(step)),
        };

        let used = self.started.elapsed().saturating_sub(*self.waited);
        let cancel = self.context().launcher.cancel.clone();
        Deadline {
            left: Duration::from_millis(left).saturating_sub(used),
            limit,
            cancel,
        }
    }

    async fn wait_for_provider(&mut self, wait: Duration, error: String) -> Performed<()> {
        let Context {
            config,
            launcher,
            step,
            ..
        } = self.context().clone();
        let waited_ms = config.limits.provider_wait_ms;
        let pause = wait.min(Duration::from_millis(waited_ms).saturating_sub(*self.waited));
        if pause.is_zero() {
            return Err(Reason::ProviderDown { waited_ms, error }.into());
        }

        let until = Timestamp::now() + pause;
        self.session.record(Event::ProviderWait { until, error })?;
        step.retry_at(Some(until));

        let began = Instant::now();
        let slept = launcher
            .cancel
            .run_until_cancelled(tokio::time::sleep(pause))
            .await;
        *self.waited += began.elapsed();
        step.retry_at(None);
        slept.ok_or(Stop::Interrupted)
    }

    /// Sends the prompt, and follows the agent's events to the end of its turn.
    async fn listen(&mut self, agent: &mut Conversation, prompt: &str) -> Performed<TurnEnd> {
        let step = self.context().step.clone();
        let path = step.file("transcript.jsonl")?;
        let mut transcript = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .at(&path)?;
        let (mut written, mut warmed) = (0, false);

        agent.send(prompt).await;
        let mut clock = tokio::time::interval_at(tokio::time::Instant::now() + TICK, TICK);
        loop {
            let event = tokio::select! {
                event = agent.next_event() => event,
                _ = clock.tick() => {
                    if !std::mem::replace(&mut warmed, true) {
                        self.warm_next_agent();
                    }
                    self.session.record_warnings()?;
                    continue;
                }
            };

            match event {
                AgentEvent::Text(text) => tracing::debug!(text, "the agent said"),
                AgentEvent::ToolCall(call) => step.doing(&call),
                AgentEvent::Trouble(error) => step.doing(&format!("retrying after: {error}")),
                AgentEvent::Usage { usage, more } => self.charge(usage, more)?,
                AgentEvent::Record(line) if written < MAX_TRANSCRIPT => {
                    written += line.len();
                    let _ = transcript.write_all(format!("{line}\n").as_bytes());
                }
                AgentEvent::Record(_) => {}
                AgentEvent::Ended(end) => {
                    self.warm_next_agent();
                    return Ok(end);
                }
            }
        }
    }

    /// A turn that has just ended is kept whatever it cost; the limit then stops the next one.
    fn charge(&self, usage: crate::Usage, more: bool) -> Performed<()> {
        let (step, spent) = (&self.context().step, self.state().runs.spent.usage);
        let cost_was_known = !spent.cost_unknown && !step.usage().cost_unknown;
        step.spend(usage);

        let Some(limit) = self.context().config.limits.max_cost_usd else {
            return Ok(());
        };
        if cost_was_known && usage.cost_unknown {
            step.warn(format!(
                "{} reports no cost, so limits.maxCostUsd cannot hold",
                self.step.label()
            ));
        }

        let before = spent
            .cost_usd
            .filter(|_| self.goal.is_build())
            .unwrap_or(0.0);
        if more && step.usage().cost_usd >= Some(limit - before) {
            return Err(Reason::Limit(Limit::MaxCostUsd(limit)).into());
        }
        Ok(())
    }

    /// Agents that were started ahead of time have read the worktree as it was then.
    pub async fn dismiss_waiting_agents(&mut self) {
        self.agents.dismiss().await;
    }

    fn warm_next_agent(&mut self) {
        if let Goal::Build(policy) = self.goal
            && let Some(role) = role_after(self.session.state(), self.step.kind, policy)
        {
            self.agents
                .warm(role, &self.session.context.launcher, self.worktree.folder());
        }
    }
}
