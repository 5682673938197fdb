//! One agent turn: the prompt, the limits on time and cost, and the waiting out of a provider.

use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Driver, Performed, Stop};
use crate::agent::{Activity, Agent, Memory, Ready, TurnEnd};
use crate::error::At;
use crate::history::event::{Event, Halt, Step, Thread};
use crate::history::next::{Goal, limit_halt, role_after};
use crate::prompts::{self, Document};
use crate::store::files;
use crate::text::{bounded, duration, fingerprint, printable};
use crate::{Error, Role};

const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The next agent starts after this, so that it takes no processor from this one's way to the model.
const HEAD_START: Duration = Duration::from_millis(200);
const MAX_REPLY: usize = 512 * 1024;
const MAX_TRANSCRIPT: usize = 32 * 1024 * 1024;

pub(super) struct Request<'a> {
    pub template: &'a str,
    pub fields: Value,
    /// For a conversation that goes on: the thread of its last turn, if it had one.
    pub thread: Option<Option<&'a Thread>>,
}

pub(super) struct Answer {
    pub text: String,
    /// False when the model was cut off.
    pub whole: bool,
    pub thread: Option<Thread>,
}

/// Why a turn gave no answer.
enum Unanswered {
    Ended(TurnEnd),
    Stopped(Stop),
}

impl From<Error> for Unanswered {
    fn from(error: Error) -> Self {
        Self::Stopped(error.into())
    }
}

struct Deadline {
    left: Duration,
    cancel: CancellationToken,
    missed: Unanswered,
}

impl Deadline {
    async fn keep<T>(self, work: impl Future<Output = T>) -> Result<T, Unanswered> {
        let ended = self.cancel.run_until_cancelled(tokio::time::timeout(self.left, work)).await;
        ended.ok_or_else(Error::interrupted)?.map_err(|_| self.missed)
    }
}

