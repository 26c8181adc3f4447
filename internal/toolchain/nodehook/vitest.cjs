// Reports Vitest's tests, by hearing what it tells its reporters. A --reporter flag would replace the user's.
"use strict";

const { resolve } = require("path");
const { pathToFileURL } = require("url");
const { Report, isInRunner, isSelecting, nameOf, wantedFiles } = require("./report.cjs");
const { filesOfShard, isSharded } = require("./shard.cjs");

// What Vitest exits with when it finds no test file.
const noTestCode = 1;

/** @param {any} file as Vitest specifies one to run */
const pathOf = (file) => file.moduleId ?? file[1];

/**
 * @param {import("./report.cjs").Report} report
 * @param {any} task a file, a suite or a test
 * @param {string} file
 * @param {string[]} titles
 */
function record(report, task, file, titles) {
  const { state, duration, errors = [] } = task.result ?? {};
  const name = nameOf(file, titles);
  if (task.tasks) {
    errors.forEach((/** @type {unknown} */ error) => report.error(name, error));
    task.tasks.forEach((/** @type {any} */ inner) => record(report, inner, file, [...titles, inner.name]));
    return;
  }
  if (state === "fail") {
    const last = errors.slice(task.result.retryCount > 0 ? -1 : 0);
    report.test(name, "failed", duration, last.flatMap((/** @type {any} */ error) => [error, error?.diff ?? []].flat()));
    return;
  }
  report.test(name, state === "pass" && !task.fails ? "passed" : "skipped", duration);
}

/**
 * @param {any} vitest
 * @param {import("./report.cjs").Report} report
 */
function listen(vitest, report) {
  const tell = vitest.report;
  let hasFiles = false;
  vitest.report = (/** @type {string} */ event, /** @type {any[]} */ ...args) => {
    if (event === "onPathsCollected" || event === "onTestRunStart") {
      hasFiles ||= args[0]?.length > 0;
    }
    if (report.isRunning && hasFiles && (event === "onFinished" || event === "onTestRunEnd")) {
      vitest.state.getFiles().forEach((/** @type {any} */ file) => record(report, file, file.filepath, []));
      vitest.state.getUnhandledErrors().forEach((/** @type {unknown} */ error) => report.error("vitest", error));
      report.end();
    }
    return tell.call(vitest, event, ...args);
  };
  process.on("exit", () => hasFiles || report.end(noTestCode));
}

/** @param {any} vitest */
function select(vitest) {
  const { runFiles } = vitest;
  vitest.runFiles = (/** @type {any[]} */ files, /** @type {unknown[]} */ ...rest) =>
    runFiles.call(vitest, wantedFiles(files, pathOf), ...rest);
  for (const { config } of vitest.projects) {
    if (!config.browser?.enabled) {
      config.setupFiles = [...config.setupFiles, resolve(__dirname, "../../vitest-setup.mjs")];
    }
  }
}

/** @param {any} vitest */
function split(vitest) {
  const { runFiles, config } = vitest;
  vitest.runFiles = (/** @type {any[]} */ files, /** @type {unknown[]} */ ...rest) => {
    const ours = filesOfShard(files, pathOf, { coverage: config.coverage?.enabled, shard: config.shard });
    config.passWithNoTests ||= ours.length === 0 && files.length > 0;
    return runFiles.call(vitest, ours, ...rest);
  };
}

/** @param {any} Vitest the class */
function attachToClass(Vitest) {
  const { start } = Vitest.prototype;
  Vitest.prototype.start = function (/** @type {unknown[]} */ ...args) {
    if (isInRunner() || this.mode === "benchmark") {
      return start.apply(this, args);
    }
    const report = new Report().start("vitest");
    listen(this, report);
    if (isSelecting) {
      select(this);
    } else if (isSharded) {
      split(this);
    }
    return start.apply(this, args).catch((/** @type {any} */ error) => {
      if (error?.code !== "VITEST_FILES_NOT_FOUND") {
        report.error("vitest", error);
      }
      throw error;
    });
  };
}

/** Waits for Vitest's class to be loaded. */
function attach() {
  Object.defineProperty(globalThis, Symbol.for("aether.vitest"), { value: attachToClass });
  const modules = require("module");
  if (parseInt(process.versions.node) < 25) {
    modules.register(pathToFileURL(`${__dirname}/vitest-loader.cjs`));
    return;
  }
  const { expose } = require("./vitest-loader.cjs");
  /** @type {(url: string, context: object, next: Function) => unknown} */
  const load = (url, context, next) => expose(url, next(url, context));
  Reflect.get(modules, "registerHooks")({ load }); // Node is dropping register
}

module.exports = { attach };
