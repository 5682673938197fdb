// code-server in headless Chromium, on the current folder.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { chromium } = require("playwright-core");

const SERVER_FLAGS =
  "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check --disable-proxy --disable-workspace-trust";
const SETTINGS = {
  "workbench.startupEditor": "none",
  "comments.openView": "never",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "breadcrumbs.enabled": false,
  "editor.scrollBeyondLastLine": false,
  "editor.stickyScroll.enabled": false,
  "editor.hover.above": false,
  "editor.inlayHints.padding": true,
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "files.autoSave": "off",
  "git.enabled": false,
  // With no graphics card, every frame of an animation is drawn by the processor.
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
  "window.autoDetectColorScheme": true,
};

function configure(settings) {
  for (const [scope, values] of Object.entries({ User: SETTINGS, Machine: settings })) {
    const folder = `${process.env.HOME}/.local/share/code-server/${scope}`;
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(`${folder}/settings.json`, JSON.stringify(values));
  }
}

function launchBrowser() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: [
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--disable-background-networking",
      "--disable-gpu",
      `--js-flags=${process.env.QUICK_V8_FLAGS ?? ""}`,
    ],
  });
}

/** Opens the file in a new editor, runs the steps, and closes the editor and its server. */
async function withEditor(file, steps) {
  const server = spawn("code", SERVER_FLAGS.split(" "), { stdio: ["ignore", "pipe", "inherit"], detached: true });
  let printed = "";
  while (!/listening on http:\/\/(\S+)\//.test(printed)) printed += await once(server.stdout, "data");
  const host = printed.match(/listening on http:\/\/(\S+)\//)[1];
  const browser = await launchBrowser();
  const page = await browser.newPage({
    viewport: { width: 1360, height: 560 },
    deviceScaleFactor: process.env.SHOTS ? 1.5 : 1,
    // Or the server would compress each of its scripts anew.
    extraHTTPHeaders: { "Accept-Encoding": "identity" },
  });
  page.setDefaultTimeout(120_000);
  const payload = JSON.stringify([["openFile", `vscode-remote://${host}${process.cwd()}/${file}`]]);
  try {
    await page.goto(`http://${host}/?${new URLSearchParams({ folder: process.cwd(), payload })}`);
    // Spinners turn in spite of reduceMotion.
    await page.addStyleTag({ content: "*, *::before { animation: none !important }" });
    await steps(page);
  } catch (failure) {
    await page.screenshot({ path: `${process.env.RIG}/failure.png` });
    throw failure;
  } finally {
    await browser.close();
    process.kill(-server.pid, "SIGKILL");
  }
}

module.exports = { configure, launchBrowser, withEditor };
