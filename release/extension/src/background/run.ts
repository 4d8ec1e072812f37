// One process of a chat's agent. It carries out the core's effects, and reports what happens as events.
import type * as acp from "../../client/acp.d.ts";
import type { Fault } from "../core/agent.ts";
import { undoNotice } from "../core/review.ts";
import type { RunEvent } from "../core/step.ts";
import { type Answer, type Message, messageOf, type Setup } from "../model.ts";
import { takeImageOut, takeImagesOut } from "../storage/images.ts";
import type { App } from "./app.ts";
import { QWEN, QWEN_IMAGES } from "../quirks/page-blocks.ts";
import { promptOf } from "./prompt.ts";
import { askingOf } from "./questions.ts";
import { retelling } from "./retelling.ts";
import { takeSnapshot, watchDuringQuestion } from "./review.ts";
import { causeOf, closedAgentsEnded, isFromPort, Session } from "./session.ts";

const AUTH_REQUIRED = -32000;

class FolderMissing extends Error {}

function faultOf(error: unknown, otherwise: Fault["kind"] = "other"): Fault {
  const { code, details } = causeOf(error);
  const kind = error instanceof FolderMissing ? "folder" : code === AUTH_REQUIRED ? "sign-in" : otherwise;
  return { kind, message: messageOf(error), detail: details?.stderr };
}

/** A provider that has answered, with a status or an error of its own, was reached. */
const isOfNetwork = (message: string): boolean =>
  /connect|network|fetch|sending request|resolve|timed? ?out/i.test(message) && !/\b[45]\d\d\b|"error"/.test(message);

export class Run {
  readonly session: Session;
  /** By the id of the question. */
  readonly #asked = new Map<string, { requestId: unknown; resolve(answer: Answer): void }>();
  /** A message takes a moment to prepare, and a stop must not overtake it. */
  #sending = Promise.resolve();
  /** Ends the snapshot before a prompt. */
  #preparing?: AbortController;
  readonly #sessionIsWanted = Promise.withResolvers<void>();

  constructor(
    private readonly app: App,
    private readonly chatId: string,
    private readonly id: string,
    private readonly setup: Setup,
  ) {
    this.session = new Session(setup, {
      onUpdate: (update) => this.#hear(update),
      onModeClaimed: () => this.#report({ type: "modeClaimed", options: this.session.options }),
      onRequest: (method, params, requestId) => this.#ask(method, params, requestId),
      onWithdrawal: (requestId) => this.#withdraw(requestId),
      onError: (error, isFatal) =>
        isFatal ? this.#lose(error) : this.#report({ type: "warned", message: error.message }),
    });
  }

