// Puts the draft plan beside the conversation, keeps the conversation saved, and follows the transcript.
import { existsSync } from "node:fs";
import * as vscode from "vscode";
import { issueRequest, type Key, keyOf } from "./protocol";
import type { Server } from "./server";

const CONVERSATION = { scheme: "file", pattern: "**/.diablo/*/conversation.md" };
const TRANSCRIPT = { scheme: "file", pattern: "**/.diablo/*/transcript.md" };

export class Conversations implements vscode.Disposable {
  /** The conversation whose draft plan is to be shown once the Architect has written it. */
  private awaited: string | undefined;
  private readonly listeners: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.listeners = vscode.Disposable.from(
      server.changed.event(() => this.showPlan()),
      vscode.window.onDidChangeActiveTextEditor(() => this.showPlan()),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (vscode.languages.match(TRANSCRIPT, document)) revealEnd(document, contentChanges[0]?.range.start.line);
        if (!vscode.languages.match(CONVERSATION, document)) return;
        if (contentChanges.some(({ text }) => text.includes("<!-- turn "))) void follow(document);
      }),
    );
  }

  /** Called as the server opens a file. */
  opening(uri: string): void {
    if (uri.endsWith("/conversation.md")) this.awaited = uri;
  }

  /** Called as a command goes to the server. */
  async before(command: string, key: Key): Promise<void> {
    if (command !== "diablo.send") return;
    // Saved, the comments leave the plan as they are sent, and the Architect's revision meets no unsaved edits.
    const view = await this.server.ask(issueRequest, keyOf(key));
    await vscode.workspace.textDocuments.find(({ uri }) => uri.fsPath === view?.paths.plan)?.save();
  }

  private async showPlan(): Promise<void> {
    const view = this.awaited && (await this.server.ask(issueRequest, { uri: this.awaited }));
    const isShown = (path: string) =>
      vscode.window.visibleTextEditors.some(({ document }) => document.uri.fsPath === path);
    if (!view || !this.awaited || view.waiting !== "plan") return;
    if (!existsSync(view.paths.plan) || !isShown(view.paths.conversation)) return;
    this.awaited = undefined;
    if (isShown(view.paths.plan)) return;
    const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false };
    await vscode.window.showTextDocument(vscode.Uri.file(view.paths.plan), beside);
  }

  dispose(): void {
    this.listeners.dispose();
  }
}

/** With `from`, only in an editor that showed that line, so that reading further up is not disturbed. */
function revealEnd(document: vscode.TextDocument, from = 0): void {
  const end = document.lineAt(document.lineCount - 1).range;
  vscode.window.visibleTextEditors
    .filter(
      (editor) => editor.document === document && editor.visibleRanges.some((range) => range.end.line + 2 >= from),
    )
    .forEach((editor) => editor.revealRange(end));
}

/** A turn has arrived. */
async function follow(document: vscode.TextDocument): Promise<void> {
  revealEnd(document);
  await document.save();
}