impl Driver<'_> {
    pub(super) async fn ask(&mut self, step: &Step, request: Request<'_>) -> Performed<Answer> {
        let role = step.role.unwrap_or(Role::Worker);
        // A thread that began from another issue, other rules or another model is not continued.
        let context = fingerprint(&format!("{}{:?}", json!(self.material.brief), self.cast.spec(role)?));
        let folder = self.session.paths.state().join("threads");
        let memory = request.thread.map_or(Memory::None, |last| Memory::Kept {
            folder: &folder,
            resume: last.filter(|thread| thread.context == context).map(|thread| thread.id.as_str()),
        });
        let mut agent = self.cast.take(role, &self.session.launcher, self.worktree.folder(), memory)?;
        let answered = self.converse(&mut agent, step, &request).await;
        let last_words = agent.stop().await;
        let (detail, cause) = match answered {
            Ok((text, whole, ready)) => {
                let thread = ready.thread.filter(|_| request.thread.is_some()).map(|id| Thread { id, context });
                return Ok(Answer { text: bounded(&printable(&text), MAX_REPLY), whole, thread });
            }
            Err(Unanswered::Stopped(stop)) => return Err(stop),
            Err(Unanswered::Ended(TurnEnd::Failed(error) | TurnEnd::Unavailable(error))) => {
                (error, "agent reported an error")
            }
            Err(Unanswered::Ended(_)) => (last_words, "agent died"),
        };
        Err(self.halt(format!("The {role}'s {cause}"), detail))
    }

    pub(super) fn halt(&self, cause: String, detail: String) -> Stop {
        Stop::Halt(Halt::new(cause, detail, self.session.again(self.goal)))
    }

    fn at_limit(&self, key: &str, value: String) -> Unanswered {
        Unanswered::Stopped(Stop::Halt(Halt {
            next: self.session.again(self.goal),
            ..limit_halt(key, value, &self.session.id)
        }))
    }

    /// The nearer of the step's and the run's time limits, waiting aside.
    fn deadline(&self, started: Instant) -> Deadline {
        let limits = &self.session.config.limits;
        let spent = if matches!(self.goal, Goal::Build(_)) { self.state().spent.active_ms } else { 0 };
        let (step, run) = (limits.step_timeout_ms.get(), limits.run_budget_ms.get());
        let (left, key, limit) = (step, "stepTimeoutMs", step).min((run.saturating_sub(spent), "runBudgetMs", run));
        Deadline {
            left: Duration::from_millis(left).saturating_sub(started.elapsed().saturating_sub(self.waited)),
            cancel: self.session.launcher.cancel.clone(),
            missed: self.at_limit(key, duration(limit)),
        }
    }

    async fn converse(
        &mut self,
        agent: &mut Agent,
        step: &Step,
        request: &Request<'_>,
    ) -> Result<(String, bool, Ready), Unanswered> {
        let started = Instant::now();
        let ready = self.deadline(started).keep(agent.ready()).await?.map_err(Unanswered::Ended)?;
        let mut prompt = self.prompt(request, &ready)?;
        files::replace(&self.session.step_file("prompt.md")?, &prompt)?;
        let mut wait = FIRST_WAIT;
        loop {
            let cost_was_known =
                !self.state().spent.usage.cost_unknown && !self.session.pulse.step_usage().cost_unknown;
            let end = self.one_try(agent, step, &prompt, started).await?;
            let limits = self.session.config.limits.clone();
            if limits.max_cost_usd.is_some() && cost_was_known && self.session.pulse.step_usage().cost_unknown {
                self.session.warn(format!("{} reports no cost, so limits.maxCostUsd cannot hold", step.label()))?;
            }
            let error = match end {
                TurnEnd::Reply(text) => return Ok((text, true, ready)),
                TurnEnd::CutOff(text) => return Ok((text, false, ready)),
                TurnEnd::Stopped => {
                    return Err(self.at_limit("maxCostUsd", format!("${}", limits.max_cost_usd.unwrap_or_default())));
                }
                TurnEnd::Unavailable(error) => error,
                end => return Err(Unanswered::Ended(end)),
            };
            let pause = wait.min(Duration::from_millis(limits.provider_wait_ms).saturating_sub(self.waited));
            if pause.is_zero() {
                let cause = format!(
                    "The provider stayed unavailable past limits.providerWaitMs ({})",
                    duration(limits.provider_wait_ms)
                );
                return Err(Unanswered::Stopped(self.halt(cause, error)));
            }
            self.wait_for_provider(pause, error).await?;
            // The same conversation goes on, so that what the step has done is not paid for again.
            (prompt, wait) = (prompts::CARRY_ON.to_owned(), LONGEST_WAIT.min(wait * 2));
        }
    }

    async fn wait_for_provider(&mut self, pause: Duration, error: String) -> crate::Result<()> {
        let until = Timestamp::now() + pause;
        self.session.record(Event::ProviderWait { until, error })?;
        self.session.pulse.retry_at(Some(until));
        let began = Instant::now();
        let slept = self.session.launcher.cancel.run_until_cancelled(tokio::time::sleep(pause)).await;
        self.waited += began.elapsed();
        self.session.pulse.retry_at(None);
        slept.ok_or_else(Error::interrupted)
    }

    async fn one_try(
        &mut self,
        agent: &mut Agent,
        step: &Step,
        prompt: &str,
        started: Instant,
    ) -> Result<TurnEnd, Unanswered> {
        let path = self.session.step_file("transcript.jsonl")?;
        let mut transcript = File::options().create(true).append(true).open(&path).at(&path)?;
        let (pulse, mut written) = (&self.session.pulse, 0);
        let before =
            if matches!(self.goal, Goal::Build(_)) { self.state().spent.usage.cost_usd.unwrap_or(0.0) } else { 0.0 };
        let allowance = self.session.config.limits.max_cost_usd.map_or(f64::INFINITY, |limit| limit - before);
        let mut listener = |activity| {
            match activity {
                Activity::Tool(tool) => pulse.doing(&tool),
                Activity::Record(line) if written < MAX_TRANSCRIPT => {
                    written += line.len();
                    let _ = transcript.write_all(format!("{line}\n").as_bytes());
                }
                Activity::Record(_) => {}
                Activity::Spent { usage, more } => {
                    pulse.spend(usage);
                    // A turn that has just ended is kept; the limit then stops the next one.
                    if more && pulse.step_usage().cost_usd >= Some(allowance) {
                        return ControlFlow::Break(());
                    }
                }
            }
            ControlFlow::Continue(())
        };
        let deadline = self.deadline(started);
        let mut turn = std::pin::pin!(deadline.keep(agent.prompt(prompt, &mut listener)));
        let early = tokio::time::timeout(HEAD_START, &mut turn).await;
        if let Goal::Build(policy) = self.goal
            && let Some(role) = role_after(self.session.state(), step.kind, policy)
        {
            self.cast.warm(role, &self.session.launcher, self.worktree.folder());
        }
        match early {
            Ok(end) => end,
            Err(_) => turn.await,
        }
    }

    fn prompt(&self, request: &Request, ready: &Ready) -> crate::Result<String> {
        let state = self.state();
        let mut brief = self.material.brief.clone();
        let read_itself =
            ready.reads.iter().find_map(|name| files::read_text(&self.worktree.folder().join(name)).ok()?);
        let read_itself = read_itself.map(|text| Document::new("", &text).text);
        brief.constitution.retain(|document| Some(&document.text) != read_itself.as_ref());
        let frozen = state.frozen.as_ref();
        let stages = frozen.into_iter().flat_map(|plan| &plan.stages).zip(1..);
        let passed: Vec<_> = stages
            .filter_map(|(stage, n): (_, u32)| Some(Document::new(n.to_string(), state.passed.get(&stage.key)?)))
            .collect();
        let plan =
            frozen.filter(|_| matches!(self.goal, Goal::Build(_))).map(|plan| Document::new("", &plan.text).text);
        let shared = json!({"plan": plan, "passed": passed, "notes": state.notes, "continued": ready.remembers});
        prompts::render(request.template, [json!(brief), shared, request.fields.clone()])
    }
}
