// Behaviour stays in the language server. The extension adds only what LSP cannot.
import * as vscode from "vscode";
import { Activity } from "./activity";
import { hideMeasuringCheckouts } from "./checkouts";
import { Checks } from "./checks";
import { registerCommands } from "./commands";
import { Comments } from "./comments";
import { Conversations } from "./conversation";
import { Diffs } from "./diff";
import { Gutter } from "./gutter";
import { IssuesView } from "./issues";
import type { DiffKey, Key } from "./protocol";
import { isOurs, program, Server } from "./server";

let running: Server | undefined;

function tryOut({ root, issue }: Key): void {
  vscode.window
    .createTerminal({ name: `Try ${issue}`, cwd: root, shellPath: program(), shellArgs: ["try", issue] })
    .show();
}

export function activate(context: vscode.ExtensionContext): void {
  const server: Server = new Server({
    async executeCommand(command, args, next): Promise<unknown> {
      const key = args[0] as DiffKey & { note?: string; inConversation?: boolean };
      if (command === "diablo.showDiff") return diffs.show(key);
      if (command === "diablo.showChangesSinceReview") return diffs.show({ ...key, sinceReview: true });
      if (command === "diablo.showProgress") return activity.show();
      if (command === "diablo.try") return tryOut(key);
      if (command === "diablo.declineStage" && !key.note && !key.inConversation) {
        const note = await vscode.window.showInputBox({ prompt: "What should the Worker change?" });
        return note === undefined ? undefined : next(command, [{ ...key, note: note || undefined }]);
      }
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
        if (diagnostic.code === "survivor" || diagnostic.code === "unreached")
          diagnostic.severity = vscode.DiagnosticSeverity.Information;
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
  const diffs = new Diffs(server, context.workspaceState);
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
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.isDirty && server.tellOfEdit(document)),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("diablo.path") && server.restart(),
    ),
  );
  vscode.workspace.textDocuments.forEach(startFor);
  void diffs.restore();
  // It fails where git is switched off, and then there is nothing to hide.
  hideMeasuringCheckouts(context).catch(() => undefined);
  // A run from an earlier session belongs in the status bar at once.
  void vscode.workspace.findFiles(".diablo/.active/*", null, 1).then((found) => {
    if (found.length > 0) void server.start();
  });
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
