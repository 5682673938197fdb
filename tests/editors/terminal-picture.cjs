// Draws a screen that tmux captured in a terminal emulator, and saves it as a picture.
const fs = require("node:fs");
const { launchBrowser } = require("./workbench.cjs");

async function main(screen, path) {
  const browser = await launchBrowser();
  const page = await browser.newPage({ deviceScaleFactor: 2, viewport: { width: 1400, height: 900 } });
  await page.addStyleTag({ path: require.resolve("@xterm/xterm/css/xterm.css") });
  await page.addScriptTag({ path: require.resolve("@xterm/xterm") });
  await page.evaluate(
    async (text) => {
      const options = { cols: 124, rows: 31, fontSize: 16, fontFamily: "DejaVu Sans Mono, Menlo", convertEol: true };
      const terminal = new window.Terminal(options);
      terminal.open(document.body);
      await new Promise((written) => terminal.write(text, written));
    },
    fs.readFileSync(screen, "utf8").replace(/\n$/, ""),
  );
  await page.locator(".xterm-screen").screenshot({ path });
  await browser.close();
}

main(...process.argv.slice(2));
