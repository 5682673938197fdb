//! Coding agents. The pool hands out conversations, and each is a stream of typed events.

mod acp;
pub(crate) mod asking;
mod catalogue;
mod conversation;
mod events;
mod pi;
mod pool;
mod spec;
mod trouble;

pub(crate) use conversation::Conversation;
pub(crate) use events::{AgentEvent, Ready, TurnEnd};
pub(crate) use pool::AgentPool;
pub(crate) use spec::{Memory, Spec};
pub(crate) use trouble::is_about_the_account;
