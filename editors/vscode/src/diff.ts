// An issue's changes in VS Code's own diff editor.
import * as vscode from "vscode";
import { diffRequest, type Key, keyOf } from "./protocol";
import type { Server } from "./server";

const SCHEME = "diablo-commit";

export class Diffs implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly provider = vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: (uri) => this.texts.get(uri.toString()) ?? "",
  });

  constructor(private readonly server: Server) {}

  async show(key: Key): Promise<void> {
    const diff = await this.server.ask(diffRequest, keyOf(key));
    if (!diff?.files.length) {
      void vscode.window.showInformationMessage(`${key.issue} has no changes yet.`);
      return;
    }
    const side = (commit: string, path: string, text: string | null) => {
      if (text === null) return undefined;
      const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${path}`, query: commit });
      this.texts.set(uri.toString(), text);
      return uri;
    };
    const files = diff.files.map(({ path, before, after }) => [
      vscode.Uri.from({ scheme: SCHEME, path: `/${path}` }),
      side(diff.base, path, before),
      side(diff.head, path, after),
    ]);
    const part = diff.total > files.length ? `, first ${files.length} of ${diff.total} files` : "";
    await vscode.commands.executeCommand("vscode.changes", `${key.issue}${part}`, files);
  }

  dispose(): void {
    this.provider.dispose();
  }
}
