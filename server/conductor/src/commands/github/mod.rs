//! GitHub: an issue in, a pull request out.

pub(crate) mod import;
pub(crate) mod pull_request;
pub(crate) mod push;
pub(crate) mod remotes;

use diablo_core::config::Config;
use diablo_host::process::{Process, Purpose};

use crate::remote::github::{Client, Repository};
use crate::{Conductor, Result};

part! {
    /// Reaches GitHub as the user.
    pub(crate) Login of Conductor
}

impl Login<'_> {
    /// The environment's token goes only to a trusted server; otherwise `gh` is asked for one.
    async fn github(&self, repository: Repository) -> Result<Client> {
        let from_environment = ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().find_map(|name| {
            std::env::var(name)
                .ok()
                .filter(|token| !token.trim().is_empty())
        });
        let token = match from_environment.filter(|_| repository.is_trusted()) {
            Some(token) => Some(token),
            None => {
                // `gh` hands the enterprise tokens to any host that is not github.com.
                let process = Process::new(Purpose::Query, "gh", self.project.root())
                    .args(["auth", "token", "--hostname", &repository.host])
                    .without_env("GH_ENTERPRISE_TOKEN")
                    .without_env("GITHUB_ENTERPRISE_TOKEN");
                let output = self.launcher(&Config::default()).output(&process).await?;
                output
                    .filter(|output| output.succeeded())
                    .map(|output| output.stdout)
            }
        };

        Client::new(
            repository,
            token.map(|token| token.trim().to_owned()),
            self.cancel.clone(),
        )
    }
}
