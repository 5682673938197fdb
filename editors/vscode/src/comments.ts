// Line comments as comment threads, in a diff and in the worktree's files.
import * as vscode from "vscode";
import { branchFile } from "./diff";
import { issueRequest, type Key, keyOf } from "./protocol";
import type { Server } from "./server";

function placeOf(uri: vscode.Uri): (Key & { path: string }) | undefined {
  const [, root, issue, path] = /^(.*)\/\.worktrees\/([^/.][^/]*)\/([^.].*)$/.exec(uri.path) ?? [];
  return branchFile(uri) ?? (uri.scheme === "file" && root && issue && path ? { root, issue, path } : undefined);
}

export class Comments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("diablo", "Diablo");
  private readonly threads = new Map<string, vscode.CommentThread>();
  private readonly listeners: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.controller.options = { prompt: "Comment for the Worker", placeHolder: "What should change here?" };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => (placeOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : []),
    };
    this.listeners = vscode.Disposable.from(
      this.controller,
      vscode.commands.registerCommand("diablo.ui.comment", (reply: vscode.CommentReply) => this.add(reply)),
      vscode.workspace.onDidOpenTextDocument(({ uri }) => placeOf(uri) && this.draw()),
      server.changed.event(() => this.draw()),
    );
  }

  private async add({ thread, text }: vscode.CommentReply): Promise<void> {
    const file = placeOf(thread.uri);
    if (!file || !thread.range) return;
    const place = `${file.path}:${thread.range.start.line + 1}`;
    await vscode.commands.executeCommand("diablo.comment", { ...keyOf(file), place, note: text });
    thread.dispose();
  }

  private async draw(): Promise<void> {
    const standing = new Set<string>();
    for (const { uri } of vscode.workspace.textDocuments) {
      const file = placeOf(uri);
      const view = file && (await this.server.ask(issueRequest, keyOf(file)).catch(() => undefined));
      for (const { id, line, text, sent } of view?.comments.filter(({ path }) => path === file?.path) ?? []) {
        const name = `${uri.toString()} ${id} ${String(sent)}`;
        standing.add(name);
        if (this.threads.has(name)) continue;
        const comment = { body: text, mode: vscode.CommentMode.Preview, author: { name: "You" } };
        const thread = this.controller.createCommentThread(uri, new vscode.Range(line - 1, 0, line - 1, 0), [comment]);
        thread.label = sent ? "Sent to the Worker" : "For the next run";
        thread.canReply = false;
        thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
        this.threads.set(name, thread);
      }
    }
    for (const [name, thread] of this.threads) {
      if (!standing.has(name) && this.threads.delete(name)) thread.dispose();
    }
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
