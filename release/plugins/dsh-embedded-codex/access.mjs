// @ts-check
// The harness's permission settings and plan mode, as options of `dexly acp`.

/** @import { Events } from "./harness.js" */
/** @import { Options } from "./index.mjs" */

/**
 * The session's log holds the choice. The options apply only to a session that has none.
 * @param {Events} events
 * @param {Pick<Options, "sandbox" | "approvalPolicy">} options
 */
export function accessOf(events, options) {
  /** @type {(type: string, field: string) => unknown} */
  const latest = (type, field) => events.findLast((event) => event.type === type)?.data[field];
  const sandbox = latest("sandbox/mode", "mode") ?? options.sandbox;
  const asks = (latest("approval/policy", "policy") ?? options.approvalPolicy) !== "never";
  if (sandbox !== "workspace-write" && sandbox !== "danger-full-access") return { mode: "read-only", asks };
  if (sandbox === "danger-full-access" && !asks) return { mode: "full-access", asks };
  return { mode: asks && latest("permission/preset", "preset") === "approve-for-me" ? "auto-review" : "ask", asks };
}

/**
 * `/plan` during a turn is logged as the mode only at the next step.
 * @param {Events} events
 */
export function isPlanning(events) {
  const last = events.findLast(
    ({ type, data }) => type === "plan/mode" || (type === "command/run" && data.name === "plan"),
  );
  if (!last) return false;
  return last.type === "plan/mode" ? last.data.active === true : last.data.args?.trim() !== "off";
}

/** @type {Record<string, number>} */
const WIDTHS = { "read-only": 0, ask: 1, "auto-review": 2, "full-access": 3 };

/** @type {(mode: string, other: string) => boolean} */
export const isNarrower = (mode, other) => WIDTHS[mode] < WIDTHS[other];
