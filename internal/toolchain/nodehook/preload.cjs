// Every node process of a check loads this file first, so it only watches for a test runner to appear.
// It watches by setters and not by wrapping functions, since a wrapper would show in the stack traces that are printed.
"use strict";

/**
 * Runs a part of the hook. If that fails, the program goes on without it.
 * @param {() => void} action
 */
function attempt(action) {
  try {
    action();
  } catch {
    // Nothing is reported, and aether says so.
  }
}

/**
 * Calls back whenever a constructor gives an instance its own property of this name.
 * @param {object} prototype
 * @param {string} name
 * @param {(instance: any) => void} callback
 */
function onAssigned(prototype, name, callback) {
  Object.defineProperty(prototype, name, {
    configurable: true,
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
      attempt(() => callback(this));
    },
  });
}

/** @type {[RegExp, (module: NodeJS.Module) => void][]} */
const runnerModules = [
  [/\/mocha\/lib\/mocha\.c?js$/, (module) => require("./mocha.cjs").attach(module.exports)],
  [/\/jest-config\/build\/index\.js$/, (module) => require("./jest.cjs").attachToConfig(module)],
  [/\/@jest\/core\/build\/(jest|index)\.js$/, (module) => require("./jest.cjs").attachToCore(module.exports)],
  [/\/jest-circus\/(build\/)?runner\.js$/, (module) => require("./jest.cjs").attachToCircus(module)],
];

/** @param {NodeJS.Module} module has just been made, and is not yet loaded */
function watchModule(module) {
  const found = runnerModules.find(([pattern]) => pattern.test(module.id));
  if (found) {
    Object.defineProperty(module, "loaded", {
      get: () => false,
      set(value) {
        Object.defineProperty(module, "loaded", { value, writable: true });
        attempt(() => found[1](module));
      },
    });
  }
}

function watch() {
  const entry = process.argv[1] || "";
  onAssigned(require("module").prototype, "loaded", watchModule);
  if (process.env.AETHER_IN_RUNNER || !require("worker_threads").isMainThread) {
    return;
  }
  if (/\/(\.bin\/vitest|vitest\/(vitest\.mjs|dist\/cli(-wrapper)?\.js))$/.test(entry)) {
    require("./vitest.cjs").attach();
    return;
  }
  // Each test of node:test is an AsyncResource with a reporter.
  const nodeTest = () => require("./nodetest.cjs");
  onAssigned(require("async_hooks").AsyncResource.prototype, "reporter", (test) => nodeTest().notice(test));
  if (process.env.NODE_TEST_CONTEXT) {
    nodeTest().beginFile();
  } else if (entry && !entry.includes("/node_modules/")) {
    process.on("exit", (code) => {
      if (Reflect.get(process, "moduleLoadList").includes("NativeModule internal/test_runner/harness")) {
        attempt(() => nodeTest().noticeExit(code));
      }
    });
  }
}

// These programs do not run the project's code, and counting would slow them down.
// A test may have such a name too, but not in such a folder.
const tools = /\/(\.?bin|dist|releases)\/(npm|npx|pnpm|yarn|corepack|tsc|eslint|prettier)(-cli|-[\d.]+)?(\.c?js)?$/;

if (parseInt(process.versions.node) >= 16 && !process.versions.bun && !process.versions.deno) {
  if (process.env.AETHER_NODE_HOOK === "lines" && !tools.test(process.argv[1])) {
    attempt(() => require("./lines.cjs").start());
  }
  attempt(watch);
}
