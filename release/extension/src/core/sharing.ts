// Which tab is shared with whom, and what each caller may do with it. The browser tools ask here before and after each call.
import type { BrowserClient, BrowserToolUse } from "../../client/protocol.js";
import type { Client, Share, ShareLevel } from "../model.ts";
import { isLocal } from "../sites.ts";
import type { Step } from "./effects.ts";
import { addEntry } from "./entries.ts";
import type { State } from "./state.ts";

const STEP_LIMIT = 5;
const CLIENT_LIMIT = 8;

export type Tool = BrowserToolUse["tool"];
/** `chat` is the secret that a chat's agent was started with, which is the id of its run. */
export type Caller = BrowserClient;
/** With `needs`, the user has still to answer. */
export type Access = { share: Share } | { refusal: string; needs?: "client" | "evaluate" | "act"; share?: undefined };

const NOT_SHARED = `No tab is shared with you. Ask the user to choose "Share this tab" in the Dexly panel, beside the page.`;

function chatOf({ chats }: State, run: string) {
  return Object.values(chats).find(({ agent }) => agent?.run === run);
}

export function shareOf(state: State, caller: Caller): Share | undefined {
  const shares = Object.values(state.shares);
  if (caller.chat === undefined) return shares.find(({ clientId }) => clientId === caller.id);
  const chat = chatOf(state, caller.chat);
  return chat && shares.find(({ chatId }) => chatId === chat.record.id);
}

export function accessFor(state: State, caller: Caller, tool: Tool): Access {
  const consent = caller.chat === undefined ? (state.clients[caller.id]?.consent ?? "asked") : "given";
  if (consent === "refused") return { refusal: "The user has not allowed you to use the browser." };
  if (consent === "asked") {
    const isShared = Object.keys(state.shares).length > 0;
    const next = `Ask the user to choose "Allow" in the Dexly panel`;
    return isShared
      ? { refusal: `${next}, and try again.`, needs: "client" }
      : { refusal: `No tab is shared. ${next}, and then "Share this tab".` };
  }
  const share = shareOf(state, caller);
  if (!share) return { refusal: NOT_SHARED };
  if (tool !== "act" && tool !== "evaluate") return { share };

  if (share.isForAsk) return { refusal: "In Ask you can only look. The user can go on in Code." };
  if (share.asksToAct)
    return {
      refusal: "The user has not yet agreed to let you act on this site. Ask them to answer in the Dexly panel.",
      needs: "act",
    };
  if (share.level === "look")
    return { refusal: `This tab is shared only to look. The user can choose "Look and act".` };
  if (tool === "act") return { share };
  if (!isLocal(share.origin)) return { refusal: "`evaluate` works only on localhost." };
  if (share.evaluate === "refused") return { refusal: "The user has not allowed scripts in this tab." };
  return share.evaluate === "given"
    ? { share }
    : { refusal: "The user has not yet allowed scripts. Ask them to answer in the Dexly panel.", needs: "evaluate" };
}

/** The share that a client gets when the user allows it in that window: of the tab that was shared last there, or else anywhere. */
export function shareOnOffer(all: Share[], windowId: number): Share | undefined {
  return all.findLast((share) => share.windowId === windowId) ?? all.at(-1);
}

export function endShares({ state }: Step, isMeant: (share: Share) => boolean): void {
  for (const share of Object.values(state.shares).filter(isMeant)) delete state.shares[share.id];
}

type NewShare = Pick<Share, "tabId" | "windowId" | "origin" | "title"> & {
  level: ShareLevel;
  forChat: string;
  forClient?: string;
};

