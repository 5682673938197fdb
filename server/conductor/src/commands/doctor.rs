//! `doctor`: every check that a run makes before it starts, each reported by itself. No model is called.

use std::collections::BTreeMap;
use std::time::Duration;

use diablo_base::text::bounded;
use diablo_core::config::Config;
use diablo_core::config::commit_message::Subject;
use diablo_host::process::sandbox;
use diablo_proof::Lab;
use diablo_proof::{Site, baseline};

use crate::agents::AgentPool;
use crate::driver::brief::Material;
use crate::remote::telegram::Credentials;
use crate::{Conductor, Error, Issue, IssueId, Result, Role};

/// Commands that are still running after this have started, which is what is asked.
const PATIENCE: Duration = Duration::from_secs(60);
const OLDEST_GIT: (u32, u32) = (2, 38);

#[derive(Debug, Clone)]
pub struct Diagnosis {
    pub subject: String,
    pub finding: Result<String>,
    /// Runs work without it.
    pub optional: bool,
}

/// What happened in a fresh checkout.
#[derive(Default)]
struct Trial {
    commands: Option<Result<String>>,
    hooks: Vec<(&'static str, Result<String>)>,
}

part! {
    /// Checks what a run needs.
    pub Doctor of Conductor
}

impl Doctor<'_> {
    pub async fn doctor(&self, mut report: impl FnMut(Diagnosis)) {
        let mut tell = |subject: &str, optional, finding| {
            report(Diagnosis {
                subject: subject.to_owned(),
                finding,
                optional,
            })
        };
        let read = self.config();
        let config = read
            .clone()
            .or_else(|_| self.overruled(Config::default()))
            .unwrap_or_default();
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
            "rules",
            false,
            names.map(|names| {
                if names.is_empty() {
                    "none".into()
                } else {
                    names
                }
            }),
        );

        let enforced = self.require_sandbox(&config).await;
        if !config.sandbox.is_on() {
            let cause = "off, so an agent can write wherever you can, and gets all your secrets";
            let hint = "Remove sandbox.mode from diablo.config.json to have it on.";
            tell("sandbox", true, Err(Error::refused(cause, hint)));
        } else if let Err(error) = enforced {
            // All that follows would start a command or an agent.
            return tell("sandbox", false, Err(error));
        } else {
            tell("sandbox", false, Ok("on".into()));
            for gap in sandbox::support::gaps() {
                tell("sandbox", true, Err(Error::failed(gap)));
            }
        }

        let Trial { commands, hooks } = match self.try_in_a_checkout(&config).await {
            Ok(trial) => trial,
            Err(error) => {
                tell("commands", false, Err(error));
                Trial::default()
            }
        };
        commands
            .into_iter()
            .for_each(|finding| tell("commands", true, finding));
        for (name, finding) in hooks {
            tell(name, true, finding);
        }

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

    /// Tries the commands and the commit hooks in a fresh checkout of the target. An error is what
    /// would halt a run.
    async fn try_in_a_checkout(&self, config: &Config) -> Result<Trial> {
        let hooks = self.project.reader()?.hooks(&["pre-commit", "commit-msg"]);
        let mut trial = Trial {
            commands: Some(Err(Error::refused(
                "verify.commands is empty, so models alone judge each stage",
                "Add your test command to diablo.config.json.",
            ))),
            hooks: Vec::new(),
        };
        let has_commands = !config.verify.all().is_empty();
        if !has_commands && config.worktree.setup.is_empty() && hooks.is_empty() {
            return Ok(trial);
        }

        let errand = self.errand("doctor", config).await?;
        let tried = async {
            let lab = errand.lab();
            let (target, tip) = self.project.target(config)?;
            let site = baseline::prepare(&lab, &tip).await?;
            if has_commands {
                trial.commands = Some(try_commands(&lab, &site, &target).await?);
            }
            for (name, _) in hooks {
                trial
                    .hooks
                    .push((name, try_hook(config, &site, name).await));
            }
            Ok(trial)
        };
        let tried = tried.await;
        errand.tidy().await;
        tried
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
async fn try_commands(lab: &Lab, site: &Site, target: &str) -> Result<Result<String>> {
    let commands = &lab.context.settings.all_commands();
    for command in commands {
        lab.require_own_code(command, site.checkout.folder())
            .await?;
    }

    let listed = commands.join("; ");
    let Ok(found) = tokio::time::timeout(PATIENCE, baseline::run_afresh(lab, site)).await else {
        return Ok(Ok(format!(
            "{listed} (started in a fresh checkout; stopped after a minute)"
        )));
    };
    Ok(match found?.failures().next() {
        None => Ok(format!("{listed} (passed in a fresh checkout of {target})")),
        Some(run) if run.tests == Some(0) && !run.has_failure && !run.unbuilt => Err(
            Error::failed(format!("`{}` ran no test on {target}", run.command))
                .hint("Add a first test, or correct verify.commands in diablo.config.json."),
        ),
        Some(run) => Err(Error::failed(format!(
            "In a fresh checkout of {target}, {}",
            bounded(&run.describe(), 1500)
        ))
        .hint("If it passes in yours, it needs worktree.setup or worktree.copy.")),
    })
}

/// With nothing staged, and a message as a run would write it.
async fn try_hook(config: &Config, site: &Site, name: &str) -> Result<String> {
    let words = "try the hooks";
    let subject = Subject {
        issue: &IssueId::new("doctor")?,
        title: words,
        stage: words,
        summary: words,
    };
    let template = config.integration.commit_message.as_deref();
    let message = subject.message(template, &subject.conventional("chore", words), "");

    let running = async {
        match name {
            "commit-msg" => site.checkout.run_message_hook(&message).await,
            _ => site.checkout.run_hook(name, &[]).await,
        }
    };
    let Ok(output) = tokio::time::timeout(PATIENCE, running).await else {
        return Ok("started; stopped after a minute".into());
    };
    let output = output?;
    if output.succeeded() {
        return Ok("passed".into());
    }

    let denial = output.denial().map(|denial| format!(". {denial}"));
    Err(Error::failed(format!(
        "fails in a fresh checkout{}\n{}{}",
        denial.unwrap_or_default(),
        bounded(&output.stderr, 1500),
        output.withheld()
    )))
}

/// Why a role's agent could not be started. It starts nothing itself.
pub fn missing_agent(project: &crate::Project) -> Option<Error> {
    let config = project.config().ok()?;
    let mut roles = Role::ALL.into_iter();
    roles.find_map(|role| {
        crate::agents::Spec::installed(&config, config.assignment(role), project.root()).err()
    })
}
