// A run's tests in groups. There may be tens of thousands, so a group asks for just those that it shows.
/** @import {Check, Run, TestChange} from "./types.js" */
import { get } from "./api.js";
import { card, fill, h, trouble } from "./dom.js";
import { badge } from "./format.js";

/** @typedef {{title: string, total: number, query: Record<string, string>, isOpen?: boolean}} Group */

const firstPage = 10;
const laterPage = 200;
const openOutputs = 3;

/** What a change can do to a test, from what a reviewer most needs to see. */
const effects = [
  { effect: "broken", title: "Broken", isOpen: true },
  { effect: "silenced", title: "Skipped now", isOpen: true },
  { effect: "removed", title: "Gone", isOpen: true },
  { effect: "still-failing", title: "Failing as before", isOpen: true },
  { effect: "excused", title: "Excused", isOpen: true },
  { effect: "fixed", title: "Fixed", isOpen: true },
  { effect: "added", title: "New" },
  { effect: "enabled", title: "No longer skipped" },
];

/** @type {Record<string, string>} */
const pastWords = {
  passed: "passed before",
  failed: "failed before",
  skipped: "was skipped before",
  flaky: "was flaky before",
  absent: "new",
};

/** @param {Check[]} checks @param {"passed" | "failed" | "skipped" | "flaky"} outcome */
const countOf = (checks, outcome) => checks.reduce((sum, check) => sum + (check.counts?.[outcome] ?? 0), 0);

/** @param {Run} run @param {AbortSignal} signal */
export function testsCard(run, signal) {
  const { checks, test_totals: totals } = run;
  const [passed, failed, skipped, flaky] = /** @type {const} */ (["passed", "failed", "skipped", "flaky"]).map(
    (outcome) => countOf(checks, outcome),
  );
  /** @type {Group[]} */
  const byEffect = effects.map((kind) => ({
    ...kind,
    total: totals?.effects[kind.effect] ?? 0,
    query: { effect: kind.effect },
  }));
  const all = passed + failed + skipped + flaky + (totals?.effects.removed ?? 0);
  return groupsCard("Tests", run, signal, [
    ...byEffect,
    { title: "Failing", total: totals ? 0 : failed, query: { outcome: "failed" }, isOpen: true },
    { title: "Flaky", total: flaky, query: { outcome: "flaky" }, isOpen: !totals },
    { title: "Skipped", total: skipped, query: { outcome: "skipped" } },
    { title: "All tests", total: all, query: {} },
  ]);
}

/** @param {Run} run @param {AbortSignal} signal */
export function lapsedCard(run, signal) {
  const total = run.tests?.lapsed_count ?? 0;
  const group = { title: "Skipped, gone or failing", total, query: { tree: "old" }, isOpen: true };
  return groupsCard("Old tests that no longer hold", run, signal, [group]);
}

/** @param {Run} run @param {Check[]} checks those of the tree that apply has checked @param {AbortSignal} signal */
export function mergedTestsCard(run, checks, signal) {
  return groupsCard("Tests that fail once merged", run, signal, [
    { title: "Failing", total: countOf(checks, "failed"), query: { tree: "merged", outcome: "failed" }, isOpen: true },
    { title: "Flaky", total: countOf(checks, "flaky"), query: { tree: "merged", outcome: "flaky" }, isOpen: true },
  ]);
}

/** @param {string} title @param {Run} run @param {AbortSignal} signal @param {Group[]} groups */
function groupsCard(title, run, signal, groups) {
  const drawn = groups.filter(({ total }) => total > 0).map((group) => drawGroup(run, group, signal));
  return drawn.length > 0 && card(title, drawn);
}

/** @param {Run} run @param {Group} group @param {AbortSignal} signal */
function drawGroup(run, group, signal) {
  const rows = h("ul", "rows");
  const state = h("div", { class: "test-state", role: "status" });
  const more = h("button", { type: "button", hidden: true, onclick: () => load(rows.childElementCount) });
  const search = h("input", { type: "search", placeholder: "Find a test", "aria-label": `Find in: ${group.title}` });
  let loading = new AbortController();

  /** @param {number} offset */
  async function load(offset) {
    loading.abort();
    loading = new AbortController();
    const wanted = AbortSignal.any([signal, loading.signal]);
    const limit = offset === 0 ? firstPage : laterPage;
    const query = new URLSearchParams({ ...group.query, q: search.value, offset: `${offset}`, limit: `${limit}` });
    try {
      show(await get(`/runs/${run.id}/tests?${query}`, wanted), offset);
    } catch (error) {
      const again = h("button", { type: "button", onclick: () => load(offset) }, "Try again");
      if (!wanted.aborted) fill(state, trouble(error), again);
    }
  }

  /** @param {{total: number, tests: TestChange[]}} page @param {number} offset */
  function show({ total, tests }, offset) {
    if (offset === 0) fill(rows);
    const isCompared = Boolean(run.test_totals || group.query.tree);
    rows.append(...tests.map((test, i) => testRow(test, isCompared, offset + i < openOutputs)));
    const left = total - rows.childElementCount;
    more.hidden = left === 0;
    fill(more, `Show more (${left.toLocaleString("en")} left)`);
    fill(state, describeMissing(total, group.total, search.value));
  }

  search.addEventListener("input", () => load(0));
  const element = h(
    "details",
    { class: "test-group", open: group.isOpen },
    h("summary", {}, group.title, h("span", "tally", group.total.toLocaleString("en"))),
    group.total > firstPage && search,
    rows,
    state,
    more,
  );
  element.addEventListener("toggle", () => load(0), { once: true });
  return element;
}

/** @param {number} found @param {number} total @param {string} search */
function describeMissing(found, total, search) {
  if (search) return found === 0 && "No test matches.";
  return found < total && `The names of ${(total - found).toLocaleString("en")} were not kept.`;
}

/** @param {TestChange} test */
function pastOf(test) {
  if (test.differs) return test.excused ? "excused: in known_failures, but fails in a new way" : "fails in a new way";
  if (test.excused) return test.after === "flaky" ? "excused: known to be flaky" : "excused: in known_failures";
  return test.after === "passed" && test.before === "failed" ? "fixed" : pastWords[test.before];
}

/**
 * @param {TestChange} test
 * @param {boolean} isCompared whether it has an outcome on a baseline
 * @param {boolean} isOpen
 */
function testRow(test, isCompared, isOpen) {
  const remarks = [(isCompared || test.excused) && pastOf(test), `check ${test.check}`].filter(Boolean);
  const output = h("pre", "log", test.message);
  return h(
    "li",
    {},
    test.excused ? h("span", "badge plain", test.after) : badge(test.after),
    h("span", "grow", h("code", {}, test.test), h("small", {}, remarks.join("; "))),
    test.message &&
      h("details", { class: "fold", open: isOpen && !test.excused }, h("summary", {}, "Its output"), output),
  );
}
