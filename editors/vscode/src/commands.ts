// The palette's commands. Each finds its issue, then runs one of the server's commands.
import * as vscode from "vscode";
import { activeDiff } from "./diff";
import { IssueItem } from "./issues";
import { inert, issueRequest, issuesRequest, type Key, keyOf, type View } from "./protocol";
import type { Server } from "./server";

/** Commands that stand for whichever of these actions the issue offers now. */
const OFFERED = {
  send: ["comment", "send", "sendAnswer", "say", "answer", "requestChanges"],
  update: ["update", "resolve"],
  approve: ["approvePlan", "approveStage", "approvePrd"],
  decline: ["declineStage", "rejectPrd"],
  discard: ["discardDraft", "discardIntake"],
  resume: ["resume"],
  cancel: ["cancel"],
  merge: ["merge"],
  requestChanges: ["requestChanges"],
  verify: ["verify"],
  clean: ["clean"],
  discardWork: ["discardWork"],
  sinceReview: ["showChangesSinceReview"],
  try: ["try"],
};

/** Commands that the server judges for itself. */
const ALWAYS = {
  plan: "plan",
  transcript: "showTranscript",
  report: "showReport",
  draft: "showPlan",
  conversation: "showConversation",
};

const TIERS = [
  { label: "direct", description: "Only a Worker and final verification" },
  { label: "standard", description: "A design for each stage, and the gates in your config" },
  { label: "quick", description: "No design step and no gates" },
  { label: "strict", description: "Needs an approved plan, and waits after every stage" },
];

function execute(verb: string, argument: Partial<Key> & Record<string, unknown>): Thenable<unknown> {
  return vscode.commands.executeCommand(`diablo.${verb}`, argument);
}

async function chooseIssue(server: Server, item: unknown): Promise<View | null | undefined> {
  if (item instanceof IssueItem) return server.ask(issueRequest, keyOf(item.summary));
  const inDiff = activeDiff();
  if (inDiff) return server.ask(issueRequest, inDiff);
  const open = await server.viewOf(vscode.window.activeTextEditor?.document);
  if (open) return open;
  const issues = (await server.ask(issuesRequest, {}))?.issues ?? [];
  const items = issues.map((issue) => ({ label: issue.issue, description: inert(issue.headline), issue }));
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: "Which issue?" });
  return chosen && server.ask(issueRequest, keyOf(chosen.issue));
}

async function chooseRoot(server: Server): Promise<string | undefined> {
  const roots = (await server.ask(issuesRequest, {}))?.roots;
  if (roots?.length === 0) void vscode.window.showWarningMessage("Open the repository's folder first.");
  return roots && roots.length > 1
    ? vscode.window.showQuickPick(roots, { placeHolder: "Which repository?" })
    : roots?.[0];
}

async function startNamed(server: Server, verb: string, prompt: string): Promise<void> {
  const root = await chooseRoot(server);
  const name = root && (await vscode.window.showInputBox({ prompt, placeHolder: "convert-currencies" }));
  if (name) await execute(verb, { root, issue: name.trim().replaceAll(/\s+/g, "-") });
}

function takeOffered(view: View, verbs: string[]): Thenable<unknown> | undefined {
  const action = view.actions.find(({ command }) => verbs.some((verb) => command === `diablo.${verb}`));
  if (action) return vscode.commands.executeCommand(action.command, action.arguments?.[0]);
  void vscode.window.showInformationMessage(inert(`That does not apply to ${view.issue} now. ${view.headline}.`));
  return undefined;
}

/** For an action that is offered once for each finding. */
async function chooseOffered(view: View, verb: string): Promise<unknown> {
  const actions = view.actions.filter(({ command }) => command === `diablo.${verb}`);
  if (actions.length === 0) return takeOffered(view, [verb]);
  const chosen = await vscode.window.showQuickPick(actions.map((action) => ({ label: inert(action.title), action })));
  return chosen && vscode.commands.executeCommand(chosen.action.command, chosen.action.arguments?.[0]);
}

async function smallChange(server: Server, here: boolean): Promise<void> {
  const root = await chooseRoot(server);
  const box = { prompt: "What should hold?", placeHolder: "Reject unknown currency codes", ignoreFocusOut: true };
  const note = root && (await vscode.window.showInputBox(box));
  if (note && (!here || (await vscode.workspace.saveAll()))) await execute("do", { root, note, here });
}

async function accept(view: View): Promise<void> {
  const unproven = view.criteria.filter(({ state }) => ["open", "missing", "stale"].includes(state));
  if (unproven.length === 0) {
    void vscode.window.showInformationMessage(`${view.issue} has no criterion left to accept.`);
    return;
  }
  const items = unproven.map(({ id, text }) => ({ label: id, description: inert(text) }));
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: "Which criterion do you vouch for?" });
  const note = chosen && (await vscode.window.showInputBox({ prompt: "Why does it hold? This is optional." }));
  if (note !== undefined)
    await execute("accept", { ...keyOf(view), criterion: chosen?.label, note: note || undefined });
}

export function registerCommands(server: Server): vscode.Disposable[] {
  const register = (name: string, work: (item: unknown) => unknown) =>
    vscode.commands.registerCommand(`diablo.ui.${name}`, work);
  const onIssue = (name: string, work: (view: View) => unknown) =>
    register(name, async (item) => {
      const view = await chooseIssue(server, item);
      if (view) await work(view);
    });
  return [
    ...Object.entries(OFFERED).map(([name, verbs]) => onIssue(name, (view) => takeOffered(view, verbs))),
    ...Object.entries(ALWAYS).map(([name, verb]) => onIssue(name, (view) => execute(verb, { ...keyOf(view) }))),
    onIssue("accept", accept),
    onIssue("diff", (view) =>
      view.waiting === "stage" ? takeOffered(view, ["showDiff"]) : execute("showDiff", { ...keyOf(view) }),
    ),
    onIssue("say", async (view) => {
      const note = await vscode.window.showInputBox({ prompt: `What should the agent on ${view.issue} hear?` });
      if (note) await execute("say", { ...keyOf(view), note });
    }),
    register("do", () => smallChange(server, false)),
    register("doHere", () => smallChange(server, true)),
    ...["allowChange", "dropCase"].map((verb) => onIssue(verb, (view) => chooseOffered(view, verb))),
    ...["prove", "proveAndJudge"].map((verb) =>
      register(verb, async () => {
        const root = await chooseRoot(server);
        if (root && (await vscode.workspace.saveAll())) await execute(verb, { root });
      }),
    ),
    ...["init", "doctor"].map((verb) =>
      register(verb, async () => {
        const root = await chooseRoot(server);
        if (root) await execute(verb, { root });
      }),
    ),
    onIssue("run", async (view) => {
      const tier = await vscode.window.showQuickPick(TIERS, { placeHolder: `Run ${view.issue} with which tier?` });
      if (tier?.label === "direct") await execute("runDirectly", { ...keyOf(view) });
      else if (tier) await execute("run", { ...keyOf(view), tier: tier.label });
    }),
    register("runAll", async () => {
      const root = await chooseRoot(server);
      if (root) await execute("runAll", { root });
    }),
    register("newIssue", () => startNamed(server, "newIssue", "A name for the issue")),
    register("intake", async () => {
      const open = await server.viewOf(vscode.window.activeTextEditor?.document);
      if (open?.criteria.length === 0) await execute("startIntake", { ...keyOf(open) });
      else await startNamed(server, "startIntake", "A name for the feature");
    }),
    register("progress", async () => (await server.start()) && execute("showProgress", {})),
    register("refresh", () => server.changed.fire()),
    register("restart", () => server.restart()),
  ];
}
