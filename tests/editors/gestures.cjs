// What a person does and looks for in VS Code. With SHOTS set to a folder, `shoot` takes pictures.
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
    await page.mouse.move(0, 0);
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

async function reload(page) {
  // An address that names a file opens only that.
  await page.evaluate(() => history.replaceState(null, "", location.href.replace(/&payload=[^&]*/, "")));
  await Promise.all([page.waitForEvent("load"), palette(page, "Developer: Reload Window")]);
}

module.exports = { reload, find, lens, line, tab, status, row, palette, choose, quickFix, startComment, gutter, shoot };
