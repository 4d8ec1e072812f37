// Turns an agent's updates into a chat's entries.
import type * as acp from "../../client/acp.d.ts";
import type { ToolCallUpdateMeta } from "../../client/extensions.d.ts";
import { addEntry, isOpenCall, recentEntries } from "./entries.ts";
import type { Image } from "../model.ts";
import { withEditsShown } from "../quirks/opencode-edits.ts";
import type { ChatRecord } from "./state.ts";

/** Of one command's output, the end is kept. */
const OUTPUT_LIMIT = 200_000;
const CUT = "[earlier output left out]\n";
/** Starts the `uri` of an image block whose data the background has stored. The image's id follows. */
export const STORED_IMAGE = "stored:";

export const storedImageOf = ({ mimeType, uri }: acp.ImageContent): Image => ({
  mimeType,
  id: uri?.slice(STORED_IMAGE.length) ?? "",
});

export function applyUpdate(record: ChatRecord, update: acp.SessionUpdate): void {
  switch (update.sessionUpdate) {
    case "agent_message_chunk":
      return addContent(record, "agent", update);
    case "agent_thought_chunk":
      return addContent(record, "thought", update);
    case "tool_call":
    case "tool_call_update":
      return updateTool(record, update);
    case "plan":
      return setPlan(record, update.entries);
    case "notice": {
      const { severity, title, description } = update;
      addEntry(record, { type: "notice", severity, title, description });
    }
  }
}

/** Only a replay has the user's messages. */
export function applyReplayed(record: ChatRecord, update: acp.SessionUpdate): void {
  if (update.sessionUpdate !== "user_message_chunk") return applyUpdate(record, update);
  const last = record.recent[record.entryCount - 1];
  const id = update.messageId ?? "";
  const text = textOf(update.content);
  if (last?.type === "user" && last.id === id) last.text += `\n${text}`;
  else addEntry(record, { type: "user", id, text, attachments: [] });
}

/** A turn has one plan, which is kept current. */
function setPlan(record: ChatRecord, steps: acp.PlanEntry[]): void {
  const { turn } = record;
  if (turn?.planIndex !== undefined) {
    record.recent[turn.planIndex] = { type: "plan", steps };
    return;
  }
  const index = addEntry(record, { type: "plan", steps });
  if (turn) turn.planIndex = index;
}

function addContent(record: ChatRecord, type: "agent" | "thought", { content, messageId }: acp.ContentChunk): void {
  if (content.type === "image") {
    addEntry(record, { type: "image", image: storedImageOf(content) });
    return;
  }
  const last = record.recent[record.entryCount - 1];
  if (last?.type === type && last.messageId === (messageId ?? undefined)) {
    last.text += textOf(content);
  } else if (textOf(content).trim() !== "") {
    addEntry(record, { type, text: textOf(content), messageId: messageId ?? undefined });
  }
}

function textOf(content: acp.ContentBlock): string {
  if (content.type === "text") return content.text;
  if (content.type === "resource_link") return `[${content.name}](${content.uri})`;
  return content.type === "resource" && "text" in content.resource
    ? content.resource.text
    : `(${content.type}, which cannot be shown)`;
}

function findCall(record: ChatRecord, id: string) {
  const [index, entry] =
    recentEntries(record).findLast(([, it]) => it.type === "tool" && it.call.toolCallId === id) ?? [];
  return index !== undefined && entry?.type === "tool" ? { index, entry } : undefined;
}

function updateTool(record: ChatRecord, update: acp.ToolCallUpdate & { sessionUpdate: string }): void {
  const found = findCall(record, update.toolCallId);
  // An id is unique only among the calls of one run of the agent, so one that is announced anew is another call.
  const known = found && (update.sessionUpdate !== "tool_call" || isOpenCall(found.entry)) ? found : undefined;
  const meta: ToolCallUpdateMeta = update._meta ?? {};
  let output = (known?.entry.output ?? "") + (meta.terminal_output?.data ?? "");
  if (output.length > OUTPUT_LIMIT) output = CUT + output.slice(-OUTPUT_LIMIT / 2);
  const entry = { ...known?.entry, type: "tool", call: merged(record, known?.entry.call, update), output } as const;
  if (known) record.recent[known.index] = entry;
  else addEntry(record, entry);
}

function merged({ setup }: ChatRecord, known: acp.ToolCall | undefined, update: acp.ToolCallUpdate): acp.ToolCall {
  const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
  const call = { title: "Tool", ...known, ...Object.fromEntries(given), toolCallId: update.toolCallId };
  return setup.agentId === "opencode" ? withEditsShown(call, setup.folder) : call;
}

/** All that is known of a call that waits for approval. OpenCode's request leaves out an MCP tool's arguments. */
export function describeCall(record: ChatRecord, update: acp.ToolCallUpdate): acp.ToolCall {
  const entry = findCall(record, update.toolCallId)?.entry;
  const known = entry && isOpenCall(entry) ? entry.call : undefined;
  const inputs = [known?.rawInput, update.rawInput];
  const call = merged(record, known, update);
  return inputs.every((input) => input instanceof Object) ? { ...call, rawInput: Object.assign({}, ...inputs) } : call;
}

/** Most agents report a call that the user has refused as one that has failed. */
export function markDeclined(record: ChatRecord, toolCallId: string): void {
  const entry = findCall(record, toolCallId)?.entry;
  if (entry && isOpenCall(entry)) entry.isDeclined = true;
}

/** For calls whose end will never be reported. */
export function abandonCalls(record: ChatRecord): void {
  for (const [, entry] of recentEntries(record)) {
    if (entry.type !== "tool" || !isOpenCall(entry)) continue;
    // One that was still pending had not begun.
    const meta: ToolCallUpdateMeta = entry.call.status === "in_progress" ? { dexly: { stopped: "unknown" } } : {};
    entry.call._meta = { ...entry.call._meta, ...meta };
    entry.call.status = "failed";
  }
}
