//! Settles each role's agent and model before anything is spent, and starts agents ahead of their steps.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::{Agent, Link, Memory, Spec, TurnEnd};
use crate::config::Config;
use crate::config::roles::{AgentCommand, Casting, PI, PRESETS, Protocol};
use crate::process::shell::Tail;
use crate::process::{Child, Launcher};
use crate::text::suggestion;
use crate::{Error, Result, Role};

const INSTALL_PI: &str = "npm install -g @earendil-works/pi-coding-agent";
const OLDEST_PI: (u32, u32) = (1, 10);
const PROBE_LIMIT: Duration = Duration::from_secs(90);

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

async fn probe<T>(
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

/// The models that a Pi can use, as provider and id.
struct Catalogue {
    models: Vec<(String, String)>,
    default: Option<(String, String)>,
}

impl Catalogue {
    async fn of(spec: &Spec, launcher: &Launcher, root: &Path) -> Result<Self> {
        let bare = Spec { casting: Casting { model: None, ..spec.casting.clone() }, ..spec.clone() };
        let listing = probe(&bare, launcher, root, async |agent| match &mut agent.link {
            Link::Pi(link) => Ok((link.request("get_available_models").await?, link.request("get_state").await?)),
            Link::Acp(_) => Err(TurnEnd::Exited),
        });
        let (listing, ()) = tokio::try_join!(async { Ok(listing.await) }, require_recent(spec, launcher, root))?;
        let (available, state) = listing?;
        let pair = |model: &Value| Some((model["provider"].as_str()?.to_owned(), model["id"].as_str()?.to_owned()));
        let models: Vec<_> = available["models"].as_array().into_iter().flatten().filter_map(pair).collect();
        Ok(Self { default: pair(&state["model"]).filter(|model| models.contains(model)), models })
    }

    /// Pi itself would take a misspelt id for whichever model is nearest.
    fn choose(&self, casting: &mut Casting, role: Role) -> Result<()> {
        if self.models.is_empty() {
            return Err(Error::refused(
                "Pi has no model to use",
                "Run `pi` and type /login, or set your provider's API key.",
            ));
        }
        let from_provider =
            |(provider, _): &&(String, String)| casting.provider.as_ref().is_none_or(|wanted| wanted == provider);
        let usual = |model: &&(String, String)| self.default.as_ref().is_some_and(|(provider, _)| *provider == model.0);
        let found = match &casting.model {
            None => self.default.as_ref().filter(from_provider),
            Some(wanted) => {
                let by_id = self
                    .models
                    .iter()
                    .filter(from_provider)
                    .filter(|(_, id)| id == wanted)
                    .min_by_key(|model| !usual(model));
                by_id.or_else(|| self.models.iter().find(|(provider, id)| format!("{provider}/{id}") == *wanted))
            }
        };
        let Some((provider, model)) = found else {
            let wanted =
                [&casting.provider, &casting.model].into_iter().flatten().cloned().collect::<Vec<_>>().join("/");
            let names: Vec<_> = self.models.iter().map(|(provider, id)| format!("{provider}/{id}")).collect();
            let ids = self.models.iter().map(|(_, id)| id.as_str());
            let nearest = if wanted.contains('/') {
                suggestion(&wanted, names.iter().map(String::as_str))
            } else {
                suggestion(&wanted, ids)
            };
            let hint =
                format!("{nearest}Name one from `pi --list-models` in diablo.config.json, or log in to its provider.");
            return Err(Error::refused(format!("Pi has no model `{wanted}` for the {role}"), hint));
        };
        (casting.provider, casting.model) = (Some(provider.clone()), Some(model.clone()));
        Ok(())
    }
}

/// An older Pi never says that a turn has settled, so a step would hang.
async fn require_recent(spec: &Spec, launcher: &Launcher, root: &Path) -> Result<()> {
    let launcher = Launcher { timeout: PROBE_LIMIT, ..launcher.clone() };
    let mut command = launcher.command(&spec.launch.command[0], root)?;
    command.args(&spec.launch.command[1..]).arg("--version");
    let (mut child, pipes) = Child::spawn(command)?;
    let output =
        launcher.finish(&mut child, async { tokio::join!(Tail::of(pipes.stdout), Tail::of(pipes.stderr)) }).await?;
    let printed = output.map(|(_, (stdout, stderr))| format!("{stdout}\n{stderr}")).unwrap_or_default();
    match pattern!(r"(?m)^([0-9]{1,6})\.([0-9]{1,6})\.[0-9]+").captures(&printed) {
        Some(version) if (version[1].parse().unwrap_or(0), version[2].parse().unwrap_or(0)) < OLDEST_PI => {
            Err(Error::refused(
                format!("Pi {} is too old: Diablo needs {}.{} or later", &version[0], OLDEST_PI.0, OLDEST_PI.1),
                format!("Run `npm uninstall -g @mariozechner/pi-coding-agent; {INSTALL_PI}`."),
            ))
        }
        _ => Ok(()),
    }
}
