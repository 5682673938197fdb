//! Settles each role's agent and model before anything is spent, and starts agents ahead of their steps.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::catalogue::Catalogue;
use super::{Agent, Memory, Spec, TurnEnd};
use crate::config::Config;
use crate::config::roles::{AgentCommand, PI, PRESETS, Protocol};
use crate::process::Launcher;
use crate::{Error, Result, Role};

pub(super) const INSTALL_PI: &str = "npm install -g @earendil-works/pi-coding-agent";
pub(super) const PROBE_LIMIT: Duration = Duration::from_secs(90);

#[derive(Default)]
pub(crate) struct Cast {
    specs: BTreeMap<Role, Spec>,
    /// Started, and given no prompt.
    waiting: Vec<(Spec, Agent)>,
}

impl Cast {
    /// Refuses unless each role's agent is installed and knows its model. Calls no model.
    pub async fn resolve(config: &Config, roles: &[Role], launcher: &Launcher, root: &Path) -> Result<Self> {
        let mut cast = Self::default();
        let mut catalogues = BTreeMap::new();
        for role in roles {
            let casting = config.casting(*role);
            let mut spec = Spec { launch: installed(config, &casting.agent, root)?, casting };
            if spec.launch.protocol == Protocol::Pi {
                if !catalogues.contains_key(&spec.casting.agent) {
                    catalogues.insert(spec.casting.agent.clone(), Catalogue::of(&spec, launcher, root).await?);
                }
                catalogues[&spec.casting.agent].choose(&mut spec.casting, *role)?;
            } else if !cast
                .specs
                .values()
                .any(|known| known.launch == spec.launch && known.casting.model == spec.casting.model)
            {
                probe(&spec, launcher, root, async |agent| agent.ready().await).await?;
            }
            cast.specs.insert(*role, spec);
        }
        Ok(cast)
    }

    pub fn spec(&self, role: Role) -> Result<&Spec> {
        self.specs.get(&role).ok_or_else(|| Error::failed(format!("this command has no {role}")))
    }

    /// Starts a role's agent now, so that its step does not wait for it.
    pub fn warm(&mut self, role: Role, launcher: &Launcher, folder: &Path) {
        let Some(spec) = self.specs.get(&role).filter(|spec| self.waiting.iter().all(|(other, _)| other != *spec))
        else {
            return;
        };
        self.waiting.extend(Agent::start(spec, launcher, folder, Memory::None).map(|agent| (spec.clone(), agent)));
    }

    pub fn take(&mut self, role: Role, launcher: &Launcher, folder: &Path, memory: Memory) -> Result<Agent> {
        let spec = self.spec(role)?.clone();
        let warm = self.waiting.iter().position(|(other, _)| *other == spec).filter(|_| matches!(memory, Memory::None));
        match warm.map(|at| self.waiting.remove(at).1).and_then(|mut agent| agent.child.is_alive().then_some(agent)) {
            Some(agent) => Ok(agent),
            None => Agent::start(&spec, launcher, folder, memory),
        }
    }

    pub async fn dismiss(&mut self) {
        futures::future::join_all(self.waiting.drain(..).map(|(_, agent)| agent.stop())).await;
    }
}

fn installed(config: &Config, name: &str, root: &Path) -> Result<AgentCommand> {
    let preset = PRESETS.iter().find(|(preset, ..)| *preset == name);
    let (mut launch, hint) = match (config.agents.get(name), preset) {
        (Some(own), _) => (own.clone(), format!("Check agents.{name}.command in diablo.config.json.")),
        (None, Some((_, command, package))) => (
            AgentCommand { protocol: Protocol::Acp, command: command.iter().map(|word| word.to_string()).collect() },
            format!("Install it with `npm install -g {package}`."),
        ),
        (None, None) => (
            AgentCommand {
                protocol: Protocol::Pi,
                command: vec![std::env::var("DIABLO_PI_BIN").ok().filter(|path| !path.is_empty()).unwrap_or(PI.into())],
            },
            format!("Install it with `{INSTALL_PI}` (Node 22.19 or later), or set DIABLO_PI_BIN."),
        ),
    };
    let program = which::which_in(&launch.command[0], std::env::var_os("PATH"), root);
    let missing =
        |_| Error::refused(format!("the agent {name} is not installed: `{}` was not found", launch.command[0]), hint);
    launch.command[0] = program.map_err(missing)?.to_string_lossy().into_owned();
    Ok(launch)
}

pub(super) async fn probe<T>(
    spec: &Spec,
    launcher: &Launcher,
    root: &Path,
    ask: impl AsyncFnOnce(&mut Agent) -> Result<T, TurnEnd>,
) -> Result<T> {
    let mut agent = Agent::start(spec, launcher, root, Memory::None)?;
    let answer = launcher.cancel.run_until_cancelled(tokio::time::timeout(PROBE_LIMIT, ask(&mut agent))).await;
    let last_words = agent.stop().await;
    let cause = match answer.ok_or_else(Error::interrupted)? {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(TurnEnd::Failed(cause) | TurnEnd::Unavailable(cause))) => cause,
        Ok(Err(_)) => last_words,
        Err(_) => format!("It did not answer within {} seconds.", PROBE_LIMIT.as_secs()),
    };
    let hint = match spec.launch.protocol {
        Protocol::Pi => {
            format!("Run `pi` by itself to see why. It needs Node 22.19 or later; `{INSTALL_PI}` updates it.")
        }
        Protocol::Acp => "Start the agent by itself and log in, or change its model in diablo.config.json.".into(),
    };
    Err(Error::refused(format!("the agent {} is not ready\n{cause}", spec.casting.agent), hint))
}
