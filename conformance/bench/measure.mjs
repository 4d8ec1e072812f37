// @ts-check
import { Scratch } from "../rig/scratch.mjs";

/** @param {number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** @param {(scratch: Scratch) => Promise<void>} work */
export async function withScratch(work) {
  const scratch = new Scratch({ after() {} });
  try {
    await work(scratch);
  } finally {
    await scratch.remove();
  }
}

/** @param {() => Promise<unknown>} work */
export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}
