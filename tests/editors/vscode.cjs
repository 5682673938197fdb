// Run by the VS Code test.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const {
  find,
  reload,
  lens,
  line,
  tab,
  status,
  row,
  palette,
  choose,
  quickFix,
  startComment,
  gutter,
  shoot,
} = require("./gestures.cjs");
const { configure, withEditor } = require("./workbench.cjs");

const ISSUE = ".scratch/convert.md";

async function untilTheWorkerStarts(page) {
  await find(page, ".notification-toast", "cargo install").waitFor();
  configure({});
  await palette(page, "Notifications: Clear All Notifications");
  await gutter(page, "open,open");
  await quickFix(page, "README shows", "Add id AC-003");
  await gutter(page, "open,open,open");
  await page.keyboard.press("ControlOrMeta+s");
  await page.locator(".tab.dirty").waitFor({ state: "detached" });
  await find(page, ".activitybar [aria-label^=Diablo]").click();

  await palette(page, "Diablo: Run…");
  await find(page, ".quick-input-list .monaco-list-row", "strict").click();
  await find(page, ".notification-toast", "needs a plan").waitFor();
  await find(page, ".notification-toast .monaco-button", "Plan with the Architect").click();
  await line(page, "takes an amount").waitFor();
  await line(page, "I assume").waitFor();
  await page.keyboard.press(process.platform === "darwin" ? "Meta+ArrowDown" : "Control+End");
  await page.keyboard.type("Use whole cents.");
  await page.keyboard.press("ControlOrMeta+Enter");
  await line(page, "Agreed").waitFor();
  await line(page, "convert.. works in whole").waitFor();
  await shoot(page, "vscode-plan");
  await choose(page, "Approve plan", row(page, "Planned"));

  await row(page, "Planned").hover();
  await row(page, "Planned").getByLabel("Run…").click();
  await find(page, ".quick-input-list .monaco-list-row", "strict").click();
  await status(page, "Worker");
}

async function afterReopening(page) {
  await status(page, /convert · .*Worker · \$/);
  await find(page, ".activitybar [aria-label^=Diablo]").click();
  await choose(page, "Show progress", find(page, ".panel .view-line", /sleep\s0\.1/));
  await palette(page, "View: Toggle Panel Visibility");
  await choose(page, "Show transcript", tab(page, "transcript.md"));
  await line(page, "sleep 0.1").waitFor();
  await tab(page, "transcript.md").click({ button: "middle" });
  fs.writeFileSync(`${process.env.RIG}/go`, "");
  await status(page, "Convert amounts waits");
  await choose(page, "Show diff", find(page, ".multiDiffEditor .view-line", /is\s250/));
  await startComment(page, "is 250");
  await page.locator(".review-widget .comment-form .monaco-editor").waitFor();
  await page.keyboard.type("Name the unit");
  await find(page, ".review-widget .monaco-button", "Keep for the Worker").click();
  await find(page, ".review-widget", "For the next run").waitFor();
  await shoot(page, "vscode-review");
  await reload(page);
  await find(page, ".multiDiffEditor .view-line", /is\s250/).waitFor();
  await find(page, ".review-widget", "Name the unit").waitFor();
  execFileSync("diablo", ["comment", "convert", "--drop", "1"]);
  await page.locator(".editor-actions").getByLabel("Approve").click();
  await status(page, "Final verification waits");
  await page.locator(".editor-actions").getByLabel("Approve").waitFor({ state: "detached" });
  await palette(page, "View: Close Editor");
  await status(page, "Final verification waits");
  await palette(page, "Diablo: Approve");
  await status(page, "Done: 2 measured, 1 judged");
  await lens(page, "Merge").waitFor();
  await gutter(page, "measured,measured,attested");
  await line(page, "x] AC-003").waitFor();

  await palette(page, "Diablo: Focus on Issues View");
  await row(page, "convert").locator(".monaco-tl-twistie").click();
  await row(page, "Stage 1 - Convert amounts").waitFor();
  const readEvidence = async () => {
    await row(page, "AC-003").click();
    await palette(page, "Show or Focus Hover");
    await find(page, ".monaco-hover", "converts 200 cents").waitFor();
  };
  await readEvidence();
  await shoot(page, "vscode", readEvidence);

  await page.keyboard.press("Escape");

  await palette(page, "Testing: Focus on Test Explorer View");
  await row(page, "convert").hover();
  await row(page, "convert").getByLabel("Run Test").click();
  await find(page, ".sidebar .result-summary", "1/1").waitFor();

  await palette(page, "Problems: Focus on Problems View");
  await find(page, ".markers-panel .monaco-list-row", "The rates are fixed").waitFor();
  await find(page, ".markers-panel .monaco-list-row", "money.py[Ln 11").dblclick();
  await tab(page, "money.py").waitFor();
  await page.locator(".editor-instance .squiggly-info").first().waitFor();
  await palette(page, "Diablo: Focus on Issues View");
  await shoot(page, "vscode-survivors");

  await row(page, "AC-002").click();
  await line(page, "Amounts round").click();
  await page.keyboard.press("End");
  await page.keyboard.type(", always");
  await status(page, "Changed since it was done");
  await lens(page, "Verify again").waitFor();
}

async function main() {
  configure({ "diablo.path": "/nowhere/diablo" });
  await withEditor(ISSUE, untilTheWorkerStarts);
  await withEditor(ISSUE, afterReopening);
}

main();