export const sharingEvents = {
  shareTab(step: Step, { tabId, windowId, origin, title, level, forChat, forClient }: NewShare): void {
    const { shares, clients, chats } = step.state;
    if (forClient === undefined ? !chats[forChat] : clients[forClient]?.consent !== "given")
      throw new Error("That agent has gone. Try again.");
    const owner = forClient === undefined ? { chatId: forChat } : { clientId: forClient };
    endShares(
      step,
      (share) =>
        share.tabId === tabId || (forClient === undefined ? share.chatId === forChat : share.clientId === forClient),
    );
    const id = step.newId();
    const isForAsk = forClient === undefined && chats[forChat].record.setup.mode === "ask";
    const asksToAct = level === "act" && !isLocal(origin);
    shares[id] = {
      id,
      tabId,
      windowId,
      origin,
      title,
      ...owner,
      level: asksToAct ? "look" : level,
      asksToAct,
      isForAsk,
      isSuspended: false,
      steps: [],
    };
  },

  stopSharing: (step: Step, { id }: { id: string }): void => endShares(step, (share) => share.id === id),

  tabClosed: (step: Step, { tabId }: { tabId: number }): void => endShares(step, (share) => share.tabId === tabId),

  /** The title is known only while the tab is at the share's origin. */
  tabChanged({ state }: Step, { id, title }: { id: string; title?: string }): void {
    const share = state.shares[id];
    if (!share) return;
    share.isSuspended = title === undefined;
    share.title = title ?? share.title;
  },

  answerActing({ state }: Step, { id, isAllowed }: { id: string; isAllowed: boolean }): void {
    const share = state.shares[id];
    if (!share?.asksToAct) return;
    share.asksToAct = false;
    if (isAllowed) share.level = "act";
  },

  scriptAsked({ state }: Step, { id, script }: { id: string; script: string }): void {
    if (state.shares[id]) state.shares[id].askedScript ??= script;
  },

  answerScripts({ state }: Step, { id, isAllowed }: { id: string; isAllowed: boolean }): void {
    const share = state.shares[id];
    if (share?.askedScript === undefined) return;
    delete share.askedScript;
    share.evaluate = isAllowed ? "given" : "refused";
  },

  clientCalled({ state }: Step, { id, name, folder }: Omit<Client, "consent">): void {
    const isCrowded = Object.values(state.clients).filter(({ consent }) => consent === "asked").length >= CLIENT_LIMIT;
    const known = state.clients[id];
    if (!known && !isCrowded) state.clients[id] = { id, name, folder, consent: "asked" };
    if (known?.consent !== "given" || Object.keys(state.clients).at(-1) === id) return;
    // The next share is offered to the one that has called last.
    const others = Object.entries(state.clients).filter(([other]) => other !== id);
    state.clients = { ...Object.fromEntries(others), [id]: known };
  },

  /** `shareId` is of the tab that the question named. */
  answerClient(step: Step, { id, isAllowed, shareId }: { id: string; isAllowed: boolean; shareId?: string }): void {
    const { clients, shares } = step.state;
    if (clients[id]?.consent !== "asked") return;
    clients[id].consent = isAllowed ? "given" : "refused";
    const share = shares[shareId ?? ""];
    if (!isAllowed || !share) return;
    // It is a new share, so that the earlier owner's calls end, and no consent to scripts or ref passes on.
    const { tabId, windowId, origin, title, level, asksToAct, isSuspended } = share;
    const newId = step.newId();
    delete shares[share.id];
    shares[newId] = {
      id: newId,
      tabId,
      windowId,
      origin,
      title,
      level,
      asksToAct,
      isSuspended,
      clientId: id,
      isForAsk: false,
      steps: [],
    };
  },

  /** Its tab stays on offer, for the next agent that the user allows. */
  clientGone({ state }: Step, { id }: { id: string }): void {
    delete state.clients[id];
    for (const share of Object.values(state.shares).filter(({ clientId }) => clientId === id)) {
      delete share.clientId;
      delete share.askedScript;
    }
  },

  stepTaken({ state }: Step, { id, text, hasFailed }: { id: string; text: string; hasFailed: boolean }): void {
    const share = state.shares[id];
    const chat = state.chats[share?.chatId ?? ""];
    if (chat) addEntry(chat.record, { type: "step", text, hasFailed });
    else if (share) share.steps = [...share.steps, { text, hasFailed }].slice(-STEP_LIMIT);
  },

  siteBorrowed({ state }: Step, { pattern }: { pattern: string }): void {
    state.settings.borrowedSites = [...new Set([...(state.settings.borrowedSites ?? []), pattern])];
  },

  siteReturned({ state }: Step, { pattern }: { pattern: string }): void {
    state.settings.borrowedSites = state.settings.borrowedSites?.filter((other) => other !== pattern);
  },
};
