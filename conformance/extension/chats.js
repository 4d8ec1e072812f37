// @ts-check
// The least that a client must say to hold a conversation, in each of the two agent protocols.

/** @import { Companion } from "./port.js" */
/** @import { AgentProtocol } from "./protocol.js" */

/**
 * @typedef {object} View
 * @property {(text: string) => void} stream
 * @property {(id: string, title: string | undefined, status: string | undefined) => void} tool
 * @property {(question: string) => Promise<boolean | undefined>} ask Undefined when the turn ends first.
 */
/** @typedef {{ prompt(text: string): Promise<{ wasStopped: boolean }>, stop(): void }} Chat */
/** @typedef {(companion: Companion, cwd: string, view: View) => Promise<Chat>} OpenChat */

const clientInfo = { name: "dexly-example", version: "1.0" };

/** @type {OpenChat} */
async function openCodex(companion, cwd, view) {
  /** @type {PromiseWithResolvers<any> | undefined} */
  let ended;
  /** @type {Promise<any> | undefined} */
  let started;
  /** @type {Map<string, string>} */
  const titles = new Map();
  companion.onNotification = (method, params) => {
    if (method === "item/agentMessage/delta") view.stream(params.delta);
    if (method === "turn/completed") ended?.resolve(params.turn);
    const { item } = params ?? {};
    const title =
      item?.command ?? item?.changes?.map((/** @type {{ path: string }} */ { path }) => `Edit ${path}`).join("\n");
    if (title) {
      titles.set(item.id, title);
      view.tool(item.id, title, item.status);
    }
  };
  companion.onRequest = async (method, params) => {
    if (method !== "item/commandExecution/requestApproval" && method !== "item/fileChange/requestApproval")
      return undefined;
    const isApproved = await view.ask(params.command ?? titles.get(params.itemId) ?? params.reason);
    return { decision: isApproved ? "accept" : "decline" };
  };
  await companion.call("initialize", { clientInfo });
  companion.notify("initialized");
  const settings = { cwd, sandbox: "workspace-write", approvalPolicy: "on-request", approvalsReviewer: "user" };
  const threadId = (await companion.call("thread/start", settings)).thread.id;
  return {
    async prompt(text) {
      ended = Promise.withResolvers();
      await (started = companion.call("turn/start", { threadId, input: [{ type: "text", text }] }));
      const { status, error } = await ended.promise;
      if (status === "failed") throw new Error(error?.message);
      return { wasStopped: status === "interrupted" };
    },
    stop: () =>
      void started?.then(({ turn }) => companion.call("turn/interrupt", { threadId, turnId: turn.id })).catch(() => {}),
  };
}

/** @type {OpenChat} */
async function openAcp(companion, cwd, view) {
  companion.onNotification = (method, params) => {
    const update = method === "session/update" ? params.update : {};
    if (update.sessionUpdate === "agent_message_chunk") view.stream(update.content.text ?? "");
    if (update.toolCallId) view.tool(update.toolCallId, update.title, update.status);
  };
  companion.onRequest = async (method, params) => {
    if (method !== "session/request_permission") return undefined;
    const isApproved = await view.ask(
      params.toolCall.rawInput?.command ?? params.toolCall.title ?? "The agent asks for permission.",
    );
    const kind = isApproved ? "allow_once" : "reject_once";
    const option = params.options.find((/** @type {{ kind: string }} */ offered) => offered.kind === kind);
    return {
      outcome:
        option && isApproved !== undefined
          ? { outcome: "selected", optionId: option.optionId }
          : { outcome: "cancelled" },
    };
  };
  const { authMethods } = await companion.call("initialize", {
    protocolVersion: 1,
    clientCapabilities: {},
    clientInfo,
  });
  if (authMethods?.some((/** @type {{ id: string }} */ { id }) => id === "cursor_login"))
    await companion.call("authenticate", { methodId: "cursor_login" });
  const { sessionId } = await companion.call("session/new", { cwd, mcpServers: [] });
  return {
    async prompt(text) {
      const { stopReason } = await companion.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
      return { wasStopped: stopReason === "cancelled" };
    },
    stop: () => companion.notify("session/cancel", { sessionId }),
  };
}

/** @type {Record<AgentProtocol, OpenChat>} */
export const openChat = { "codex-app-server": openCodex, "acp-v1": openAcp };
