//! Asks an installed Pi for its version and its models, and picks one for a role.

use std::path::Path;

use diablo_base::pattern;
use diablo_base::text::suggestion;
use diablo_core::config::roles::Assignment;
use diablo_host::process::Launcher;
use serde_json::Value;

use super::conversation::{Conversation, Link, PROBE_LIMIT};
use super::events::TurnEnd;
use super::spec::{INSTALL_PI, Spec};
use crate::{Error, Result, Role, Topic};

const OLDEST_PI: (u32, u32) = (1, 10);

/// The models that a Pi can use, as provider and id.
pub(super) struct Catalogue {
    models: Vec<(String, String)>,
    default: Option<(String, String)>,
}

impl Catalogue {
    /// Asks with no model named, so that Pi tells its own default.
    pub async fn of(spec: &Spec, launcher: &Launcher, root: &Path) -> Result<Self> {
        let bare = Spec {
            assignment: Assignment {
                provider: None,
                model: None,
                ..spec.assignment.clone()
            },
            ..spec.clone()
        };
        let listing =
            Conversation::probe(&bare, launcher, root, async |agent| match &mut agent.link {
                Link::Pi(link) => Ok((
                    link.request("get_available_models").await?,
                    link.request("get_state").await?,
                )),
                Link::Acp(_) => Err(TurnEnd::Exited),
            });
        let (listing, ()) = tokio::try_join!(
            async { Ok(listing.await) },
            require_recent(spec, launcher, root)
        )?;
        let (available, state) = listing?;

        let pair = |model: &Value| {
            Some((
                model["provider"].as_str()?.to_owned(),
                model["id"].as_str()?.to_owned(),
            ))
        };
        let models: Vec<_> = available["models"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(pair)
            .collect();

        Ok(Self {
            default: pair(&state["model"]).filter(|model| models.contains(model)),
            models,
        })
    }

    /// Pi itself would take a misspelt id for whichever model is nearest.
    pub fn choose(&self, assignment: &mut Assignment, role: Role) -> Result<()> {
        if self.models.is_empty() {
            return Err(Error::refused(
                "Pi has no model to use",
                "Run `pi` and type /login, or set your provider's API key.",
            )
            .about(Topic::Setup));
        }

        let from_provider = |(provider, _): &&(String, String)| {
            assignment
                .provider
                .as_ref()
                .is_none_or(|wanted| wanted == provider)
        };
        let usual = |model: &&(String, String)| {
            self.default
                .as_ref()
                .is_some_and(|(provider, _)| *provider == model.0)
        };

        let found = match &assignment.model {
            None => self.default.as_ref().filter(from_provider),
            Some(wanted) => {
                let by_id = self
                    .models
                    .iter()
                    .filter(from_provider)
                    .filter(|(_, id)| id == wanted)
                    .min_by_key(|model| !usual(model));
                by_id.or_else(|| {
                    self.models
                        .iter()
                        .find(|(provider, id)| format!("{provider}/{id}") == *wanted)
                })
            }
        };
        let Some((provider, model)) = found else {
            let wanted = [&assignment.provider, &assignment.model]
                .into_iter()
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
                .join("/");
            let names: Vec<_> = self
                .models
                .iter()
                .map(|(provider, id)| format!("{provider}/{id}"))
                .collect();

            let ids = self.models.iter().map(|(_, id)| id.as_str());
            let nearest = if wanted.contains('/') {
                suggestion(&wanted, names.iter().map(String::as_str))
            } else {
                suggestion(&wanted, ids)
            };

            let hint = format!(
                "{nearest}Name one from `pi --list-models` in diablo.config.json, \
                 or log in to its provider."
            );
            return Err(
                Error::refused(format!("Pi has no model `{wanted}` for the {role}"), hint)
                    .about(Topic::Setup),
            );
        };

        (assignment.provider, assignment.model) = (Some(provider.clone()), Some(model.clone()));
        Ok(())
    }
}

/// An older Pi never says that a turn has settled, so a step would hang.
async fn require_recent(spec: &Spec, launcher: &Launcher, root: &Path) -> Result<()> {
    let process = spec.process(root, None).args(["--version"]);
    let output = launcher.output(&process.within(PROBE_LIMIT)).await?;
    let printed = output
        .map(|output| format!("{}\n{}", output.stdout, output.stderr))
        .unwrap_or_default();

    match pattern!(r"(?m)^([0-9]{1,6})\.([0-9]{1,6})\.[0-9]+").captures(&printed) {
        Some(version)
            if (
                version[1].parse().unwrap_or(0),
                version[2].parse().unwrap_or(0),
            ) < OLDEST_PI =>
        {
            Err(Error::refused(
                format!(
                    "Pi {} is too old: Diablo needs {}.{} or later",
                    &version[0], OLDEST_PI.0, OLDEST_PI.1
                ),
                format!("Run `npm uninstall -g @mariozechner/pi-coding-agent; {INSTALL_PI}`."),
            )
            .about(Topic::Setup))
        }
        _ => Ok(()),
    }
}
