//! `doctor`: every check that a run makes before it starts, each reported by itself. No model is called.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::agents::AgentPool;
use crate::context::Context;
use crate::driver::brief::Material;
use crate::measure::{Measurer, baseline};
use crate::process::sandbox;
use crate::remote::telegram::Credentials;
use crate::runner::Runner;
use crate::workspace::Workspace;
use crate::{Conductor, Error, Issue, Result, Role};
use diablo_core::config::Config;
use diablo_core::text::bounded;

/// Commands that are still running after this have started, which is what is asked.
const PATIENCE: Duration = Duration::from_secs(60);
const OLDEST_GIT: (u32, u32) = (2, 38);

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diagnosis {
    pub subject: String,
    pub finding: Result<String>,
    /// Runs work without it.
    pub optional: bool,
}

impl Conductor {
    pub async fn doctor(&self, mut report: impl FnMut(Diagnosis)) {
        let mut tell = |subject: &str, optional, finding| {
            report(Diagnosis {
                subject: subject.to_owned(),
                finding,
                optional,
            })
        };
        let read = self.project.config();
        let config = read.clone().unwrap_or_default();
        tell("git", false, self.git_version(&config).await);
        tell(
            "identity",
            false,
            self.git(&config)
                .require_identity()
                .await
                .map(|()| "set".into()),
        );
        tell("config", false, read.map(|_| "valid".into()));
        tell(
            "target",
            false,
            self.project.target(&config).map(|(name, _)| name),
        );
        let material = Material::gather(&self.project, &config, Issue::assemble(Vec::new()));
        let names = material.map(|found| {
            found
                .brief
                .constitution
                .into_iter()
                .map(|file| file.name)
                .collect::<Vec<_>>()
                .join(", ")
        });
        tell(
            "constitution",
            false,
            names.map(|names| {
                if names.is_empty() {
                    "none".into()
                } else {
                    names
                }
            }),
        );

        let is_on = config.sandbox.is_on();
        let off = Error::refused(
            "off, so an agent can write wherever you can",
            if sandbox::is_available() {
                "Set sandbox.mode to on in diablo.config.json."
            } else {
                "It needs Linux 6.2 with Landlock, or macOS."
            },
        );
        let on = if cfg!(target_os = "linux") {
            "on (Landlock)"
        } else {
            "on (Seatbelt, which is untried)"
        };
        tell(
            "sandbox",
            !is_on,
            self.require_sandbox(&config)
                .await
                .and(is_on.then(|| on.into()).ok_or(off)),
        );

        let (optional, finding) = self.commands(&config).await;
        tell("commands", optional, finding);

        let mut by_agent: BTreeMap<String, Vec<Role>> = config
            .agents
            .keys()
            .map(|name| (name.clone(), Vec::new()))
            .collect();
        Role::ALL.into_iter().for_each(|role| {
            by_agent
                .entry(config.assignment(role).agent)
                .or_default()
                .push(role)
        });
        for (name, roles) in by_agent {
            tell(
                &format!("agent {name}"),
                roles.is_empty(),
                self.agent_models(&config, &name, &roles).await,
            );
        }
        tell(
            "telegram",
            true,
            Credentials::load(&self.project).map(|found| {
                if found.is_some() {
                    "set up"
                } else {
                    "not set up"
                }
                .into()
            }),
        );
    }

    /// Tries the commands in a fresh checkout of the target. Also says whether runs can do without.
    async fn commands(&self, config: &Config) -> (bool, Result<String>) {
        let tried = async {
            let (context, _lock) = self.without_issue("doctor", config.clone()).await?;
            let tried = try_commands(&context).await;
            let _ = Workspace::new(&context).remove_measuring_checkout().await;
            tried
        };
        let has_commands = !config.verify.all().is_empty();
        let tried = match has_commands || !config.worktree.setup.is_empty() {
            true => tried.await,
            false => Ok(Ok(String::new())),
        };

        match tried {
            Ok(finding) if has_commands => (true, finding),
            Ok(_) => {
                let cause = "verify.commands is empty, so models alone judge each stage";
                (
                    true,
                    Err(Error::refused(
                        cause,
                        "Add your test command to diablo.config.json.",
                    )),
                )
            }
            Err(error) => (false, Err(error)),
        }
    }

    async fn git_version(&self, config: &Config) -> Result<String> {
        let printed = self
            .git(config)
            .run(&["version"])
            .await
            .map_err(|error| error.hint("Install git."))?;
        let mut numbers = printed
            .split([' ', '.'])
            .filter_map(|part| part.parse::<u32>().ok());
        match numbers.next().zip(numbers.next()) {
            Some(version) if version < OLDEST_GIT => Err(Error::refused(
                printed,
                format!("Install git {}.{} or later.", OLDEST_GIT.0, OLDEST_GIT.1),
            )),
            _ => Ok(printed),
        }
    }

    async fn agent_models(&self, config: &Config, name: &str, roles: &[Role]) -> Result<String> {
        let launcher = self.launcher(config);
        if roles.is_empty() {
            let mut alone = Config {
                agents: config.agents.clone(),
                ..Config::default()
            };
            alone.defaults.agent = Some(name.to_owned());
            return AgentPool::resolve(&alone, &[Role::Worker], &launcher, self.project.root())
                .await
                .map(|_| "ready; no role uses it".into());
        }
        let agents = AgentPool::resolve(config, roles, &launcher, self.project.root()).await?;
        let models = roles.iter().map(|role| {
            Ok(format!(
                "{role} {}",
                agents
                    .spec(*role)?
                    .assignment
                    .model
                    .as_deref()
                    .unwrap_or("(its default)")
            ))
        });
        Ok(models.collect::<Result<Vec<_>>>()?.join(", "))
    }
}

/// The outer error would halt a run. The inner one is a red base, which a run only warns of.
async fn try_commands(context: &Context) -> Result<Result<String>> {
    let (commands, measurer) = (&context.config.verify.all(), Measurer::new(context));
    let (target, tip) = context.project.target(&context.config)?;
    let site = baseline::prepare(&measurer, &tip).await??;
    for command in commands {
        Runner::new(context)
            .require_own_code(command, site.checkout.folder())
            .await?;
    }

    let listed = commands.join("; ");
    let Ok(found) = tokio::time::timeout(PATIENCE, baseline::run(&measurer, &site)).await else {
        return Ok(Ok(format!(
            "{listed} (started in a fresh checkout; stopped after a minute)"
        )));
    };
    Ok(match found??.failures().next() {
        None => Ok(format!("{listed} (passed in a fresh checkout of {target})")),
        Some(run) => Err(Error::failed(format!(
            "In a fresh checkout of {target}, {}",
            bounded(&run.describe(), 1500)
        ))
        .hint("If it passes in yours, it needs worktree.setup or worktree.copy.")),
    })
}
