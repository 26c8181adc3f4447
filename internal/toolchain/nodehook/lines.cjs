// Reports which lines have run in this process or thread, from V8's own counts.
// V8 has one set of counts, and reading them resets them. So where the project's coverage tool reads them too,
// this looks at what that tool is given. A file is said to be measured only once its lines could be mapped.
"use strict";

const { readdirSync } = require("fs");
const { Session } = require("inspector");
const { relative, resolve } = require("path");
const { threadId } = require("worker_threads");
const { pathOf, positionsOf, readText } = require("./positions.cjs");
const { Report, request } = require("./report.cjs");

/** @typedef {import("inspector").Profiler.ScriptCoverage} Script */
/** @typedef {import("./positions.cjs").Position} Position */

const wanted = new Set(request.measure?.map((path) => resolve(request.root, path)));
const jestProcess = /\/(\.bin\/jest|bin\/jest\.js|jest-worker\/build\/(workers\/)?processChild\.js)$/;
const { post } = Session.prototype;
const session = new Session();
// Node writes the counts to this folder by itself, for c8 and for --experimental-test-coverage.
const coverageDir = process.env.NODE_V8_COVERAGE;
let hasOtherReader = false;
let isCounting = false;
/** @type {import("./report.cjs").Report | undefined} */
let report;
/** @type {Map<string, Position[]>} by a script's address and length */
const known = new Map();

/**
 * Asks V8, which answers its own thread at once.
 * @param {string} method
 * @param {object} parameters
 * @returns {any}
 */
function ask(method, parameters = {}) {
  let answer;
  const keep = (/** @type {unknown} */ _, /** @type {unknown} */ got) => (answer = got);
  Reflect.apply(post, session, [method, parameters, keep]);
  return answer;
}

/** @param {string} scriptId */
function sourceOf(scriptId) {
  ask("Debugger.enable");
  return ask("Debugger.getScriptSource", { scriptId })?.scriptSource;
}

