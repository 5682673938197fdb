//! `try`: a command of the person's, on an issue's work.

use diablo_base::evidence::EVIDENCE;
use diablo_base::{Action, hint};
use diablo_host::process::{Process, Purpose};

use crate::store::forks::Forks;
use crate::workspace::Workspace;
use crate::{Conductor, Error, IssueId, Result};

part! {
    /// Lets a person try an issue's work.
    pub Trying of Conductor
}

impl Trying<'_> {
    /// Runs it at the person's terminal, confined as the issue's own commands are, and returns its exit
    /// code. With no command it is their shell. `ready` hears where, just before.
    pub async fn try_out(
        &self,
        id: &IssueId,
        command: &[String],
        ready: impl Fn(&str),
    ) -> Result<i32> {
        let (config, snapshot) = (self.config()?, self.idle(id).await?);
        let branch = snapshot.state.work.branch.as_ref().filter(|branch| {
            self.project
                .reader()
                .is_ok_and(|reader| reader.branch_tip(&branch.name).is_some())
        });
        let branch = branch.ok_or_else(|| {
            Error::refused(
                format!("{id} has no branch to try"),
                hint!(id, "See ", Action::Status, "."),
            )
        })?;
        self.require_sandbox(&config).await?;

        let session = self.session(&snapshot, config).await?;
        let (context, workspace) = (session.context.clone(), Workspace::new(&session.context));
        let worktree = workspace.worktree(&branch.name).await?;
        if !workspace.is_ready(&worktree) {
            workspace
                .provisioner(&worktree)
                .make_ready(&worktree.reader.base_of(branch, &worktree.head()?))
                .await?;
        }
        drop(session);

        let shell = [std::env::var("SHELL").unwrap_or("sh".into())];
        let words = if command.is_empty() {
            &shell[..]
        } else {
            command
        };
        let (folder, environment) = (
            self.project.repository().within(worktree.folder()),
            &context.launcher.environment,
        );
        ready(&format!(
            "In {}, with DIABLO_PORT={}",
            self.project.display(&folder),
            environment.port.unwrap_or_default()
        ));

        // Its server must be reached from a browser, so it keeps the network as a setup does.
        let process = Process::new(Purpose::Setup, &words[0], &folder)
            .args(&words[1..])
            .lending(EVIDENCE, &environment.evidence);
        context.launcher.attend(&process).await
    }
}
