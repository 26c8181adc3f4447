// Reports the tests of node:test. Each test file's process is a session, whether `node --test` started it or not.
// It follows the runner's own objects: --test-reporter would replace the default reporter, and cannot select tests.
"use strict";

const { readFileSync } = require("fs");
const { Report, holdsWanted, isInRunner, isSelecting, isWanted, nameOf, realPath, skip } = require("./report.cjs");
const { filesOfShard } = require("./shard.cjs");

/** @typedef {any} Test a test, suite or hook of node:test, which has no published type */

const entry = realPath(process.argv[1] || "[stdin]");
// A file that defines no test is one test to `node --test`.
const wholeFile = nameOf(entry, ["(the whole file)"]);
// With --test-isolation=none, the runner's own process loads all the files.
const isShared = process.execArgv.includes("--test");

/** @type {import("./report.cjs").Report | undefined} */
let report;
/** @type {Test} */
let root;
/** @type {unknown} */
let crash;
let hasTests = false;
/** @type {Set<Test>} */
const unreported = new Set();

/** @param {Test} test */
const isSuite = (test) => test.constructor.name === "Suite";
/** @param {Test} test */
const isFile = (test) => test.constructor.name === "FileTest";

/** @param {Test} test */
function lineage(test) {
  const all = [];
  for (; test.parent; test = test.parent) {
    all.unshift(test);
  }
  return all;
}

/** @param {Test} test */
function nameOfTest(test) {
  const all = lineage(test);
  const file = isShared ? all[0].entryFile || all[0].loc?.file || entry : entry;
  return nameOf(file, all.map(({ name }) => name));
}

/** @param {any} error which the runner may have wrapped */
const causeOf = (error) => (error?.code === "ERR_TEST_FAILURE" ? (error.cause ?? error.message) : error);

/** @param {Test} test */
const hasOwnError = (test) => Boolean(test.error) && !/^(subtestsFailed|cancelledByParent)$/.test(test.error.failureType);

/**
 * @param {Test} suite
 * @returns {Test[]}
 */
const testsIn = (suite) => suite.subtests.flatMap((/** @type {Test} */ test) => (isSuite(test) ? testsIn(test) : [test]));

/** @param {Test} test has its last outcome */
function record(test) {
  if (!report || !unreported.delete(test)) {
    return;
  }
  const all = lineage(test);
  if (isSuite(test)) {
    // A hook that fails first cancels the suite's tests, and is their failure.
    const isTold = testsIn(test).some((inner) => inner.cancelled);
    if (hasOwnError(test) && !isTold && !test.isTodo) {
      report.error(nameOfTest(test), causeOf(test.error));
    }
    return;
  }
  let outcome = test.passed ? "passed" : "failed";
  if (test.isTodo || (test.passed && (test.skipped || test.expectFailure))) {
    outcome = "skipped";
  }
  const culprit = (test.error?.failureType === "cancelledByParent" && all.reverse().find(hasOwnError)) || test;
  const ms = test.endTime && test.startTime ? Number(test.endTime - test.startTime) / 1e6 : 0;
  report.test(nameOfTest(test), outcome, ms, [causeOf(culprit.error)]);
}

/**
 * Says whether a test is not to run. The subtests of a wanted test do run, as each may need those before it.
 * @param {Test} test
 */
function isLeftOut(test) {
  const name = nameOfTest(test);
  return skip.has(name) || (lineage(test.parent).every(isSuite) && !holdsWanted(name));
}

/** @param {Test} test is about to start */
function select(test) {
  if (isSuite(test)) {
    const tests = testsIn(test);
    if (tests.length > 0 && tests.every(isLeftOut)) {
      Object.assign(test.hooks, { before: [], after: [] });
    }
  } else if (isLeftOut(test)) {
    Object.assign(test, { fn() {}, skipped: true, expectedAssertions: undefined, expectFailure: false });
  }
}

/**
 * Has a function see each test before one of its methods runs.
 * @param {string} method
 * @param {(test: Test) => void} action
 */
function beforeMethod(method, action) {
  const prototype = Object.getPrototypeOf(root);
  const original = prototype[method];
  prototype[method] = function (/** @type {unknown[]} */ ...args) {
    if (unreported.has(this)) {
      action(this);
    }
    return original.apply(this, args);
  };
}

/**
 * Takes note of a test, suite, hook or root that is being made.
 * @param {Test} test
 */
function notice(test) {
  // With --test-isolation=none, the root is made before the hook is loaded.
  const top = test.parent?.root ?? test;
  if (!root && top.constructor.name === "Test" && typeof top.createSubtest === "function") {
    root = top;
    beforeMethod("report", record);
    if (isSelecting) {
      beforeMethod("start", select);
    }
    // The root's last words come when all has run. A test may have removed the listener for "exit" by then.
    root.reporter.on("test:diagnostic", () => root.reported && hasTests && report?.end());
  }
  if (test === root || test.reporter !== root?.reporter || isFile(test) || (!report && isInRunner())) {
    return;
  }
  if (!report) {
    begin();
  }
  hasTests = true;
  unreported.add(test);
}

function begin() {
  report = new Report().start("node --test");
  process.on("uncaughtExceptionMonitor", (error) => (crash = error));
  process.on("exit", finish);
}

/** Begins the session of a file that `node --test` has started, or ends the process if the file is not wanted. */
function beginFile() {
  if (!holdsWanted(nameOf(entry)) || skip.has(wholeFile) || filesOfShard([entry], String).length === 0) {
    process.exit(0);
  }
  begin();
}

/** Returns the frame that has called process.exit, if any has. It is for a listener of "exit". */
function exitCaller() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 30;
  const stack = String(new Error().stack);
  Error.stackTraceLimit = limit;
  return /at process\.exit .*\n(.*)/.exec(stack)?.[1].trim();
}

function usesRunner() {
  try {
    return /["']node:test["']/.test(readFileSync(entry, "utf8"));
  } catch {
    return false;
  }
}

/**
 * Ends the session, unless the process was made to exit before its tests had run.
 * @param {number} code
 */
function finish(code) {
  if (!report) {
    return;
  }
  const file = nameOf(entry);
  const caller = exitCaller();
  const why = crash ?? `it exited with ${code}${caller ? `, by process.exit ${caller}` : ""}`;
  if (hasTests) {
    const left = [...unreported].filter((test) => !test.filtered);
    left.filter((test) => test.endTime && !isSuite(test)).forEach(record);
    if (report.isRunning && left.some((test) => !test.endTime && !isSuite(test))) {
      report.error(file, why);
      return;
    }
    const hook = root.hooks?.after.find((/** @type {Test} */ after) => after.error);
    if (hook || (code !== 0 && !report.hasFailure)) {
      report.error(file, causeOf(hook?.error) ?? (root.diagnostics.join("\n") || why));
    }
  } else if (!usesRunner()) {
    report.test(wholeFile, code === 0 ? "passed" : "failed", process.uptime() * 1000, [why]);
  } else if (code !== 0 || (caller && !caller.includes(entry))) {
    report.error(file, why);
    if (code === 0) {
      return;
    }
  } else if (isWanted(wholeFile)) {
    // A file may leave by itself where it does not apply.
    report.test(wholeFile, caller ? "skipped" : "passed");
  }
  report.end();
}

/**
 * Reports a test file that was run directly, and was made to exit before it had defined a test.
 * @param {number} code
 */
function noticeExit(code) {
  if (!root && !report && !isInRunner() && code === 0 && exitCaller() && usesRunner()) {
    report = new Report().start("node --test");
    finish(code);
  }
}

module.exports = { beginFile, notice, noticeExit };
