// @ts-check
// What later DeepSeek Harnesses do and the installed one does not. They cannot be installed, so it is changed to do so.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** @typedef {import("./scratch.mjs").Scratch} Scratch */

/**
 * Returns the variables that make the harness say that it is 0.1.1-rc.2, and treat its key file as that version does.
 * @param {Scratch} scratch
 */
export function laterHarness(scratch) {
  const source = readFileSync(join(import.meta.dirname, "later-key-file.mjs"));
  // A confined harness may read this folder.
  return { NODE_OPTIONS: `--import ${scratch.write(".dsh/profiles/later-key-file.mjs", source)}` };
}

/**
 * Makes the ACP bridge hand a prompt's images to the harness's store, as the pinned one does, and the model take images.
 * @param {Scratch} scratch
 */
export function takeImages(scratch) {
  const bridge = ".dsh/profiles/acp/node_modules/@deepseek-ai/dsh-acp/lib/index.js";
  const save = `for (const { type, data, mimeType } of params.prompt) {
    if (type !== "image") continue;
    const attachment = await ctx.get("attachments").saveImage({ data: Buffer.from(data, "base64"), mediaType: mimeType });
    images.push({ type, attachment });
  }`;
  const changed = scratch
    .read(bridge)
    .replace(/if \(promptHasUnsupportedContent\(params.*/, `const images = []; ${save}`)
    .replace(/(const message = createUserMessage\(\{\s+content: \[)/, "$1...images, ");
  assert.match(changed, /const images[^]*\.\.\.images/);
  scratch.write(bridge, changed);
  const models = [{ id: "deepseek-v4-flash", inputModalities: ["text", "image"] }];
  scratch.write(".dsh/cordis.patch.yml", [{ id: "llm-deepseek", config: { models } }]);
}
