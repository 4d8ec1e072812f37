// A chat as Markdown. Pure.
import { formatPatch, structuredPatch } from "diff";
import type * as acp from "../../../client/acp.d.ts";
import type { DiffMeta } from "../../../client/extensions.d.ts";
import type { Attachment, Entries, Entry } from "../../model.ts";
import { plainOutput } from "../text.ts";
import { uncoveredOf } from "./uncovered.ts";

export type WholeChat = { title: string; agent: string; folder: string | null; count: number; entries: Entries };

/** Past this, both texts are given in place of their difference. */
const COMPARE_LIMIT_MS = 200;
const FILE_NAME_LIMIT = 60;
const MISSING = "> A part of this chat cannot be read: its file is missing or damaged.";

const oneLine = (text: string): string => text.replaceAll(/\s+/g, " ").trim();
const quoted = (text: string): string => text.trim().replaceAll(/^/gm, "> ");
const json = (value: unknown): string => fenced(JSON.stringify(value, null, 2), "json");

function ticksAround(text: string, least: number): string {
  let longest = 0;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  return "`".repeat(Math.max(least, longest + 1));
}

function fenced(text: string, language = ""): string {
  const fence = ticksAround(text, 3);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

function inline(text: string): string {
  const ticks = ticksAround(text, 1);
  const padding = ticks.length > 1 ? " " : "";
  return ticks + padding + oneLine(text) + padding + ticks;
}

/** A reply that was stopped inside its code would take all that follows into it. */
function withClosedFence(text: string): string {
  let open: { indent: string; fence: string } | undefined;
  for (const [, indent, fence, rest] of text.matchAll(/^( *)(`{3,}|~{3,})(.*)$/gm)) {
    if (!open && !rest.includes("`")) open = { indent, fence };
    else if (open && fence.startsWith(open.fence) && rest.trim() === "") open = undefined;
  }
  return (open ? `${text.trimEnd()}\n${open.indent}${open.fence}` : text).replace(/^\n+/, "").trimEnd();
}

function attachmentBlocks({ label, url, text, image, isCut }: Attachment): string[] {
  const source = url ? ` from ${inline(url)}` : "";
  const remark = `${isCut ? ", cut short" : ""}${image ? " (an image, not included)" : ""}`;
  return [`Attached: ${inline(label)}${source}${remark}`, text ? fenced(text) : ""];
}

function diffBlocks({ path, oldText: before, newText, _meta }: acp.Diff): string[] {
  const oldText = before ?? "";
  const patch = structuredPatch(path, path, oldText, newText, undefined, undefined, { timeout: COMPARE_LIMIT_MS });
  if (!patch) return [`${inline(path)} before:`, fenced(oldText), "And after:", fenced(newText)];
  // The texts may be parts of the file, so their starts and ends are not the file's.
  const { dexly: start }: DiffMeta = _meta ?? {};
  for (const hunk of patch.hunks) {
    hunk.oldStart += Math.max(0, (start?.oldLine ?? 1) - 1);
    hunk.newStart += Math.max(0, (start?.newLine ?? 1) - 1);
  }
  const text = formatPatch(patch);
  return [fenced(text.slice(text.indexOf("\n--- ") + 1).replaceAll(/^\\ No newline.*\n/gm, ""), "diff")];
}

function contentBlocks(part: acp.ToolCallContent): string[] {
  if (part.type === "diff") return diffBlocks(part);
  // A terminal's text is the entry's output.
  if (part.type !== "content") return [];
  const { content } = part;
  if (content.type === "image") return ["(An image, not included)"];
  if (content.type !== "text") return [json(content)];
  // Codex puts text that is not Markdown into a fence.
  return [fenced(plainOutput(content.text.match(/^(`{3,})\w*\n([^]*)\n\1\n?$/)?.[2] ?? content.text))];
}

function toolBlocks({ title, status, rawInput, content = [] }: acp.ToolCall, output: string): string[] {
  const ending = status === "completed" ? "" : ` (${status === "failed" ? "failed" : "not finished"})`;
  const hasDiff = content.some(({ type }) => type === "diff");
  const hasInput = !hasDiff && Object.keys(Object(rawInput)).length > 0;
  return [
    `**Tool:** ${inline(title)}${ending}`,
    hasInput ? json(rawInput) : "",
    ...content.flatMap(contentBlocks),
    output === "" ? "" : fenced(plainOutput(output)),
  ];
}

function entryBlocks(entry: Entry): string[] {
  switch (entry.type) {
    case "user":
      return [...entry.attachments.flatMap(attachmentBlocks), withClosedFence(entry.text)];
    case "agent":
      return [withClosedFence(entry.text)];
    case "thought":
      return [quoted(`**Reasoning**\n\n${withClosedFence(entry.text)}`)];
    case "image":
      return ["(An image, not included)"];
    case "tool":
      return toolBlocks(entry.call, entry.output);
    case "step":
      return [`**In the tab:** ${inline(entry.text)}${entry.hasFailed ? " (failed)" : ""}`];
    case "changes": {
      const { files, fileCount } = entry.changes;
      const items = files.map(
        ({ path, change, isUndone }) => `- ${inline(path)}: ${change}${isUndone ? ", and undone" : ""}`,
      );
      const left = (entry.left ?? []).map(({ path, reason }) => `${inline(path)} was left alone. ${reason}`);
      return [
        `**Changed files:** ${fileCount}`,
        items.join("\n"),
        ...left,
        ...entry.changes.uncovered.map(uncoveredOf),
      ];
    }
    case "plan": {
      const item = ({ status, content }: acp.PlanEntry) =>
        `- [${status === "completed" ? "x" : " "}] ${oneLine(content)}`;
      return [entry.steps.map(item).join("\n")];
    }
    case "notice":
      return [quoted([entry.title, entry.description].filter(Boolean).join("\n\n"))];
    default:
      return [json(entry)];
  }
}

function blocksOrData(entry: Entry): string[] {
  try {
    return entryBlocks(entry);
  } catch {
    // An agent may send a call that is not as ACP says.
    return [json(entry)];
  }
}

export function markdownOf({ title, agent, folder, count, entries }: WholeChat): string {
  const blocks = [`# ${oneLine(title)}`, folder ? `${agent}, in ${inline(folder)}` : agent];
  let lastSpeaker = "";
  for (let index = 0; index < count; index++) {
    const entry: Entry | undefined = entries[index];
    if (entry === undefined) {
      if (blocks.at(-1) !== MISSING) blocks.push(MISSING);
      continue;
    }
    if (entry.type === "gap") continue;
    const speaker = entry.type === "user" ? "You" : agent;
    if (entry.type !== "notice" && speaker !== lastSpeaker) {
      blocks.push(`## ${speaker}`);
      lastSpeaker = speaker;
    }
    blocks.push(...blocksOrData(entry));
  }
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

export function fileNameOf(title: string): string {
  const words = title.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return `${Array.from(["chat", ...words].join("-"))
    .slice(0, FILE_NAME_LIMIT)
    .join("")}.md`;
}