  /** With `awaitsUser` the agent starts, and gets no session until `openSession`. */
  async open(sessionId: string | null, awaitsUser: boolean): Promise<void> {
    const { session } = this;
    let otherwise: Fault["kind"] = "other";
    try {
      // The earlier agent may still be writing the session, or running its commands.
      if (sessionId !== null) await closedAgentsEnded();
      await this.#checkFolder();
      await session.connect(this.id);
      if (awaitsUser) {
        await this.#sessionIsWanted.promise;
        await this.#checkFolder();
      }
      if (sessionId !== null) otherwise = "session";
      const replay = this.app.state.chats[this.chatId]?.record.needsReplay ? [] : undefined;
      await session.open(sessionId, replay);
      if (replay)
        this.#report({
          type: "replayed",
          images: replay.flatMap((update) => this.#takeImagesOut(update)),
          updates: replay,
        });
      const { outbox = [] } = this.app.state.chats[this.chatId]?.record ?? {};
      const deliveredIds = outbox.some(({ isInDoubt }) => isInDoubt) ? await session.deliveredIds() : [];
      const { id, canSteer, isDexly, options } = session;
      this.#report({
        type: "opened",
        session: { id, canSteer, isDexly, takesImages: !!session.abilities.image },
        options,
        deliveredIds,
      });
    } catch (error) {
      this.#report({ type: "lost", fault: faultOf(error, otherwise) });
    }
  }

  openSession(): void {
    this.#sessionIsWanted.resolve();
  }

  prompt(message: Message, retellUpTo: number): void {
    const { signal: stop } = (this.#preparing = new AbortController());
    this.#inOrder(async () => {
      try {
        const { app, chatId, setup, session } = this;
        await this.#checkFolder();
        if (setup.mode === "code" && setup.folder !== null) await takeSnapshot(app, chatId, setup.folder, stop);
        // After a crash the chat must know of each message that the agent may have, and of its snapshot.
        await app.saving.saved(chatId);
        const { record } = app.state.chats[chatId];
        const imageData = session.abilities.image ? (id: string) => app.saving.imageData(id) : undefined;
        const blocks = await retelling(record, retellUpTo, session.agentName, imageData);
        const notice = message.text.startsWith("/") ? undefined : undoNotice(record);
        if (notice) blocks.push({ type: "text", text: notice });
        blocks.push(...(await this.#blocksOf(message)));
        if (stop.aborted) return this.#report({ type: "turnNotBegun" });
        if (session.agentName === QWEN && blocks.some(({ type }) => type === "image"))
          this.#hear({ sessionUpdate: "notice", severity: "info", title: QWEN_IMAGES });
        this.session.prompt(blocks, message.id).then(
          (stopReason) => this.#report({ type: "turnEnded", stopReason }),
          (error) => this.#failTurn(error),
        );
      } catch (error) {
        this.#report({ type: "turnFailed", fault: faultOf(error), delivered: false });
      }
    });
  }

  steer(message: Message): void {
    const report = (isTaken: boolean) => this.#report({ type: "steered", id: message.id, isTaken });
    // Only the agent's own error says that it does not have the message.
    const reportRefusal = (error: unknown) => typeof causeOf(error).code === "number" && report(false);
    this.#inOrder(async () => {
      await this.app.saving.saved(this.chatId);
      const blocks = await this.#blocksOf(message).catch(() => report(false));
      if (blocks) this.session.steer(blocks, message.id).then(report, reportRefusal);
    });
  }

  close(): void {
    this.#preparing?.abort();
    this.session.close();
  }

  cancel(): void {
    this.#preparing?.abort();
    this.#inOrder(async () => this.session.cancel());
  }

  async setOption(id: string, value: string): Promise<void> {
    const error = await this.session.choose(id, value).then(() => undefined, messageOf);
    this.#report({ type: "optionSet", options: this.session.options, error });
  }

  /** Behind a stop of a command, so that the list no longer has it. */
  listCommands(): void {
    this.#inOrder(async () => {
      // If the host cannot say, the list stays as it is.
      const known = this.app.state.chats[this.chatId]?.record.running ?? [];
      this.#report({ type: "commandsListed", commands: await this.session.runningCommands().catch(() => known) });
    });
  }

  stopCommand(id: string): void {
    this.#inOrder(() => this.session.stopCommand(id));
  }

  answer(questionId: string, answer: Answer): void {
    this.#asked.get(questionId)?.resolve(answer);
    this.#asked.delete(questionId);
  }

  #report(event: RunEvent): void {
    this.app.dispatch({ ...event, chatId: this.chatId, run: this.id });
  }

  #inOrder(send: () => Promise<void>): void {
    this.#sending = this.#sending
      .then(send)
      .catch((error) => this.#report({ type: "warned", message: messageOf(error) }));
  }

  #lose(error: Error): void {
    const fault = faultOf(error);
    if (isFromPort(error))
      fault.message = `Dexly has lost its companion, which runs the agent. The browser says: ${error.message}`;
    this.#report({ type: "lost", fault });
  }

  #failTurn(error: unknown): void {
    const { code, data } = causeOf(error);
    // Any other error is of the host or the port, and the agent has gone with it.
    if (typeof code !== "number") return this.#report({ type: "lost", fault: faultOf(error) });
    const lacksModel = data?.dexly?.reason === "model_not_chosen";
    const fault = faultOf(error);
    if (!navigator.onLine && isOfNetwork(fault.message)) fault.message += "\n\nThis computer is offline.";
    this.#report({ type: "turnFailed", fault, delivered: this.session.hasKeptPrompt(error), lacksModel });
  }

  async #checkFolder(): Promise<void> {
    const { folder } = this.setup;
    const problem = folder === null ? undefined : await this.session.folderProblem(folder);
    if (problem !== undefined) throw new FolderMissing(problem);
  }

  #blocksOf(message: Message): Promise<acp.ContentBlock[]> {
    return promptOf(message, this.session.agentName, (id) => this.app.saving.imageData(id));
  }

  /** Returns their ids. */
  #takeImagesOut(update: acp.SessionUpdate): string[] {
    const images: string[] = [];
    const keep = (data: string) => {
      images.push(this.app.saving.keepImage(data));
      return images[images.length - 1];
    };
    const { sessionUpdate: kind } = update;
    if (kind === "agent_message_chunk" || kind === "agent_thought_chunk") takeImageOut(update.content, keep);
    if (kind === "tool_call" || kind === "tool_call_update") takeImagesOut(update, keep);
    return images;
  }

  #hear(update: acp.SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "available_commands_update":
        // In Ask the host keeps a slash as text.
        return this.#report({
          type: "commandsOffered",
          commands: this.setup.mode === "code" ? update.availableCommands : [],
        });
      case "config_option_update":
      case "current_mode_update":
        return this.#report({ type: "optionsChanged", options: this.session.options });
      default:
        return this.#report({ type: "update", images: this.#takeImagesOut(update), update });
    }
  }

  async #ask(method: string, params: unknown, requestId: unknown): Promise<object | undefined> {
    const asking = askingOf(method, params);
    if (!asking) return undefined;
    const { question, replyTo } = asking;
    const { promise, resolve } = Promise.withResolvers<Answer>();
    this.#asked.set(question.id, { requestId, resolve });
    this.app.dispatch({ type: "asked", chatId: this.chatId, askedBy: this.id, question });
    const { review } = this.app.state.chats[this.chatId]?.record ?? {};
    const { folder } = this.setup;
    return replyTo(await (review && folder ? watchDuringQuestion(this.app, this.chatId, folder, promise) : promise));
  }

  #withdraw(requestId: unknown): void {
    const [questionId] = [...this.#asked].find(([, asked]) => asked.requestId === requestId) ?? [];
    if (questionId) this.app.dispatch({ type: "withdrawn", chatId: this.chatId, questionId });
  }
}
