// @ts-check
// Has Jest and Vitest write each test's result into the folder DIABLO_RESULTS, and narrows them and
// mocha to the tests that a wrong version needs. Node loads this first.
const fs = require("node:fs");
const path = require("node:path");

const folder = process.env.DIABLO_RESULTS;
const program = path.parse(process.argv[1] ?? "").name;

/** @param {RegExp} form */
const isGiven = (form) => process.argv.slice(2).some((word) => form.test(word));

/** Vitest takes reporters from the command line in place of those in its config. */
const namesItsReporters = () =>
  fs
    .readdirSync(".")
    .some((name) => /^vite(st)?\.config\./.test(name) && /reporters/.test(fs.readFileSync(name, "utf8")));

/** @returns {string[]} The test files that run the line of a wrong version, or none to run them all. */
const filesToTry = () =>
  process.env.DIABLO_TRIAL ? JSON.parse(fs.readFileSync(process.env.DIABLO_TRIAL, "utf8")).files : [];

if (folder && (program === "jest" || program === "vitest")) {
  // A runner that a test starts reports nothing.
  delete process.env.DIABLO_RESULTS;
  const file = path.join(folder, `${process.pid}.json`);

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
  const own = filesToTry().filter((name) => name.startsWith(process.cwd() + path.sep));
  if (program === "jest" && !isGiven(/^--(runTestsByPath|findRelatedTests|testPathPattern)/)) {
    process.argv.splice(2, 0, ...own.map((name) => name.replace(/[^\w/]/g, "\\$&")));
  } else if (program === "vitest" && process.argv[2] === "run") {
    process.argv.splice(3, 0, ...own);
  }
}

if (process.env.DIABLO_ONLY && /^_?mocha$/.test(program) && !isGiven(/^(-[fg]$|--f?grep)/)) {
  /** @type {string[]} */
  const titles = JSON.parse(process.env.DIABLO_ONLY);
  process.argv.push(`--grep=(${titles.map((title) => title.replace(/\W/g, "\\$&")).join("|")})`);
}