function startCounting() {
  isCounting = true;
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

/** @param {string} path */
function isInProject(path) {
  return path.startsWith(`${request.root}/`) && !path.includes("/node_modules/");
}

/**
 * Starts counting if a script that is about to be compiled may have wanted lines.
 * @param {unknown} name its path or address
 */
function beforeCompiling(name) {
  if (isCounting || hasOtherReader || typeof name !== "string") {
    return;
  }
  const path = pathOf(name);
  if (wanted.has(path) || (isInProject(path) && readText(path)?.includes("sourceMappingURL="))) {
    startCounting();
  }
}

/**
 * Puts off counting until Jest loads a wanted file. V8 counts only in what it compiles from then on, and so not in
 * most of Babel or TypeScript, which that would slow by half.
 */
function countOnceWanted() {
  /** @type {any} */
  const vm = require("vm");
  /** @type {any} */
  const modules = require("module").prototype;
  /** @param {(args: any[]) => unknown} nameIn @returns {ProxyHandler<any>} */
  const watching = (nameIn) => ({
    apply: (target, self, args) => (beforeCompiling(nameIn(args)), Reflect.apply(target, self, args)),
    construct: (target, args, made) => (beforeCompiling(nameIn(args)), Reflect.construct(target, args, made)),
  });
  vm.Script = new Proxy(vm.Script, watching((args) => args[1]?.filename));
  vm.compileFunction = new Proxy(vm.compileFunction, watching((args) => args[2]?.filename));
  vm.SourceTextModule &&= new Proxy(vm.SourceTextModule, watching((args) => args[1]?.identifier));
  modules._compile = new Proxy(modules._compile, watching((args) => args[1]));
}

/**
 * Returns the positions in a script that come from wanted files.
 * @param {Script} script
 */
function positionsIn({ scriptId, url, functions }) {
  const path = pathOf(url);
  if (!wanted.has(path) && !isInProject(path)) {
    return [];
  }
  // The first function is the whole script, unless that ran before the counts were last read.
  const { startOffset, endOffset } = functions[0].ranges[0];
  const isWhole = startOffset === 0 && functions[0].functionName === "";
  const key = isWhole ? `${url} ${endOffset}` : scriptId;
  let positions = known.get(scriptId) ?? known.get(key);
  if (!positions) {
    let text = readText(path);
    if (!isWhole || text?.length !== endOffset) {
      // It was transformed as it was loaded. Only the debugger has the result, and that is slow to start.
      text = wanted.has(path) ? sourceOf(scriptId) : "";
    }
    positions = text ? positionsOf(text, path, wanted) : [];
  }
  known.set(key, positions).set(scriptId, positions);
  return positions;
}

/**
 * Returns, for each offset in a script, 1 if it has run, -1 if it has not, and 0 if V8 does not say.
 * @param {Script} script
 */
function statesOf({ functions }) {
  const states = new Int8Array(functions.reduce((end, { ranges }) => Math.max(end, ranges[0].endOffset), 0));
  for (const { ranges, isBlockCoverage } of functions) {
    // A range comes before those inside it.
    for (const { startOffset, endOffset, count } of ranges) {
      states.fill(count === 0 ? -1 : Number(isBlockCoverage), startOffset, endOffset);
    }
  }
  return states;
}

/** @param {Script} script */
function recordScript(script) {
  const positions = positionsIn(script);
  const states = positions.length > 0 ? statesOf(script) : [];
  /** @type {Map<string, {run: Set<number>, missed: Set<number>}>} */
  const files = new Map();
  for (const { path, line, offset } of positions.filter(({ offset }) => states[offset])) {
    const lines = files.get(path) ?? { run: new Set(), missed: new Set() };
    files.set(path, lines);
    (states[offset] > 0 ? lines.run : lines.missed).add(line);
  }
  for (const [file, { run, missed }] of files) {
    const path = relative(request.root, file);
    report ??= new Report();
    report.write({ event: "measured", paths: [path] });
    report.write({ event: "lines", path, run: [...run], missed: [...missed].filter((line) => !run.has(line)) });
  }
}

/** @param {Script[]} scripts */
function record(scripts = []) {
  for (const script of scripts) {
    try {
      recordScript(script);
    } catch {
      // Its source map is broken, so nothing is said of it.
    }
  }
  ask("Debugger.disable");
}

/**
 * Has Node write the counts so far to its folder, where the project's tool adds them up, and reads that file.
 * @param {string} dir
 */
function takeFromFolder(dir) {
  require("v8").takeCoverage();
  const ownName = new RegExp(`^coverage-${process.pid}-\\d+-${threadId}\\.json$`);
  const own = readdirSync(dir).filter((name) => ownName.test(name));
  return JSON.parse(readText(resolve(dir, own.sort().pop() ?? "")) ?? "{}");
}

/**
 * Reports what has run since the last time.
 * @param {boolean} [isLast]
 */
function flush(isLast) {
  try {
    if (hasOtherReader || (coverageDir && !isLast)) {
      return;
    }
    record((coverageDir ? takeFromFolder(coverageDir) : ask("Profiler.takePreciseCoverage"))?.result);
  } catch {
    // Measuring must not change how a test ends.
  }
}

/** Follows each of Jest's files. V8 keeps all that it counts alive, so this starts anew if memory is short. */
function afterJestFile() {
  const heap = require("v8").getHeapStatistics();
  const isShort = heap.used_heap_size > heap.heap_size_limit / 4;
  // A worker that has open handles is killed, so its lines cannot wait for its exit.
  if (isShort || process.send || threadId > 0) {
    flush();
  }
  if (isShort && isCounting && !hasOtherReader) {
    ask("Profiler.stopPreciseCoverage");
    startCounting();
  }
}

/** Leaves the counts to Jest's or Vitest's own V8 coverage, once that starts. */
function watchOtherReaders() {
  Session.prototype.post = function (/** @type {any[]} */ ...args) {
    const callback = args[args.length - 1];
    if (args[0] === "Profiler.startPreciseCoverage") {
      flush();
      hasOtherReader = true;
    }
    if (args[0] === "Profiler.takePreciseCoverage" && typeof callback === "function") {
      args[args.length - 1] = (/** @type {unknown} */ error, /** @type {any} */ answer) => {
        record(answer?.result);
        callback(error, answer);
      };
    }
    return Reflect.apply(post, this, args);
  };
}

/**
 * Flushes before a worker of Vitest says that it has finished, since it is then killed.
 * @param {any} channel
 * @param {string} method
 */
function flushBeforeLastMessage(channel, method) {
  const send = channel[method];
  channel[method] = function (/** @type {any[]} */ ...args) {
    if (args[0]?.taskId !== undefined || args[0]?.type === "testfileFinished") {
      flush(true);
    }
    return send.apply(this, args);
  };
}

function start() {
  // The process of `node --test` itself has no inspector, and says so aloud if one is asked for.
  if (process.execArgv.includes("--test") && !/test-isolation[= ]none/.test(process.execArgv.join(" "))) {
    hasOtherReader = true;
    return;
  }
  // With this flag, and with no parent to do so, Node reads the counts before they could be read here.
  if (process.execArgv.includes("--experimental-test-coverage") && !process.env.NODE_TEST_CONTEXT) {
    hasOtherReader = true;
    return;
  }
  session.connect();
  if (!coverageDir) {
    ask("Profiler.enable");
    if (jestProcess.test(process.argv[1])) {
      countOnceWanted();
    } else {
      startCounting();
    }
  }
  watchOtherReaders();
  process.on("exit", () => flush(true));
  if (process.env.VITEST && threadId > 0) {
    flushBeforeLastMessage(require("worker_threads").MessagePort.prototype, "postMessage");
  } else if (process.env.VITEST && process.send) {
    flushBeforeLastMessage(process, "send");
  }
}

module.exports = { afterJestFile, start };
