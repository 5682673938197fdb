// The status bar item and the output channel.
import * as vscode from "vscode";
import { activeDiff } from "./diff";
import { inert, issueRequest, keyOf, type Live } from "./protocol";
import type { Server } from "./server";

export class Activity implements vscode.Disposable {
  private readonly output = vscode.window.createOutputChannel("Diablo");
  private readonly item = vscode.window.createStatusBarItem("diablo", vscode.StatusBarAlignment.Left);
  private readonly running = new Map<string, Live>();
  private readonly listeners: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.item.name = "Diablo";
    this.item.command = "diablo.ui.progress";
    this.listeners = vscode.Disposable.from(
      server.event.event(({ issue, text }) => this.output.appendLine(`${issue}: ${text}`)),
      server.live.event((live) => this.beat(live)),
      server.changed.event(() => this.draw()),
      vscode.window.onDidChangeActiveTextEditor(() => this.draw()),
      vscode.window.tabGroups.onDidChangeTabs(() => this.draw()),
    );
    void this.draw();
  }

  show(): void {
    this.output.show(true);
  }

  private async beat(live: Live): Promise<void> {
    const name = `${live.root}/${live.issue}`;
    if (live.activity && live.activity !== this.running.get(name)?.activity) {
      this.output.appendLine(`${live.issue}:   ${live.activity}`);
    }
    this.running.set(name, live);
    await this.draw();
  }

  async draw(): Promise<void> {
    for (const [name, live] of this.running) {
      const view = await this.server.ask(issueRequest, keyOf(live)).catch(() => undefined);
      if (!view?.running) this.running.delete(name);
    }
    const diff = activeDiff();
    const asked = diff
      ? this.server.ask(issueRequest, keyOf(diff))
      : this.server.viewOf(vscode.window.activeTextEditor?.document);
    const view = await asked.catch(() => undefined);
    const runs = [...this.running.values()];
    const live = runs.find(({ issue }) => issue === view?.issue) ?? runs[0];
    const others = runs.length > 1 ? `${runs.length - 1} more` : "";
    const parts = live
      ? [live.issue, live.label, live.cost, others]
      : view
        ? [view.issue, view.headline, view.cost]
        : [];
    const icon = live ? "sync~spin" : view?.waiting ? "bell" : "checklist";
    this.item.text = `$(${icon}) ${inert(parts.filter(Boolean).join(" · "))}`;
    this.item.tooltip = runs.map(({ issue, label }) => `${issue}: ${label}`).join("\n") || "Show Diablo's activity";
    if (parts.length > 0) this.item.show();
    else this.item.hide();
  }

  dispose(): void {
    vscode.Disposable.from(this.listeners, this.item, this.output).dispose();
  }
}
