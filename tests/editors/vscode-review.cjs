// Run by the VS Code test of troubles and review.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { find, lens, line, tab, status, row, palette, choose, startComment, reload, shoot } = require("./gestures.cjs");
const { configure, withEditor } = require("./workbench.cjs");

const ISSUE = ".scratch/greet/issue.md";

const sh = (script) => execFileSync("sh", ["-ec", script], { encoding: "utf8" });
const toast = (page, words) => find(page, ".notification-toast", words);
const press = (page, title) => find(page, ".notification-toast .monaco-button", title).click();
const thread = (page, words) => find(page, ".review-widget", words);

async function enter(page, prompt, words) {
  await find(page, ".quick-input-widget", prompt).waitFor();
  await find(page, ".quick-input-box input").fill(words);
  await page.keyboard.press("Enter");
}

async function aProviderFailsAndHangs(page) {
  await choose(page, "Plan with the Architect", tab(page, "conversation.md"));
  await status(page, "could not answer");
  await lens(page, "Try again").click();
  await status(page, /greet · .*Architect/);
  await palette(page, "Diablo: Cancel Run");
  await status(page, "Planning stopped");
  await choose(page, "Try again", find(page, ".statusbar-item", "waits for your approval"));
  await palette(page, "Diablo: Approve");
  await status(page, "Planned");
  await palette(page, "View: Close All Editors");
}

async function aCorrectionChangesWhatIsBuilt(page) {
  await find(page, ".activitybar [aria-label^=Diablo]").click();
  await row(page, "greet").click();
  await choose(page, "Run directly", find(page, ".statusbar-item", "Worker"));
  await palette(page, "Diablo: Tell the Agent");
  await enter(page, "agent on greet", "Free from 50");
  await toast(page, "Queued").waitFor();
  sh("until grep -q steered .diablo/greet/events.jsonl; do sleep 0.1; done; touch $RIG/go");
  await status(page, "Done");
}

async function aCommentStaysThroughAReload(page) {
  await choose(page, "Show diff", thread(page, "No test noticed"));
  await startComment(page, "def postage");
  await page.locator(".review-widget .comment-form .monaco-editor").locator("visible=true").waitFor();
  await page.keyboard.type("Say why");
  await find(page, ".review-widget .monaco-button", "Keep for the Worker").click();
  await thread(page, "For the next run").getByLabel("Edit Comment").click();
  await enter(page, "What should change", "Name the unit");
  await thread(page, "Name the unit").waitFor();

  await reload(page);
  await thread(page, "Name the unit").waitFor();

  const merge = async () => {
    await palette(page, "Diablo: Merge");
    await toast(page, "An open comment").waitFor();
  };
  await merge();
  await shoot(page, "vscode-doubts", merge);
  await palette(page, "Notifications: Clear All Notifications");
  await thread(page, "Name the unit").getByLabel("Send the Comments").click();
  await thread(page, /Resolved.*\(Scripted\.\) It says euros now/s).waitFor();
  await shoot(page, "vscode-resolved");
  await palette(page, "View: Close Editor");
}

async function aConflictIsResolved(page) {
  sh("echo '# Theirs' > postage.py; git add postage.py; git commit -qm Theirs");
  await row(page, "conflicts with the targ").click();
  await choose(page, "Resolve conflicts", lens(page, "Merge"));
  await choose(page, "Merge", find(page, ".statusbar-item", "Merged"));
}

async function myOwnChangesAreProven(page) {
  fs.appendFileSync("money.py", "\ndef is_large(amount):\n    return amount >= 100\n");
  fs.appendFileSync("test_money.py", "\ndef test_large():\n    from money import is_large\n    assert is_large(500)\n");
  await palette(page, "Diablo: Prove My Changes");
  await toast(page, "Proven").waitFor();
  await palette(page, "Problems: Focus on Problems View");
  const survivor = find(page, ".markers-panel .monaco-list-row", "amount > 100");
  await survivor.dblclick();
  await shoot(page, "vscode-prove");

  await line(page, "return amount >= 100").click();
  await page.keyboard.type("0");
  await survivor.waitFor({ state: "detached" });

  await palette(page, "Source Control: Focus on Changes View");
  await find(page, ".scm-view .monaco-list-row", "test_money.py").waitFor();
  await palette(page, "Diablo: Do…");
  await enter(page, "What should hold", "Round to whole cents");
  await status(page, /round.* · Done/);
  await page.waitForTimeout(3000);
  const listed = await page.locator(".scm-provider .name, .scm-provider .label-name").allInnerTexts();
  if (listed.filter((name) => name === "repo").length > 1) throw new Error(`Source Control lists ${listed}`);

  await palette(page, "Diablo: Discard Work");
  await press(page, "Discard");
  sh("while git branch --list 'diablo/round*' | grep -q .; do sleep 0.1; done");
}

async function main() {
  configure({ "git.enabled": true, "git.detectWorktrees": true, "git.openRepositoryInParentFolders": "always" });
  await withEditor(ISSUE, async (page) => {
    await aProviderFailsAndHangs(page);
    await aCorrectionChangesWhatIsBuilt(page);
    await aCommentStaysThroughAReload(page);
    await aConflictIsResolved(page);
    await myOwnChangesAreProven(page);
  });
}

main();
