// Turns an agent's updates into a chat's entries. An entry that changes is replaced, so that the change can be seen.
import type * as acp from "../../client/acp.d.ts";
import type { ToolCallUpdateMeta } from "../../client/extensions.d.ts";
import type { Entry } from "../model.ts";

/** Of one command's output, the end is kept. */
const OUTPUT_LIMIT = 200_000;
const CUT = "[earlier output left out]\n";

export function apply(entries: Entry[], update: acp.SessionUpdate): void {
  switch (update.sessionUpdate) {
    case "agent_message_chunk":
      return addContent(entries, "agent", update);
    case "agent_thought_chunk":
      return addContent(entries, "thought", update);
    case "tool_call":
    case "tool_call_update":
      return updateTool(entries, update);
    case "plan": {
      const index = entries.findLastIndex(({ type }) => type === "plan" || type === "user");
      entries[entries[index]?.type === "plan" ? index : entries.length] = { type: "plan", steps: update.entries };
      return;
    }
    case "notice":
      return void entries.push({
        type: "notice",
        severity: update.severity,
        title: update.title,
        description: update.description,
      });
  }
}

function addContent(entries: Entry[], type: "agent" | "thought", { content, messageId }: acp.ContentChunk): void {
  if (content.type === "image") return void entries.push({ type: "image", image: content });
  const last = entries.at(-1);
  if (last?.type === type && last.messageId === (messageId ?? undefined)) {
    entries[entries.length - 1] = { ...last, text: last.text + textOf(content) };
  } else if (textOf(content).trim() !== "") {
    entries.push({ type, text: textOf(content), messageId: messageId ?? undefined });
  }
}

function textOf(content: acp.ContentBlock): string {
  if (content.type === "text") return content.text;
  if (content.type === "resource_link") return `[${content.name}](${content.uri})`;
  return content.type === "resource" && "text" in content.resource
    ? content.resource.text
    : `(${content.type}, which cannot be shown)`;
}

/** An id is unique only among the calls of one run of the agent, so one that is announced anew is another call. */
function indexOf(entries: Entry[], id: string): number {
  return entries.findLastIndex((entry) => entry.type === "tool" && entry.call.toolCallId === id);
}

const isOpen = ({ status }: acp.ToolCall): boolean => status !== "completed" && status !== "failed";

function updateTool(entries: Entry[], update: acp.ToolCallUpdate & { sessionUpdate: string }): void {
  const index = indexOf(entries, update.toolCallId);
  const found = entries[index];
  const known =
    found?.type === "tool" && (update.sessionUpdate !== "tool_call" || isOpen(found.call)) ? found : undefined;
  const meta: ToolCallUpdateMeta = update._meta ?? {};
  const more = meta.terminal_output?.data ?? "";
  let output = (known?.output ?? "") + more;
  if (output.length > OUTPUT_LIMIT) output = CUT + output.slice(-OUTPUT_LIMIT / 2);
  entries[known ? index : entries.length] = { type: "tool", call: merged(known?.call, update), output };
}

function merged(known: acp.ToolCall | undefined, update: acp.ToolCallUpdate): acp.ToolCall {
  const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
  return { title: "Tool", ...known, ...Object.fromEntries(given), toolCallId: update.toolCallId };
}

/** All that is known of a call that waits for approval. OpenCode's request leaves out an MCP tool's arguments. */
export function describe(entries: Entry[], update: acp.ToolCallUpdate): acp.ToolCall {
  const entry = entries[indexOf(entries, update.toolCallId)];
  const known = entry?.type === "tool" && isOpen(entry.call) ? entry.call : undefined;
  const inputs = [known?.rawInput, update.rawInput];
  const call = merged(known, update);
  return inputs.every((input) => input instanceof Object) ? { ...call, rawInput: Object.assign({}, ...inputs) } : call;
}

/** For calls whose end will never be reported. */
export function abandonTools(entries: Entry[]): void {
  for (const [index, entry] of entries.entries()) {
    if (entry.type !== "tool" || !isOpen(entry.call)) continue;
    // One that was still pending had not begun.
    const _meta: ToolCallUpdateMeta = entry.call.status === "in_progress" ? { dexly: { stopped: "unknown" } } : {};
    entries[index] = { ...entry, call: { ...entry.call, status: "failed", _meta: { ...entry.call._meta, ..._meta } } };
  }
}
