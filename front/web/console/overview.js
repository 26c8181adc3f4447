/** @import {ChangedFile, Decision, Run, SomePaths, Violation} from "./types.js" */
/** @import {Section} from "./inplace.js" */
import { checksCard } from "./checks.js";
import { card, facts, h } from "./dom.js";
import { markdown } from "./entries.js";
import { ago, badge, count, filesOf, letter, lineCounts } from "./format.js";
import { sections } from "./inplace.js";
import { excerpt } from "./logview.js";
import { attempts, graph, proposal } from "./parts.js";
import { lapsedCard, mergedTestsCard, testsCard } from "./testlist.js";
import { coverageCard, findingsCard, firstRows, lineLink } from "./tests.js";
import { timeline } from "./timeline.js";

const filesShown = 8;

/** @type {Record<string, string>} */
const mixTitles = { "": "Merged with your edits", part: "With only that part", commit: "As a commit on HEAD" };

/** Shows a run's evidence. An update touches only what has changed. @param {Run} run @param {AbortSignal} signal */
export function overview(run, signal) {
  const [main, aside] = [h("div"), h("aside")];
  const showMain = sections(main);
  const showAside = sections(aside);
  /** @param {Run} now */
  function update(now) {
    showMain([...mergeSections(now, signal), ...planSections(now), ...evidence(now, signal), ...story(now, signal)]);
    showAside([plain("details", () => card("Details", details(now))), plain("decisions", () => decisionsCard(now))]);
  }
  update(run);
  return { element: h("div", "overview", main, aside), update };
}

/** @param {string} key @param {Section["draw"]} draw @returns {Section} */
const plain = (key, draw) => ({ key, draw, isPlain: true });

/** @param {Run} run */
function planSections(run) {
  return [
    plain("proposal", () => run.preview && h("div", {}, proposal(run.preview, run.status === "interrupted"))),
    plain("plan", () => run.tasks && card("Plan", graph(run.tasks))),
    plain("attempts", () => run.attempts && card("Attempts", attempts(run))),
  ];
}

/** Returns the evidence for the tree that apply has checked last, unless that has been undone. @param {Run} run */
function lastMerge(run) {
  if (run.refused_merge) return run.refused_merge;
  if (run.status !== "applied" && !run.landed?.length) return undefined;
  return run.landed?.at(-1)?.checked ?? run.merge;
}

/** @param {Run} run @param {AbortSignal} signal @returns {Section[]} */
function mergeSections(run, signal) {
  const merge = lastMerge(run);
  if (!merge) return [];
  const title = mixTitles[merge.mix ?? ""];
  const own = { checks: merge.checks, tests: merge.test_diff };
  const old = { checks: merge.tests?.checks };
  const draw = () =>
    h(
      "div",
      {},
      checksCard(run.refused_merge ? `${title}: not applied` : title, run, own, signal),
      checksCard(`${title}, and the tests as they were`, run, old, signal),
      mergedTestsCard(run, merge.checks, signal),
    );
  return [{ key: "merge", data: merge, draw }];
}

/** @param {Run} run @param {AbortSignal} signal @returns {Section[]} */
function evidence(run, signal) {
  const own = { checks: run.checks, tests: run.test_diff };
  const old = { checks: run.tests?.checks, tests: run.tests?.lapsed };
  const hasGaps = Boolean(run.coverage?.not_run.length || run.coverage?.unread.length);
  return [
    plain("gate", () => gateCard(run)),
    { key: "tests", data: [run.checks, run.test_totals], draw: () => testsCard(run, signal) },
    { key: "lapsed", data: old, draw: () => lapsedCard(run, signal) },
    plain("findings", () => findingsCard(run)),
    plain("coverage", () => hasGaps && coverageCard(run)),
    { key: "checks", data: own, draw: () => checksCard("Checks", run, own, signal) },
    { key: "old checks", data: old, draw: () => checksCard("With the tests as they were", run, old, signal) },
    plain("unmeasured", () => !hasGaps && coverageCard(run)),
    plain("review", () => reviewCard(run)),
  ];
}

