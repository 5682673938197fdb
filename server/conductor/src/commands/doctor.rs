//! `doctor`: every check that a run makes before it starts, each reported by itself. No model is called.

use diablo_core::pattern;
use std::collections::BTreeMap;

use crate::agents::AgentPool;
use crate::driver::brief::Material;
use crate::process::{Process, Purpose};
use crate::remote::telegram::Credentials;
use crate::{Conductor, Error, Issue, Result, Role};
use diablo_core::config::Config;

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
        tell("commands", true, self.commands(&config).await);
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

    async fn commands(&self, config: &Config) -> Result<String> {
        let (commands, launcher) = (&config.verify.commands, self.launcher(config));
        if commands.is_empty() {
            return Err(Error::refused(
                "verify.commands is empty, so models alone judge each stage",
                "Add your test command to diablo.config.json.",
            ));
        }
        for found in commands
            .iter()
            .filter_map(|command| pattern!(r"^\s*([\w.-]+)(?:\s|$)").captures(command))
        {
            let lookup = Process::new(Purpose::Query, "sh", self.project.root()).args([
                "-c",
                "command -v \"$0\"",
                &found[1],
            ]);
            if launcher
                .output(&lookup)
                .await?
                .is_some_and(|output| !output.succeeded())
            {
                return Err(Error::refused(
                    format!("`{}` is not on PATH", &found[1]),
                    "Install it, or correct verify.commands.",
                ));
            }
        }
        Ok(commands.join("; "))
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
