// Keeps Diablo's measuring checkouts out of Source Control, which lists every worktree of a repository.
import * as vscode from "vscode";

interface Repository {
  rootUri: vscode.Uri;
}

interface Git {
  getAPI(version: 1): { repositories: Repository[]; onDidOpenRepository: vscode.Event<Repository> };
}

function hide({ rootUri }: Repository): void {
  if (rootUri.path.includes("/diablo/checkouts/")) void vscode.commands.executeCommand("git.close", rootUri);
}

export async function hideMeasuringCheckouts(context: vscode.ExtensionContext): Promise<void> {
  const git = (await vscode.extensions.getExtension<Git>("vscode.git")?.activate())?.getAPI(1);
  git?.repositories.forEach(hide);
  if (git) context.subscriptions.push(git.onDidOpenRepository(hide));
}
