// An issue's changes in VS Code's own diff editor.
import * as vscode from "vscode";
import { diffRequest, issueRequest, type Key, keyOf } from "./protocol";
import type { Server } from "./server";

const SCHEME = "diablo-commit";

/** An issue, with the gate that waited when its diff was opened. */
type Shown = Key & { gate: string | undefined };

/** What is behind each diff's title. */
const titles = new Map<string, Shown>();

/** The issue whose diff is the active tab. VS Code adds a count of files to the title. */
export function activeDiff(): Shown | undefined {
  const label = vscode.window.tabGroups.activeTabGroup.activeTab?.label ?? "";
  return titles.get(label.replace(/ \(\d+ files?\)$/, ""));
}

/** The issue and the path of a diff's right side. */
export function branchFile(uri: vscode.Uri): (Key & { path: string }) | undefined {
  if (uri.scheme !== SCHEME || !uri.fragment) return undefined;
  return { ...(JSON.parse(uri.fragment) as Key), path: uri.path.slice(1) };
}

export class Diffs implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly listeners: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.listeners = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: (uri) => this.texts.get(uri.toString()) ?? "",
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => this.offerAnswers()),
      server.changed.event(() => this.offerAnswers()),
    );
  }

  async show(key: Key & { stage?: number }): Promise<void> {
    const diff = await this.server.ask(diffRequest, { ...keyOf(key), ...(key.stage && { stage: key.stage }) });
    if (!diff?.files.length) {
      void vscode.window.showInformationMessage(`${key.issue} has no changes yet.`);
      return;
    }
    const side = (commit: string, path: string, text: string | null, fragment: string) => {
      if (text === null) return undefined;
      const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${path}`, query: commit, fragment });
      this.texts.set(uri.toString(), text);
      return uri;
    };
    const files = diff.files.map(({ path, before, after }) => [
      vscode.Uri.from({ scheme: SCHEME, path: `/${path}` }),
      side(diff.base, path, before, ""),
      side(diff.head, path, after, JSON.stringify(keyOf(key))),
    ]);
    const stage = key.stage ? `, stage ${key.stage}` : "";
    const part = diff.total > files.length ? `, first ${files.length} of ${diff.total} files` : "";
    const title = `Changes of ${key.issue}${stage}${part}`;
    titles.set(title, { ...keyOf(key), gate: (await this.server.ask(issueRequest, keyOf(key)))?.gate?.id });
    await vscode.commands.executeCommand("vscode.changes", title, files);
  }

  /** Puts Approve and Decline in the title bar of a gate's diff. */
  private async offerAnswers(): Promise<void> {
    const key = activeDiff();
    const view = key && (await this.server.ask(issueRequest, keyOf(key)));
    // A later gate is about work that this diff does not show.
    const isThisGate = view?.waiting === "stage" && view.gate?.id === key?.gate;
    await vscode.commands.executeCommand("setContext", "diablo.gateDiff", isThisGate);
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
