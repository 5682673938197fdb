// @ts-check
// Has Jest and Vitest write each test's result into the folder DIABLO_RESULTS, and narrows them and
// mocha to the tests that a wrong version needs. Node loads this first.
const fs = require("node:fs");
const path = require("node:path");

const folder = process.env.DIABLO_RESULTS;
const program = path.parse(process.argv[1] ?? "").name;

if (folder && process.env.DIABLO_TAPPED) require("./tap.cjs");

/** @param {RegExp} form */
const isGiven = (form) => process.argv.slice(2).some((word) => form.test(word));

/** Vitest takes reporters from the command line in place of those in its config. */
const namesItsReporters = () =>
  fs
    .readdirSync(".")
    .some((name) => /^vite(st)?\.config\./.test(name) && /reporters/.test(fs.readFileSync(name, "utf8")));

/** @param {string | undefined} file */
const readIfNamed = (file) => (file ? JSON.parse(fs.readFileSync(file, "utf8")) : {});

/** @param {{ path: string }[]} versions Runners that a command starts side by side take turns, since they edit files. */
function tryTogether(versions) {
  const turn = `${process.env.DIABLO_TRIAL}.turn`;
  while (!fs.mkdirSync(turn, { recursive: true })) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  const right = new Map(versions.map((version) => [version.path, fs.readFileSync(version.path)]));
  const words = [path.join(__dirname, "trials.cjs"), ...process.argv.slice(1)];
  require("node:child_process").spawnSync(process.execPath, [...process.execArgv, ...words], { stdio: "inherit" });
  right.forEach((text, file) => fs.writeFileSync(file, text));
  fs.rmdirSync(turn);
  process.exit(0);
}

/** @type {{ files?: string[], names?: string[] }} */
const { files = [], names = [] } = /^(jest|vitest|_?mocha)$/.test(program)
  ? readIfNamed(process.env.DIABLO_SELECTION)
  : {};

// These two read their arguments at once, and may then run tests in this process, which must see the person's own.
if (folder && /^(jest|_?mocha)$/.test(program)) {
  const own = [...process.argv];
  setImmediate(() => process.argv.splice(0, Infinity, ...own));
}

if (folder && (program === "jest" || program === "vitest")) {
  // A runner that a test starts reports nothing.
  delete process.env.DIABLO_RESULTS;
  const file = path.join(folder, `${process.pid}.json`);
  const { versions = [] } = readIfNamed(process.env.DIABLO_TRIAL);
  if (versions.length > 0) tryTogether(versions);

  if (program === "jest" && !isGiven(/^--(json|outputFile|listTests|showConfig|version|init)/)) {
    process.argv.splice(2, 0, "--json", `--outputFile=${file}`);
  } else if (
    program === "vitest" &&
    !isGiven(/^(--reporter|--outputFile|--|bench$|list$|init$)$|^--(reporter|outputFile|config)/) &&
    !namesItsReporters()
  ) {
    process.argv.push("--reporter=default", "--reporter=json", `--outputFile.json=${file}`);
  }

  // Of the runners in one command, each is narrowed only to its own files.
  const own = files.filter((name) => name.startsWith(process.cwd() + path.sep));
  if (program === "jest" && !isGiven(/^--(runTestsByPath|findRelatedTests|testPathPattern)/)) {
    process.argv.splice(2, 0, ...own.map((name) => name.replace(/[^\w/]/g, "\\$&")));
  } else if (program === "vitest" && process.argv[2] === "run") {
    process.argv.splice(3, 0, ...own);
  }
}

if (folder && names.length > 0 && /^_?mocha$/.test(program) && !isGiven(/^(-[fg]$|--f?grep)/)) {
  process.argv.push(`--grep=(${names.map((title) => title.replace(/\W/g, "\\$&")).join("|")})`);
}
