//! GitHub: an issue in, a pull request out.

mod import;
mod pull_request;

use crate::config::Config;
use crate::process::Child;
use crate::process::shell::Tail;
use crate::remote::github::{Client, Repository};
use crate::{Conductor, Result};

impl Conductor {
    async fn github(&self, repository: Repository) -> Result<Client> {
        let from_environment = ["GH_TOKEN", "GITHUB_TOKEN"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|token| !token.trim().is_empty()));
        let token = match from_environment.filter(|_| repository.is_trusted()) {
            Some(token) => Some(token),
            None => {
                let launcher = self.launcher(&Config::default());
                let mut command = launcher.command("gh", self.project.root())?;
                command.args(["auth", "token", "--hostname", &repository.host]);
                // `gh` hands these to any host that is not github.com.
                command.env_remove("GH_ENTERPRISE_TOKEN").env_remove("GITHUB_ENTERPRISE_TOKEN");
                let (mut child, pipes) = Child::spawn(command)?;
                launcher
                    .finish(&mut child, Tail::of(pipes.stdout))
                    .await?
                    .filter(|(status, _)| status.success())
                    .map(|(_, token)| token)
            }
        };
        Client::new(repository, token.map(|token| token.trim().to_owned()), self.cancel.clone())
    }
}
