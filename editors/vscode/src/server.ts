// Starts `diablo lsp`, and passes on what it says.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { LanguageClient, type Middleware, type RequestType } from "vscode-languageclient/node";
import {
  changedNotice,
  eventNotice,
  inert,
  issueRequest,
  type Key,
  type Live,
  liveNotice,
  type View,
} from "./protocol";

const FILES = [
  "**/.scratch/**",
  "**/.worktrees/*/**",
  "**/.diablo/*/{conversation,transcript}.md",
  "**/diablo.config.json",
  "**/{specs,backlog,.backlog}/**/*.md",
];

export class Server {
  readonly changed = new vscode.EventEmitter<void>();
  readonly event = new vscode.EventEmitter<Key & { text: string }>();
  readonly live = new vscode.EventEmitter<Live>();
  private client: Promise<LanguageClient | undefined> | undefined;
  private readonly log = vscode.window.createOutputChannel("Diablo Language Server", { log: true });

  constructor(private readonly middleware: Middleware) {}

  /** Starts it on first use, so that a folder with no issues costs nothing. */
  start(): Promise<LanguageClient | undefined> {
    return (this.client ??= this.launch());
  }

  async stop(): Promise<void> {
    const client = await this.client;
    this.client = undefined;
    await client?.stop();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
    this.changed.fire();
  }

  async ask<P, R>(request: RequestType<P, R, void>, params: P): Promise<R | undefined> {
    return (await this.start())?.sendRequest<R>(request.method, params);
  }

  /** The issue that a document belongs to. */
  async viewOf(document: vscode.TextDocument | undefined): Promise<View | undefined> {
    if (!document || !(isOurs(document) || (this.client && document.languageId === "markdown"))) return undefined;
    return (await this.ask(issueRequest, { uri: document.uri.toString() })) ?? undefined;
  }

  /** The server follows no source file, and must know when a proof's findings in one go stale. */
  async tellOfEdit({ uri, version }: vscode.TextDocument): Promise<void> {
    const client = await this.client;
    if (!client?.diagnostics?.get(uri)?.length) return;
    const textDocument = { uri: uri.toString(), version };
    await client.sendNotification("textDocument/didChange", { textDocument, contentChanges: [] });
  }

  private async launch(): Promise<LanguageClient | undefined> {
    const command = program();
    const missing = await promisify(execFile)(command, ["--version"]).then(
      () => false,
      () => true,
    );
    await vscode.commands.executeCommand("setContext", "diablo.missing", missing);
    if (missing) {
      void explainMissing(command);
      return undefined;
    }
    const client = new LanguageClient(
      "diablo",
      "Diablo",
      { command, args: ["lsp"] },
      {
        // Only the server knows whether other markdown is an issue.
        documentSelector: [...FILES, "**/*.md"].map((pattern) => ({ scheme: "file", pattern })),
        initializationOptions: { plugin: true },
        middleware: this.middleware,
        outputChannel: this.log,
      },
    );
    client.onNotification(changedNotice, () => this.changed.fire());
    client.onNotification(eventNotice, (event) => this.event.fire(event));
    client.onNotification(liveNotice, (live) => this.live.fire(live));
    await client.start();
    return client;
  }
}

export function program(): string {
  const setting = vscode.workspace.getConfiguration("diablo").get("path", "diablo");
  return (setting || "diablo").replace(/^~(?=\/)/, homedir());
}

export function isOurs(document: vscode.TextDocument): boolean {
  return FILES.some((pattern) => vscode.languages.match({ scheme: "file", pattern }, document));
}

async function explainMissing(command: string): Promise<void> {
  const install = "In Diablo's source folder, run: cargo install --locked --path .";
  if (await vscode.window.showErrorMessage(inert(`"${command}" cannot be started. ${install}`), "Set Its Path")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "diablo.path");
  }
}
