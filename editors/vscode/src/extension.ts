// Behaviour stays in the language server. The extension adds only what LSP cannot.
import * as vscode from "vscode";
import { Activity } from "./activity";
import { Checks } from "./checks";
import { registerCommands } from "./commands";
import { Comments } from "./comments";
import { Conversations } from "./conversation";
import { Diffs } from "./diff";
import { Gutter } from "./gutter";
import { IssuesView } from "./issues";
import type { Key } from "./protocol";
import { isOurs, Server } from "./server";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server: Server = new Server({
    async executeCommand(command, args, next): Promise<unknown> {
      const key = args[0] as Key;
      if (command === "diablo.showDiff") return diffs.show(key);
      if (command === "diablo.showProgress") return activity.show();
      await conversations.before(command, key);
      return next(command, args);
    },
    window: {
      async showDocument(params, token, next) {
        conversations.opening(params.uri);
        const shown = await next(params, token);
        return shown instanceof Error ? { success: false } : shown;
      },
    },
    // The status bar item shows the run, by name.
    handleWorkDoneProgress() {},
    handleDiagnostics(uri, diagnostics, next) {
      // A hint would be three faint dots.
      for (const diagnostic of diagnostics) {
        if (diagnostic.code === "survivor") diagnostic.severity = vscode.DiagnosticSeverity.Information;
      }
      // The gutter and the hints show these. Only what needs attention is a problem.
      const isState = ({ code, severity }: vscode.Diagnostic) =>
        severity === vscode.DiagnosticSeverity.Hint ||
        code === "comment" ||
        (code === "run-status" && severity === vscode.DiagnosticSeverity.Information);
      next(
        uri,
        diagnostics.filter((diagnostic) => !isState(diagnostic)),
      );
      void gutter.draw();
      void activity.draw();
    },
  });
  running = server;
  const diffs = new Diffs(server);
  const activity = new Activity(server);
  const conversations = new Conversations(server);
  const gutter = new Gutter(server, context.extensionUri);
  const startFor = (document: vscode.TextDocument) => isOurs(document) && void server.start();
  context.subscriptions.push(
    diffs,
    activity,
    conversations,
    gutter,
    new Checks(server),
    new Comments(server),
    new IssuesView(server, context.extensionUri),
    ...registerCommands(server),
    vscode.workspace.onDidOpenTextDocument(startFor),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("diablo.path") && server.restart(),
    ),
  );
  vscode.workspace.textDocuments.forEach(startFor);
  // A run from an earlier session belongs in the status bar at once.
  void vscode.workspace.findFiles(".diablo/.active/*", null, 1).then((found) => {
    if (found.length > 0) void server.start();
  });
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
