// An icon beside each criterion. The states differ in shape as well as colour.
import * as vscode from "vscode";
import { STATES } from "./protocol";
import type { Server } from "./server";

export function stateIcon(extension: vscode.Uri, state: string): vscode.Uri {
  return vscode.Uri.joinPath(extension, "media", `${state}.svg`);
}

export class Gutter extends vscode.Disposable {
  private readonly decorations;

  constructor(
    private readonly server: Server,
    extension: vscode.Uri,
  ) {
    const decorations = STATES.map((state) => ({
      state,
      type: vscode.window.createTextEditorDecorationType({ gutterIconPath: stateIcon(extension, state) }),
    }));
    const listener = vscode.window.onDidChangeVisibleTextEditors(() => this.draw());
    super(() => void vscode.Disposable.from(listener, ...decorations.map(({ type }) => type)).dispose());
    this.decorations = decorations;
  }

  async draw(): Promise<void> {
    for (const editor of vscode.window.visibleTextEditors) {
      // An issue that cannot be read has a diagnostic that says so.
      const view = await this.server.viewOf(editor.document).catch(() => undefined);
      const here =
        view?.criteria.filter(({ file }) => editor.document.uri.path.endsWith(`/${file.replace(/^\.\//, "")}`)) ?? [];
      for (const { state, type } of this.decorations) {
        const lines = here.filter((criterion) => criterion.state === state).map(({ line }) => line - 1);
        editor.setDecorations(
          type,
          lines.map((line) => new vscode.Range(line, 0, line, 0)),
        );
      }
    }
  }
}
