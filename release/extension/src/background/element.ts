// An element that the user points at.
import { type Reading, run, type Target } from "./scripts.ts";

export async function readElement(target: Target): Promise<Reading> {
  return { attachment: await run(target, "element") };
}
