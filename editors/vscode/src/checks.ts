// Criteria in the Testing view. Running one runs its check on the issue's branch.
import { execFile } from "node:child_process";
import * as vscode from "vscode";
import { issueRequest, issuesRequest, type Key, keyOf } from "./protocol";
import { program, type Server } from "./server";

const REFUSED = 2;

export class Checks implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("diablo", "Diablo");
  private readonly keys = new WeakMap<vscode.TestItem, Key>();
  private readonly listener: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.controller.resolveHandler = (item) => (item ? this.listCriteria(item) : this.listIssues());
    this.controller.refreshHandler = () => this.listIssues();
    this.controller.createRunProfile("Run the check", vscode.TestRunProfileKind.Run, (request, token) =>
      this.run(request, token),
    );
    this.listener = server.changed.event(() => this.controller.items.size > 0 && this.listIssues());
  }

  private async listIssues(): Promise<void> {
    const issues = (await this.server.ask(issuesRequest, {}))?.issues.filter(({ total }) => total > 0) ?? [];
    const items = issues.map((summary) => {
      const id = `${summary.root}/${summary.issue}`;
      const item = this.controller.items.get(id) ?? this.controller.createTestItem(id, summary.issue);
      item.canResolveChildren = true;
      item.description = summary.headline;
      this.keys.set(item, keyOf(summary));
      return item;
    });
    this.controller.items.replace(items);
    await Promise.all(items.filter(({ children }) => children.size > 0).map((item) => this.listCriteria(item)));
  }

  private async listCriteria(issue: vscode.TestItem): Promise<void> {
    const key = this.keys.get(issue);
    const view = key && (await this.server.ask(issueRequest, key));
    // They have no range, since the gutter beside a criterion shows its state.
    const items = view?.criteria.map(({ id, text, state, file }) => {
      const item = this.controller.createTestItem(id, id, vscode.Uri.file(`${view.root}/${file}`));
      item.description = `${state}: ${text}`;
      return item;
    });
    issue.children.replace(items ?? []);
  }

  private async run(request: vscode.TestRunRequest, token: vscode.CancellationToken): Promise<void> {
    const run = this.controller.createTestRun(request);
    const children = (items: vscode.TestItemCollection) => [...items].map(([, item]) => item);
    for (const asked of request.include ?? children(this.controller.items)) {
      if (!asked.parent) await this.listCriteria(asked);
      for (const item of asked.parent ? [asked] : children(asked.children)) {
        const key = item.parent && this.keys.get(item.parent);
        if (!key || token.isCancellationRequested || request.exclude?.includes(item)) continue;
        run.started(item);
        const { code, words } = await runCheck(key, item.id, token);
        run.appendOutput(words.replaceAll("\n", "\r\n"), undefined, item);
        if (code === 0) run.passed(item);
        else if (code === REFUSED) run.skipped(item);
        else run.failed(item, new vscode.TestMessage(words));
      }
    }
    run.end();
  }

  dispose(): void {
    vscode.Disposable.from(this.listener, this.controller).dispose();
  }
}

function runCheck(key: Key, id: string, token: vscode.CancellationToken): Promise<{ code: unknown; words: string }> {
  return new Promise((resolve) => {
    const words = ["verify", key.issue, "--plain", `--only=${id}`];
    const child = execFile(program(), words, { cwd: key.root }, (failure, stdout, stderr) =>
      resolve({
        code: failure ? failure.code : 0,
        words: (stdout + stderr).replaceAll(/^(?:error: |hint: |`{3,}\n)/gm, ""),
      }),
    );
    token.onCancellationRequested(() => child.kill());
  });
}
