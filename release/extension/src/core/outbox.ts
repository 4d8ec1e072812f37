// The messages that the model does not have, and their ways into the log and back. Each is in just one of the two.
import type { Message, UserEntry } from "../model.ts";
import type { Step } from "./effects.ts";
import { addEntry, pendingMessages } from "./entries.ts";
import type { ChatRecord, Outgoing } from "./state.ts";

export const nextToSend = ({ outbox }: ChatRecord): Outgoing | undefined =>
  outbox.find(({ status }) => status === "free");

/** Behind those that are free, and ahead of those that are held. */
export function enqueue(record: ChatRecord, message: Message, steers: boolean): void {
  setStatus(record, "owed", "free");
  const place = record.outbox.findLastIndex(({ status }) => status === "free") + 1;
  record.outbox.splice(place, 0, { ...message, status: "free", steers });
}

export function takeOut(record: ChatRecord, id: string): Outgoing | undefined {
  const index = record.outbox.findIndex((message) => message.id === id);
  return index < 0 ? undefined : record.outbox.splice(index, 1)[0];
}

export function setStatus(record: ChatRecord, from: Outgoing["status"], to: Outgoing["status"]): void {
  for (const message of record.outbox.filter(({ status }) => status === from)) {
    message.status = to;
    message.steers = false;
  }
}

/** Returns it with a new id, since an agent takes each id once. */
export function moveToLog({ newId }: Step, record: ChatRecord, outgoing: Outgoing, isSteering: boolean): Message {
  takeOut(record, outgoing.id);
  const message = { id: newId(), text: outgoing.text, attachments: outgoing.attachments };
  addEntry(record, { type: "user", ...message, isPending: true, ...(isSteering && { isSteering }) });
  return message;
}

export function markDelivered(record: ChatRecord, entry: UserEntry): void {
  delete entry.isPending;
  record.hasMessages = true;
  // The agent takes a command alone, so the conversation and what was undone are told with the first message that is none.
  if (entry.isSteering || entry.text.startsWith("/")) return;
  record.needsRetelling = false;
  record.undone = {};
}

/** Takes the entry at `index` out of the log. Those that are given back keep their order, ahead of the others. */
export function giveBack(record: ChatRecord, index: number, how: Pick<Outgoing, "status" | "isInDoubt">): void {
  const entry = record.recent[index];
  if (entry?.type !== "user") return;
  const place = record.outbox.findLastIndex(({ status }) => status === "returned") + 1;
  record.outbox.splice(place, 0, { id: entry.id, text: entry.text, attachments: entry.attachments, ...how });
  record.recent[index] = { type: "gap" };
}

export const findPending = (record: ChatRecord, id: string): [number, UserEntry] | undefined =>
  pendingMessages(record).find(([, entry]) => entry.id === id);

/** `deliveredIds` are the messages that the agent says it has. */
export function settleDoubts(record: ChatRecord, deliveredIds: string[]): void {
  for (const { id, text, attachments } of record.outbox.filter(({ isInDoubt }) => isInDoubt)) {
    if (!deliveredIds.includes(id)) continue;
    takeOut(record, id);
    const entry: UserEntry = { type: "user", id, text, attachments };
    addEntry(record, entry);
    markDelivered(record, entry);
    if (record.failure && "id" in record.failure.resend && record.failure.resend.id === id)
      record.failure.resend = { text };
    const title = "The agent had received this before it was cut off, so it is not sent again.";
    addEntry(record, { type: "notice", severity: "info", title });
  }
  for (const message of record.outbox) delete message.isInDoubt;
}
