// The hook's side of aether's package protocol: the request, the names of tests, and the files of events.
"use strict";

// These are taken now, before a test can mock them.
const { openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { relative, resolve } = require("path");
const { inspect } = require("util");
const { isMainThread } = require("worker_threads");
const { stringify } = JSON;
const { random } = Math;

const reportsDir = resolve(__dirname, "../../../reports");

/** @typedef {{index: number, count: number, owners?: Record<string, number>}} Shard */

/** @type {{root: string, only?: string[], skip?: string[], measure?: string[], shard?: Shard}} */
const request = JSON.parse(readFileSync(`${reportsDir}/request.json`, "utf8"));
const only = new Set(request.only);
const skip = new Set(request.skip);
const isSelecting = only.size + skip.size > 0;

/** The tests in `only`, and the files and suites that they are in. */
const aroundOnly = new Set(only);
for (const name of only) {
  for (let end = name.indexOf("::"); end >= 0; end = name.indexOf("::", end + 1)) aroundOnly.add(name.slice(0, end));
}

/**
 * Returns the name of a test, or with no titles that of its file.
 * @param {string} file
 * @param {string[]} titles
 */
function nameOf(file, titles = []) {
  // Titles that are made from __dirname have the root in them.
  const portable = titles.map((title) => String(title).replaceAll(`${request.root}/`, ""));
  return [relative(request.root, resolve(file)), ...portable].join("::");
}

/** @param {string} name of a test */
function isWanted(name) {
  return !skip.has(name) && (only.size === 0 || only.has(name));
}

/** @param {string} name of a file, a suite or a test, which must run if anything in it is wanted */
function holdsWanted(name) {
  return only.size === 0 || aroundOnly.has(name);
}

/**
 * Leaves out the files that have no wanted test. One is always kept, since a runner fails if it has none.
 * @template T
 * @param {T[]} files
 * @param {(file: T) => string} pathOf
 */
function wantedFiles(files, pathOf) {
  const wanted = files.filter((file) => holdsWanted(nameOf(pathOf(file))));
  return wanted.length > 0 ? wanted : files.slice(0, 1);
}

/** Says whether a test has started this process, or a session is under way in it. */
function isInRunner() {
  return Boolean(process.env.AETHER_IN_RUNNER);
}

/**
 * Says whether this is a worker of the session that reports, and not of one that a test has started.
 * @param {string} runner
 * @param {RegExp} entry matches the script of that runner's worker processes
 */
function isWorkerOf(runner, entry) {
  if (!isMainThread) {
    return process.env.AETHER_IN_RUNNER === `${runner} ${process.pid}`;
  }
  return process.env.AETHER_IN_RUNNER === `${runner} ${process.ppid}` && entry.test(process.argv[1]);
}

/**
 * Returns an error's message and the first of the project's own frames, without colour.
 * @param {any} error
 */
function describeError(error) {
  const mostFrames = 6;
  let text = typeof error === "string" ? error : error?.stack || error?.message || inspect(error);
  if (typeof error?.message === "string" && !String(text).includes(error.message)) {
    text = `${error.message}\n${text}`;
  }
  let frames = 0;
  const isUseful = (/** @type {string} */ line) =>
    !/^\s+at /.test(line) || (!/node:|node_modules\/|<anonymous>\)$/.test(line) && frames++ < mostFrames);
  // eslint-disable-next-line no-control-regex
  const plain = String(text).replace(/\x1b\[[\d;]*m/g, "");
  return plain.split("\n").filter(isUseful).join("\n").trim().slice(0, 100_000);
}

/** A file of events. */
class Report {
  constructor() {
    this.file = openSync(`${reportsDir}/node-${process.pid}-${random().toString(36).slice(2)}.jsonl`, "ax");
    this.hasFailure = false;
    this.isRunning = false;
  }

  /** @param {object} event */
  write(event) {
    try {
      writeSync(this.file, `${stringify(event)}\n`);
    } catch {
      // A report that is cut short fails the check anyway.
    }
  }

  /** @param {string} runner */
  start(runner) {
    process.env.AETHER_IN_RUNNER = `${runner} ${process.pid}`;
    this.isRunning = true;
    this.write({ event: "start", runner });
    return this;
  }

  /**
   * @param {string} name
   * @param {string} outcome
   * @param {number} [ms]
   * @param {unknown[]} errors
   */
  test(name, outcome, ms, errors = []) {
    const hasFailed = outcome === "failed";
    this.hasFailure ||= hasFailed;
    if (isWanted(name)) {
      this.write({ event: "test", name, outcome, ms, message: hasFailed ? errors.map(describeError).join("\n\n") : "" });
    }
  }

  /**
   * @param {string} name
   * @param {unknown} error
   */
  error(name, error) {
    this.hasFailure = true;
    this.write({ event: "error", name, message: describeError(error) });
  }

  /** @param {number} [noTestCode] */
  end(noTestCode) {
    if (this.isRunning) {
      this.isRunning = false;
      this.write({ event: "end", no_test_code: noTestCode });
    }
  }

  /** Lets a later session of this process report. */
  release() {
    delete process.env.AETHER_IN_RUNNER;
  }
}

/** @param {string} path */
function realPath(path) {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}

module.exports = {
  Report, holdsWanted, isInRunner, isSelecting, isWanted, isWorkerOf, nameOf, realPath, request, skip, wantedFiles,
};
