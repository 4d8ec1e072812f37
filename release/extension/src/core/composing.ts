// What the user does with the draft and the queue.
import type { AvailableCommandMeta } from "../../client/extensions.d.ts";
import { askWordsOf, hasAsk } from "../ask.ts";
import type { Attachment, Message } from "../model.ts";
import { isWeb, needsConsent } from "../sites.ts";
import { goOn, wake } from "./agent.ts";
import type { Step } from "./effects.ts";
import { enqueue, takeOut } from "./outbox.ts";
import type { Chat, ChatRecord } from "./state.ts";

const TITLE_LIMIT = 80;
const ATTACHMENT_LIMIT = 12;
/** For a removal or a deletion to be undone. */
export const UNDO_MS = 15_000;

export const titleOf = ({ text, attachments }: Omit<Message, "id">): string =>
  (text.trim() || attachments[0]?.label || "").split("\n")[0].slice(0, TITLE_LIMIT);

export const imagesOf = (attachments: Attachment[]): string[] => attachments.flatMap(({ image }) => image?.id ?? []);

export function attachedSite({ draft }: ChatRecord): string | undefined {
  const url = draft.attachments.map((attachment) => attachment.url).find(isWeb);
  return url && new URL(url).origin;
}

function refuseIfUnfit({ state }: Step, { record, agent }: Chat, { text, attachments }: Message): void {
  const { agentId, mode, folder } = record.setup;
  const descriptor = state.settings.agents?.find(({ id }) => id === agentId);
  if (agentId === null) throw new Error("Set up an agent first.");
  if (mode === "code" && folder === null) throw new Error("Choose a folder first.");
  if (mode === "ask" && descriptor && !hasAsk(descriptor)) throw new Error(askWordsOf(descriptor).welcome);
  if (record.carriedSites.length > 0 || attachments.some((attachment) => needsConsent(attachment, mode))) {
    throw new Error("First say whether to attach what comes from the web.");
  }
  if (commandOf(agent, text) && attachments.length > 0)
    throw new Error("A command takes no attachment. Remove it first.");
  if (agent?.session?.takesImages === false && imagesOf(attachments).length > 0) throw new Error(NO_IMAGES);
}

export const NO_IMAGES = "This agent takes no images. Remove the image, or choose another agent.";

const commandOf = (agent: Chat["agent"], text: string) =>
  agent?.commands.find(({ name }) => text.split(/\s/)[0] === `/${name}`);

function addToDraft({ draft }: ChatRecord, attachments: Attachment[]): void {
  if (draft.attachments.length + attachments.length > ATTACHMENT_LIMIT) {
    throw new Error(`A message takes up to ${ATTACHMENT_LIMIT} attachments. Remove one first.`);
  }
  draft.attachments.push(...attachments);
}

/** Keeps it for a while, in place of what was removed before. */
function keepRemoved(step: Step, record: ChatRecord, removed: Omit<NonNullable<ChatRecord["removed"]>, "id">): void {
  forgetRemoved(step, record);
  const id = step.newId();
  record.removed = { id, ...removed };
  step.emit({ type: "wait", ms: UNDO_MS, event: { type: "removalIsFinal", chatId: record.id, id } });
}

export function forgetRemoved({ emit }: Step, record: ChatRecord): void {
  const { message, attachment } = record.removed ?? {};
  const ids = imagesOf(message?.attachments ?? (attachment ? [attachment] : []));
  record.removed = null;
  if (ids.length === 0) return;
  record.images = record.images.filter((id) => !ids.includes(id));
  emit({ type: "removeImages", ids });
}

export const composingEvents = {
  setDraft(step: Step, chat: Chat, { text }: { text: string }): void {
    chat.record.draft.text = text;
    // It starts while the user types, so that the message need not wait for it.
    if (text !== "") wake(step, chat);
  },

  attach(_step: Step, { record }: Chat, { attachment }: { attachment: Attachment }): void {
    // The page and its errors are taken anew; the other kinds add up.
    const isReplaced = ({ kind, url }: Attachment) =>
      ["page", "errors"].includes(kind) && kind === attachment.kind && url === attachment.url;
    record.draft.attachments = record.draft.attachments.filter((other) => !isReplaced(other));
    addToDraft(record, [attachment]);
    record.images.push(...imagesOf([attachment]));
  },

  allowAttachment(_step: Step, { record }: Chat, { id }: { id: string }): void {
    const attachment = record.draft.attachments.find((it) => it.id === id);
    if (attachment) attachment.isAllowed = true;
  },

  removeAttachment(step: Step, { record }: Chat, { id }: { id: string }): void {
    const index = record.draft.attachments.findIndex((it) => it.id === id);
    if (index >= 0) keepRemoved(step, record, { attachment: record.draft.attachments.splice(index, 1)[0] });
  },

  send(step: Step, chat: Chat, { text, how }: { text: string; how: "queue" | "steer" }): void {
    const { record } = chat;
    const message = { id: step.newId(), text, attachments: record.draft.attachments };
    // The second click of two finds the draft empty.
    if (text === "" && message.attachments.length === 0) return;
    refuseIfUnfit(step, chat, message);
    const site = attachedSite(record);
    const { mode, folder } = record.setup;
    if (site && folder && mode === "code") step.state.settings.siteFolders[site] ??= folder;

    const commandMeta: AvailableCommandMeta = commandOf(chat.agent, text)?._meta ?? {};
    enqueue(record, message, record.turn !== null && (how === "steer" || commandMeta.dexly?.runsDuringTurn === true));
    // Any other text was typed in another window, or before this panel had the chat.
    record.draft = { text: record.draft.text.trim() === text ? "" : record.draft.text, attachments: [] };
    record.undoOffer = null;
    record.title ||= titleOf(message);
    record.updatedAt = step.now;
    goOn(step, chat);
  },

  sendQueued(step: Step, chat: Chat, { id }: { id: string }): void {
    const message = takeOut(chat.record, id);
    if (!message) return;
    refuseIfUnfit(step, chat, message);
    enqueue(chat.record, message, chat.record.turn !== null);
    goOn(step, chat);
  },

  editQueued(_step: Step, { record, agent }: Chat, { id, draftText }: { id: string; draftText: string }): void {
    const message = takeOut(record, id);
    if (!message) throw new Error("That message has been sent meanwhile.");
    if (message.isInDoubt && agent)
      throw new Error("Dexly is asking the agent whether it has that message. Try again in a moment.");
    addToDraft(record, message.attachments);
    record.draft.text = draftText;
    if (record.failure && "id" in record.failure.resend && record.failure.resend.id === id) record.failure = null;
  },

  removeQueued(step: Step, { record }: Chat, { id }: { id: string }): void {
    const message = takeOut(record, id);
    if (message) keepRemoved(step, record, { message });
  },

  undoRemoval(_step: Step, { record }: Chat, _event: object): void {
    const { message, attachment } = record.removed ?? {};
    if (attachment) addToDraft(record, [attachment]);
    if (message) record.outbox.push({ ...message, status: message.status === "returned" ? "returned" : "held" });
    record.removed = null;
  },

  removalIsFinal(step: Step, { record }: Chat, { id }: { id: string }): void {
    if (record.removed?.id === id) forgetRemoved(step, record);
  },
};
