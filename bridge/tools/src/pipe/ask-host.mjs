// @ts-check
// Runs inside an agent, and forwards its tool calls to the host. The messages are those of schema/tools.schema.json.
import { randomUUID } from "node:crypto";
import { openSync, read, writeFile } from "node:fs";
import { promisify } from "node:util";

/**
 * @typedef {{ type: "object", properties: Record<string, object>, required?: string[] }} InputSchema
 * @typedef {{ name: string, description: string, inputSchema: InputSchema }} ToolDescription
 * @typedef {{ requests: string, answers: string, tools: ToolDescription[] }} PipeOffer
 * @typedef {{ session: string, tool: string, input: unknown }} ToolCall
 * @typedef {({ type: "call", id: string } & ToolCall) | { type: "cancel", id: string }} PipeRequest
 * @typedef {{ text: string, image?: { mimeType: string, data: string } }} Answer
 * @typedef {Answer & { id: string, isError: boolean }} PipeAnswer
 */

const NEWLINE = 10;
const READ_SIZE = 65536;

/** @type {PipeOffer} */
const offer = JSON.parse(process.env.DEXLY_TOOLS ?? "");

/** What the model is told of each of the host's tools. */
export const hostTools = offer.tools;

/** @type {{ requests: number, answers: number } | undefined} */
let pipes;
/** Writes take turns, so that two long lines do not mix. @type {Promise<unknown>} */
let lastWrite = Promise.resolve();
/** By the call's id. @type {Map<string, { resolve(answer: Answer): void, reject(error: unknown): void }>} */
const unanswered = new Map();
let isReading = false;
/** The start of an answer whose newline has not come yet. */
let partialLine = Buffer.alloc(0);

function openPipes() {
  pipes ??= { requests: openSync(offer.requests, "r+"), answers: openSync(offer.answers, "r") };
  return pipes;
}

/** @param {PipeRequest} request */
function send(request) {
  const written = lastWrite.then(() => promisify(writeFile)(openPipes().requests, `${JSON.stringify(request)}\n`));
  lastWrite = written.catch(() => {});
  return written;
}

/** @returns {Promise<Buffer>} */
function readSome() {
  const buffer = Buffer.alloc(READ_SIZE);
  return new Promise((resolve, reject) => {
    read(openPipes().answers, buffer, 0, buffer.length, null, (error, length) => {
      if (error) reject(error);
      else if (length === 0) reject(new Error("the host has ended"));
      else resolve(buffer.subarray(0, length));
    });
  });
}

/** @param {PipeAnswer} answer */
function deliver({ id, text, image, isError }) {
  const caller = unanswered.get(id);
  unanswered.delete(id);
  if (isError) caller?.reject(new Error(text));
  else caller?.resolve({ text, image });
}

/** It reads only while an answer is due, since a read that waits would keep the agent from ending. */
async function readAnswers() {
  if (isReading) return;
  isReading = true;
  try {
    while (unanswered.size > 0) {
      const bytes = Buffer.concat([partialLine, await readSome()]);
      const end = bytes.lastIndexOf(NEWLINE) + 1;
      partialLine = bytes.subarray(end);
      const lines = bytes.subarray(0, end).toString().split("\n").slice(0, -1);
      for (const line of lines) deliver(JSON.parse(line));
    }
  } catch (error) {
    for (const caller of unanswered.values()) caller.reject(error);
    unanswered.clear();
  } finally {
    isReading = false;
  }
}

/**
 * Returns what the model gets, or throws the reason that there is nothing.
 * @param {ToolCall} call
 * @param {AbortSignal} [signal] Cancels the call.
 * @returns {Promise<Answer>}
 */
export async function callHost(call, signal) {
  signal?.throwIfAborted();
  const id = randomUUID();
  /** @type {Promise<Answer>} */
  const answer = new Promise((resolve, reject) => {
    unanswered.set(id, { resolve, reject });
  });
  /** @param {unknown} error */
  const fail = (error) => deliver({ id, text: `the host cannot be reached: ${error}`, isError: true });
  const cancel = () => send({ type: "cancel", id }).catch(fail);
  signal?.addEventListener("abort", cancel);
  send({ type: "call", id, ...call }).then(readAnswers, fail);
  try {
    return await answer;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}

/**
 * The same for a tool that answers with text alone.
 * @type {(call: ToolCall, signal?: AbortSignal) => Promise<string>}
 */
export const askHost = async (call, signal) => (await callHost(call, signal)).text;
