// The Issues view.
import * as vscode from "vscode";
import { stateIcon } from "./gutter";
import { type Criterion, issueRequest, issuesRequest, keyOf, type Summary } from "./protocol";
import type { Server } from "./server";

/** Each name is also the item's context value, which package.json gives its buttons by. */
const ICONS = {
  running: new vscode.ThemeIcon("sync~spin"),
  plan: tinted("comment-discussion", "list.warningForeground"),
  prd: tinted("comment-discussion", "list.warningForeground"),
  stage: tinted("bell", "list.warningForeground"),
  halted: tinted("error", "list.errorForeground"),
  done: tinted("pass-filled", "testing.iconPassed"),
  doubtful: tinted("warning", "list.warningForeground"),
  reverted: tinted("discard", "list.warningForeground"),
  stale: tinted("warning", "list.warningForeground"),
  merged: tinted("git-merge", "descriptionForeground"),
  idle: new vscode.ThemeIcon("circle-large-outline"),
};

function tinted(icon: string, colour: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour));
}

function phase({ running, waiting, status, merged, reverted, doubts, proven, total }: Summary): keyof typeof ICONS {
  if (running) return "running";
  if (waiting) return waiting;
  if (merged || reverted) return merged ? "merged" : "reverted";
  if (status === "done" && proven < total) return "stale";
  if (status === "done") return doubts.some(({ kind }) => kind !== "attested") ? "doubtful" : "done";
  return status === "needs-human" || status === "in-progress" ? "halted" : "idle";
}

function opens(path: string, line = 1): vscode.Command {
  const selection = new vscode.Range(line - 1, 0, line - 1, 0);
  return { title: "Open", command: "vscode.open", arguments: [vscode.Uri.file(path), { selection }] };
}

export class IssueItem extends vscode.TreeItem {
  constructor(readonly summary: Summary) {
    super(summary.issue, summary.total > 0 ? vscode.TreeItemCollapsibleState.Collapsed : undefined);
    this.id = `${summary.root}/${summary.issue}`;
    this.description = phase(summary) === "doubtful" ? `Done. ${summary.doubts[0]?.text ?? ""}` : summary.headline;
    this.tooltip = [
      summary.title,
      summary.headline,
      ...summary.doubts.map(({ text }) => text),
      summary.cost && `Cost: ${summary.cost}`,
    ]
      .filter(Boolean)
      .join("\n");
    this.contextValue = phase(summary);
    this.iconPath = ICONS[phase(summary)];
    this.command = summary.path
      ? opens(summary.path)
      : { title: "Open", command: "diablo.showConversation", arguments: [keyOf(summary)] };
  }
}

export class IssuesView implements vscode.TreeDataProvider<vscode.TreeItem>, vscode.Disposable {
  readonly onDidChangeTreeData: vscode.Event<void>;
  private readonly tree: vscode.TreeView<vscode.TreeItem>;
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly extension: vscode.Uri,
  ) {
    this.onDidChangeTreeData = server.changed.event;
    this.tree = vscode.window.createTreeView("diablo.issues", { treeDataProvider: this });
    const files = vscode.workspace.createFileSystemWatcher("**/{.scratch,specs,backlog,openspec}/**");
    const refresh = () => server.changed.fire();
    this.listeners = vscode.Disposable.from(
      files,
      files.onDidCreate(refresh),
      files.onDidChange(refresh),
      files.onDidDelete(refresh),
    );
  }

  getTreeItem(item: vscode.TreeItem): vscode.TreeItem {
    return item;
  }

  async getChildren(parent?: vscode.TreeItem): Promise<vscode.TreeItem[]> {
    if (parent instanceof IssueItem) {
      const view = await this.server.ask(issueRequest, keyOf(parent.summary));
      const stages = view?.stages.map(({ title, passed }, index) => stageItem(`Stage ${index + 1} - ${title}`, passed));
      return [
        ...(stages ?? []),
        ...(view?.criteria.map((criterion) => this.criterionItem(view.root, criterion)) ?? []),
      ];
    }
    const issues = (await this.server.ask(issuesRequest, {}))?.issues ?? [];
    const value = issues.filter(({ waiting, status }) => waiting ?? status === "needs-human").length;
    this.tree.badge = { value, tooltip: `${value} waiting for you` };
    return issues.map((summary) => new IssueItem(summary));
  }

  private criterionItem(root: string, criterion: Criterion): vscode.TreeItem {
    const { id, text, state, pinned, evidence, file, line } = criterion;
    const label = pinned === false ? `${state}, caught no wrong version` : state;
    const item = new vscode.TreeItem(id);
    item.description = text;
    item.tooltip = `${text}\n${label}: ${evidence ?? "not verified yet"}`;
    item.iconPath = stateIcon(this.extension, state);
    item.command = opens(`${root}/${file}`, line);
    return item;
  }

  dispose(): void {
    vscode.Disposable.from(this.listeners, this.tree).dispose();
  }
}

function stageItem(label: string, passed: boolean): vscode.TreeItem {
  const item = new vscode.TreeItem(label);
  item.iconPath = passed ? tinted("check", "testing.iconPassed") : new vscode.ThemeIcon("dash");
  return item;
}
