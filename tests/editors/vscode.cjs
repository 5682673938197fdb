// Run by the VS Code test. With SHOTS set to a folder, it also takes the README's pictures.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { configure, withEditor } = require("./workbench.cjs");

const ISSUE = ".scratch/convert.md";

const find = (page, selector, hasText) => page.locator(selector, { hasText }).locator("visible=true").first();
const lens = (page, title) => find(page, ".codelens-decoration a", title);
const line = (page, words) => find(page, ".editor-instance .view-line", new RegExp(words.replaceAll(" ", "\\s")));
const tab = (page, name) => find(page, ".tab.active", name);
const status = (page, words) => find(page, ".statusbar-item", words).waitFor();
const row = (page, words) => find(page, ".sidebar .monaco-list-row", words);

// The palette closes when an editor takes the focus, so it is opened again.
async function palette(page, command, tries = 8) {
  try {
    await page.keyboard.press("F1");
    await find(page, ".quick-input-box input").fill(`>${command}`, { timeout: 15_000 });
    await find(page, ".quick-input-list .monaco-list-row", command).click({ timeout: 15_000 });
  } catch (failure) {
    if (tries === 1) throw failure;
    await palette(page, command, tries - 1);
  }
}

// VS Code redraws lenses late. One from before the last change is refused, so a person clicks again.
async function choose(page, title, effect, state = "visible") {
  for (let tries = 0; tries < 10; tries++) {
    if (tries > 0 && (await effect.isVisible()) === (state === "visible")) return;
    await lens(page, title)
      .click({ timeout: 20_000 })
      .catch(() => {});
    if (
      await effect.waitFor({ state, timeout: 10_000 }).then(
        () => true,
        () => false,
      )
    )
      return;
  }
  throw new Error(`"${title}" had no effect`);
}

// Just after the server has started, VS Code says that there are none.
async function quickFix(page, words, title) {
  const fix = find(page, ".action-widget .monaco-list-row", title);
  for (let tries = 0; tries < 40 && !(await fix.isVisible()); tries++) {
    await line(page, words).click();
    await page.keyboard.press("ControlOrMeta+.");
    await fix.waitFor({ timeout: 3000 }).catch(() => page.keyboard.press("Escape"));
  }
  await page.keyboard.press("Enter");
}

// The plus shows when the mouse enters a line, and only once the extension has said which lines take comments.
async function startComment(page, words) {
  const plus = find(page, ".comment-range-glyph.line-hover");
  for (let tries = 0; tries < 120 && !(await plus.isVisible()); tries++) {
    await line(page, "Shop").hover();
    await line(page, words).hover();
    await page.waitForTimeout(500);
  }
  await plus.click();
}

function gutter(page, expected) {
  const shows = (expected) => {
    const icons = [...document.querySelectorAll(".glyph-margin-widgets > *")].sort((a, b) => a.offsetTop - b.offsetTop);
    return (
      icons.flatMap((icon) => getComputedStyle(icon).backgroundImage.match(/[a-z]+(?=\.svg)/) ?? []).join() === expected
    );
  };
  return page.waitForFunction(shows, expected, { polling: 200 });
}

async function shoot(page, name, arrange = () => {}) {
  for (const colorScheme of process.env.SHOTS ? ["dark", "light"] : []) {
    await page.emulateMedia({ colorScheme });
    await palette(page, "Notifications: Clear All Notifications");
    await page.mouse.move(0, 0);
    await arrange();
    await page.waitForTimeout(2500);
    await page.screenshot({ path: `${process.env.SHOTS}/${name}-${colorScheme}.png` });
  }
}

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

  await choose(page, "Run with tier strict", find(page, ".notification-toast", "needs a plan"));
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
  await row(page, "3/3").locator(".monaco-tl-twistie").click();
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
  await find(page, ".markers-panel .monaco-list-row", "No check noticed this").waitFor();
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
