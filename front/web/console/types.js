// The parts of the API's answers that the console reads. docs/openapi.json describes them whole.

/** @import {Comment} from "./draft.js" */

/**
 * @typedef {{count: number, paths: string[]}} SomePaths the first of some paths, and the number of all
 * @typedef {{path: string, rule: string, reason: string}} Violation
 * @typedef {{passed: number, failed: number, skipped: number, flaky: number}} Counts
 * @typedef {{text: string, setting?: string, flags?: Record<string, string[]>, needs_new_run?: boolean}} Lack
 * @typedef {{files: string[], checks: Check[], lapsed?: TestChange[], lapsed_count?: number}} OldTests
 * @typedef {{not_run: {path: string, lines: number[]}[], unread: string[], unmeasured?: string[]}} Coverage
 * @typedef {{path: string, line: number, kind: string, text?: string}} Finding
 * @typedef {{title: string, started_at: string, duration_ms: number, ok: boolean | null, detail?: string}} Step
 * @typedef {{action: string, front: string, by: string, at: string, outcome: string}} Decision
 * @typedef {{requests: number, input_tokens: number, output_tokens: number}} Usage
 * @typedef {{name: string, command: string}} PlannedCheck
 * @typedef {{command: string, purpose: string, action?: string, command_line_only?: boolean}} Suggestion
 */

/**
 * @typedef {object} Agent
 * @property {string} [name]
 * @property {string} [model]
 * @property {string} [endpoint]
 * @property {string} [message]
 * @property {string} [stopped]
 * @property {number | null} exit_code
 * @property {string} [log]
 */

/**
 * @typedef {object} ChangedFile
 * @property {string} path
 * @property {string} [old_path]
 * @property {string} change
 * @property {number} lines_added
 * @property {number} lines_deleted
 */

/**
 * @typedef {object} Check
 * @property {string} name
 * @property {string} command
 * @property {string} status
 * @property {string} [baseline_status]
 * @property {number} exit_code
 * @property {number} duration_ms
 * @property {string} [reason]
 * @property {string} [log]
 * @property {{calls: string[], profile: string}} [denied]
 * @property {Counts} [counts]
 * @property {{name: string, message: string}[]} [errors]
 * @property {boolean} [as_before]
 * @property {Lack[]} [lacks]
 */

/**
 * @typedef {object} TestChange
 * @property {string} check
 * @property {string} test
 * @property {string} before
 * @property {string} after
 * @property {boolean} [excused]
 * @property {boolean} [differs]
 * @property {string} [message]
 */

/**
 * @typedef {object} Part a plan's task, or an attempt
 * @property {string} name
 * @property {string} id
 * @property {string} status
 * @property {string} [note]
 * @property {string} [agent]
 * @property {number} files
 * @property {number} lines
 * @property {number} [tokens]
 * @property {number} duration_ms
 * @property {string[]} [needs]
 */

/**
 * @typedef {object} PlannedTask
 * @property {string} name
 * @property {string} [prompt]
 * @property {string[]} [run]
 * @property {string[]} [scope]
 * @property {string[]} [needs]
 * @property {string} [agent]
 * @property {string} [model]
 * @property {string} [endpoint]
 * @property {number} [attempts]
 * @property {PlannedCheck[]} planned_checks
 */

/**
 * @typedef {object} Preview what a proposed run would do
 * @property {PlannedTask[]} [tasks]
 * @property {string[]} scope
 * @property {PlannedCheck[]} checks
 * @property {string} backend
 * @property {string} image
 * @property {string} seccomp
 * @property {string} [reviewer]
 * @property {string} [setup]
 * @property {string[]} [env]
 * @property {string[]} [mounts]
 * @property {string[]} [loads]
 * @property {string[]} [left_out]
 * @property {string[]} weakenings
 */

/**
 * @typedef {object} Merge the evidence for a tree that an apply has checked
 * @property {string} [mix]
 * @property {string} [verdict]
 * @property {Check[]} checks
 * @property {OldTests} [tests]
 * @property {TestChange[]} [test_diff]
 * @property {string[]} [overrides]
 */

/**
 * @typedef {object} Landing an apply that has not been undone
 * @property {string} [part]
 * @property {string} [commit]
 * @property {string} [branch]
 * @property {boolean} [branch_only]
 * @property {Merge} [checked]
 */

/**
 * @typedef {object} Entry a row of the list
 * @property {string} id
 * @property {string} status
 * @property {string} label the status as people read it
 * @property {string} repository
 * @property {string} kind
 * @property {string} subject
 * @property {string} [agent]
 * @property {string} started_at
 * @property {number} duration_ms
 * @property {number} files
 * @property {Part[]} [parts]
 * @property {{id: string, status: string, subject: string}[]} [earlier]
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} status
 * @property {string} [verdict]
 * @property {string} [error]
 * @property {string} repository
 * @property {string} kind
 * @property {string} subject
 * @property {string} [parent]
 * @property {string} [part_of]
 * @property {string} [part]
 * @property {string} started_at
 * @property {number} duration_ms
 * @property {string} backend
 * @property {string} image
 * @property {string} seccomp
 * @property {string} baseline
 * @property {string} [candidate]
 * @property {boolean} [may_be_incomplete]
 * @property {Comment[]} [comments]
 * @property {Agent} agent
 * @property {ChangedFile[]} files
 * @property {Violation[]} violations
 * @property {Check[]} checks
 * @property {SomePaths} hidden
 * @property {SomePaths} left_behind
 * @property {OldTests} [tests]
 * @property {TestChange[]} [test_diff]
 * @property {{effects: Record<string, number>}} [test_totals]
 * @property {Coverage} [coverage]
 * @property {Finding[]} [findings]
 * @property {string} [headline]
 * @property {{status: string, text: string}[]} reasons
 * @property {Merge} [merge]
 * @property {{count: number, new: string[], set_up: boolean}} [packages]
 * @property {string[]} weakenings
 * @property {Part[]} [tasks]
 * @property {Part[]} [attempts]
 * @property {string} [best_attempt]
 * @property {{opinion: string, findings: string, agent?: string}} [review]
 * @property {Usage} [usage]
 * @property {Preview} [preview]
 * @property {string} fingerprint
 * @property {string[]} actions
 * @property {string[]} overrides
 * @property {Decision[]} decisions
 * @property {Step[]} steps
 * @property {string[]} test_files
 * @property {string[]} checks_left_out
 * @property {string} label
 * @property {{branch?: string, commit?: string}} [head]
 * @property {string} [start]
 * @property {boolean} [rebased]
 * @property {boolean} [dismissed]
 * @property {Landing[]} [landed]
 * @property {Merge} [refused_merge]
 * @property {SomePaths} [ignored_files]
 * @property {Suggestion[]} next
 * @property {Entry[]} later
 * @property {ChangedFile[]} [own_files]
 * @property {string[]} refused_paths
 * @property {string[]} keepable_paths
 * @property {string[]} conflicting_paths
 * @property {boolean} can_apply_part
 * @property {boolean} can_commit
 * @property {string} [commit_message]
 * @property {string} [part_commit_message]
 * @property {ChangedFile[]} [renames]
 * @property {ChangedFile[]} [files_to_land]
 * @property {string} [landed_by]
 * @property {string} [successor]
 * @property {{action: string, reason: string, command: string}[]} barred
 */

export {};