/** @param {Run} run @param {AbortSignal} signal @returns {Section[]} */
function story(run, signal) {
  const failedLog = run.status === "agent-failed" && run.agent.log;
  const lastOutput = () =>
    failedLog && card("The agent's last output", excerpt({ run: run.id, name: failedLog, step: "agent" }, signal));
  const speaker = run.kind === "revision" ? "Its commits say" : "The agent says";
  const isLong = run.subject.length > 60 || run.subject.includes("\n");
  return [
    plain("change", () => changeCard(run)),
    plain("message", () => run.agent.message && card(speaker, markdown(run.agent.message))),
    { key: "last output", data: failedLog, draw: lastOutput },
    plain("timeline", () => run.steps.length > 0 && card("Timeline", timeline(run))),
    plain("subject", () => isLong && card(run.kind === "command" ? "Command" : "Task", h("p", "prose", run.subject))),
  ];
}

/** @param {Run} run */
function gateCard({ violations }) {
  /** @param {Violation} violation */
  const row = ({ rule, path, reason }) =>
    h("li", {}, h("span", "badge bad", rule), h("span", "grow", h("code", {}, path), ` ${reason}`));
  return violations.length > 0 && card("Refused by the gate", firstRows(violations, row));
}

/** @param {Run} run */
function reviewCard({ review }) {
  if (!review) return false;
  const opinion = h("p", {}, badge(review.opinion), review.agent && ` by ${review.agent}`);
  return card("Review", opinion, markdown(review.findings));
}

/** @param {Run} run */
function changeCard(run) {
  const files = filesOf(run); // a task's change also has the work that it started on
  if (files.length === 0) return false;
  const rows = files.slice(0, filesShown).map((file) => fileRow(run, file));
  const words = files.length > filesShown ? `Read all ${count(files.length, "file")}` : "Read the diff";
  const link = h("li", {}, h("a", { href: `#/runs/${run.id}/changes` }, words));
  return card("Change", h("ul", "rows", rows, link));
}

/** @param {Run} run @param {ChangedFile} file */
function fileRow(run, file) {
  const name = file.old_path ? `${file.old_path} → ${file.path}` : file.path;
  return h(
    "li",
    {},
    letter(file),
    h("span", "grow", lineLink(run.id, { path: file.path }, name)),
    run.test_files.includes(file.path) && h("span", "badge warn", "test"),
    lineCounts(file.lines_added, file.lines_deleted),
  );
}

/** @param {Run} run */
function decisionsCard({ decisions, label }) {
  const rows = decisions.map((decision) => {
    const isDeclining = label === "declined" && decision.action === "stop";
    return decisionRow(isDeclining ? { ...decision, action: "decline" } : decision);
  });
  return rows.length > 0 && card("Decisions", h("ul", "rows", rows));
}

/** @param {Decision} decision */
function decisionRow({ action, by, front, outcome, at }) {
  const refusal = outcome !== "done" && h("small", {}, outcome);
  return h("li", {}, h("span", "grow", h("strong", {}, action), ` by ${by} (${front})`, refusal), ago(at));
}

/** @param {SomePaths} all */
function someOf(all) {
  const shown = 5;
  const names = all.paths.slice(0, shown).join(", ");
  return all.count > shown ? `${names} and ${all.count - shown} more` : names;
}

/** @param {Run} run */
function newPackages({ packages }) {
  if (!packages?.count) return "";
  return packages.new.join(", ") + (packages.set_up ? "" : " (not installed)");
}

/** @param {Run} run */
function details(run) {
  const { usage } = run;
  const tokens = usage && count(usage.input_tokens + usage.output_tokens, "token");
  return facts([
    ["Repository", run.repository],
    ["Agent", [run.agent.name, run.agent.model].filter(Boolean).join(", ")],
    ["Endpoint", run.agent.endpoint],
    ["Use", usage && `${count(usage.requests, "request")}, ${tokens}`],
    ["Sandbox", run.backend && `${run.backend}, image ${run.image}, seccomp ${run.seccomp}`],
    ["Hidden", someOf(run.hidden)],
    ["Left behind", someOf(run.left_behind)],
    ["New packages", newPackages(run)],
    ["Weakened", run.weakenings.join("; ")],
    ["Fingerprint", h("code", {}, run.fingerprint)],
  ]);
}
