// Line comments and Diablo's findings as comment threads, in a diff and in the worktree's files.
import * as vscode from "vscode";
import { branchFile } from "./diff";
import { issueRequest, type Key, keyOf, type LineComment, type Mark } from "./protocol";
import type { Server } from "./server";

function placeOf(uri: vscode.Uri): (Key & { path: string }) | undefined {
  const [, root, issue, path] = /^(.*)\/\.worktrees\/([^/.][^/]*)\/([^.].*)$/.exec(uri.path) ?? [];
  return branchFile(uri) ?? (uri.scheme === "file" && root && issue && path ? { root, issue, path } : undefined);
}

function said(name: string, body: string): vscode.Comment {
  return { body, mode: vscode.CommentMode.Preview, author: { name } };
}

/** A diff may be older than the branch, so the line's text decides. */
function rowOf(document: vscode.TextDocument, { line, lineText }: LineComment): number {
  const squeezed = (text: string) => text.replaceAll(/\s/g, "");
  const rows = document.getText().split("\n").map(squeezed);
  const found = rows[line - 1] === squeezed(lineText) ? line - 1 : rows.indexOf(squeezed(lineText));
  return found >= 0 ? found : Math.min(line, rows.length) - 1;
}

export class Comments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("diablo", "Diablo");
  /** By all that each shows, so that a change makes a new one. */
  private readonly threads = new Map<string, vscode.CommentThread>();
  private readonly open = new WeakMap<vscode.CommentThread, Key & LineComment>();
  private readonly listeners: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.controller.options = { prompt: "Comment for the Worker", placeHolder: "What should change here?" };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => (placeOf(uri) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : []),
    };
    const onOpen = (name: string, work: (comment: Key & LineComment) => unknown) =>
      vscode.commands.registerCommand(`diablo.ui.${name}`, (thread: vscode.CommentThread) => {
        const comment = this.open.get(thread);
        return comment && work(comment);
      });
    const execute = (verb: string, key: Key, more: object = {}) =>
      vscode.commands.executeCommand(`diablo.${verb}`, { ...keyOf(key), ...more });

    this.listeners = vscode.Disposable.from(
      this.controller,
      vscode.commands.registerCommand("diablo.ui.comment", (reply: vscode.CommentReply) => this.add(reply)),
      onOpen("editComment", async (comment) => {
        const note = await vscode.window.showInputBox({ prompt: "What should change here?", value: comment.text });
        if (note) await execute("comment", comment, { number: comment.id, note });
      }),
      onOpen("dropComment", (comment) => execute("dropComment", comment, { number: comment.id })),
      onOpen("sendComments", (comment) => execute("resume", comment)),
      vscode.workspace.onDidOpenTextDocument(({ uri }) => placeOf(uri) && this.draw()),
      server.changed.event(() => this.draw()),
    );
  }

  private async add({ thread, text }: vscode.CommentReply): Promise<void> {
    const file = placeOf(thread.uri);
    if (!file || !thread.range) return;
    const row = thread.range.start.line;
    const lineText = (await vscode.workspace.openTextDocument(thread.uri)).lineAt(row).text;
    const place = `${file.path}:${row + 1}`;
    await vscode.commands.executeCommand("diablo.comment", { ...keyOf(file), place, lineText, note: text });
    thread.dispose();
  }

  private async draw(): Promise<void> {
    const standing = new Set<string>();
    const keep = (parts: unknown[], make: () => vscode.CommentThread) => {
      const name = JSON.stringify(parts);
      standing.add(name);
      if (!this.threads.has(name)) this.threads.set(name, make());
    };

    for (const document of vscode.workspace.textDocuments) {
      const [file, name] = [placeOf(document.uri), document.uri.toString()];
      const view = file && (await this.server.ask(issueRequest, keyOf(file)).catch(() => undefined));
      if (!view) continue;
      for (const comment of [...view.comments, ...view.resolvedComments].filter(({ path }) => path === file.path)) {
        const isResolved = view.resolvedComments.includes(comment);
        keep([name, comment, isResolved], () =>
          this.commentThread(document, { ...keyOf(file), ...comment }, isResolved),
        );
      }
      // A worktree's file has these as diagnostics.
      const marks = branchFile(document.uri) ? view.marks.filter(({ path }) => path === file.path) : [];
      for (const line of new Set(marks.map((mark) => mark.line))) {
        const here = marks.filter((mark) => mark.line === line);
        keep([name, here], () => this.markThread(document, line, here));
      }
    }
    for (const [name, thread] of this.threads) {
      if (!standing.has(name) && this.threads.delete(name)) thread.dispose();
    }
  }

  private commentThread(document: vscode.TextDocument, comment: Key & LineComment, isResolved: boolean) {
    const answer = comment.answer === null ? [] : [said("Worker", comment.answer)];
    const thread = this.thread(document, rowOf(document, comment), [said("You", comment.text), ...answer]);
    const state = isResolved ? "Resolved" : comment.sent ? "Sent to the Worker" : "For the next run";
    thread.label = comment.outdated && !isResolved ? `${state}. Outdated: the line read “${comment.lineText}”` : state;
    thread.state = isResolved ? vscode.CommentThreadState.Resolved : vscode.CommentThreadState.Unresolved;
    if (!comment.sent) {
      thread.contextValue = "open";
      this.open.set(thread, comment);
    }
    return thread;
  }

  private markThread(document: vscode.TextDocument, line: number, marks: Mark[]) {
    const thread = this.thread(document, line - 1, [said("Diablo", marks.map(({ text }) => text).join("\n"))]);
    thread.label = "Found by the proof";
    return thread;
  }

  private thread({ uri }: vscode.TextDocument, row: number, comments: vscode.Comment[]): vscode.CommentThread {
    const thread = this.controller.createCommentThread(uri, new vscode.Range(row, 0, row, 0), comments);
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
