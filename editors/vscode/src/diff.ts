// An issue's changes in VS Code's own diff editor.
import * as vscode from "vscode";
import { type DiffKey, diffRequest, issueRequest, type Key, keyOf } from "./protocol";
import type { Server } from "./server";

const SCHEME = "diablo-commit";

/** What a diff shows, with the gate that waited when it was opened. */
type Shown = DiffKey & { gate: string | undefined };

const REMEMBERED = "diffs";

/** What is behind each diff's title. */
const titles = new Map<string, Shown>();

/** VS Code adds a count of files to the title. */
function shownIn(tab: vscode.Tab | undefined): Shown | undefined {
  return titles.get(tab?.label.replace(/ \(\d+ files?\)$/, "") ?? "");
}

export function activeDiff(): Shown | undefined {
  return shownIn(vscode.window.tabGroups.activeTabGroup.activeTab);
}

/** The issue and the path of a diff's right side. */
export function branchFile(uri: vscode.Uri): (Key & { path: string }) | undefined {
  if (uri.scheme !== SCHEME || !uri.fragment) return undefined;
  return { ...(JSON.parse(uri.fragment) as Key), path: uri.path.slice(1) };
}

export class Diffs implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {
    this.listeners = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: (uri) => this.texts.get(uri.toString()) ?? "",
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => this.offerAnswers()),
      server.changed.event(() => this.offerAnswers()),
    );
  }

  /** VS Code brings a diff's tab back after a reload, and not its files. */
  async restore(): Promise<void> {
    for (const [title, shown] of this.memory.get<[string, Shown][]>(REMEMBERED, [])) titles.set(title, shown);
    const active = vscode.window.activeTextEditor;
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const ours = tabs.flatMap((tab) => (shownIn(tab) ? [{ tab, shown: shownIn(tab), isActive: tab.isActive }] : []));
    titles.clear();

    for (const { tab, shown } of ours.sort((one, other) => Number(one.isActive) - Number(other.isActive))) {
      await vscode.window.tabGroups.close(tab);
      if (shown) await this.show(shown);
    }
    if (active && ours.length > 0) await vscode.window.showTextDocument(active.document, active.viewColumn);
  }

  async show(key: DiffKey): Promise<void> {
    const diff = await this.server.ask(diffRequest, key);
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
    const files = diff.files.map(({ path, renamedFrom, before, after }) => [
      vscode.Uri.from({ scheme: SCHEME, path: `/${path}` }),
      side(diff.base, renamedFrom ?? path, before, ""),
      side(diff.head, path, after, JSON.stringify(keyOf(key))),
    ]);
    const stage = key.stage ? `, stage ${key.stage}` : key.sinceReview ? " since review" : "";
    const part = diff.total > files.length ? `, first ${files.length} of ${diff.total} files` : "";
    const title = `Changes of ${key.issue}${stage}${part}`;
    titles.set(title, { ...key, gate: (await this.server.ask(issueRequest, keyOf(key)))?.gate?.id });
    await this.memory.update(REMEMBERED, [...titles]);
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
