// The extension's end of a port, and JSON-RPC over it. Independent of the product's code.
import assert from "node:assert/strict";
import { dexly, host } from "./paths.mjs";

/** Messages that wait until a test takes them. */
export class Mailbox {
  unread = [];
  #waiting = new Set();

  put(message) {
    for (const waiter of this.#waiting) {
      if (waiter.matches(message)) return waiter.resolve(message);
    }
    this.unread.push(message);
  }

  next(matches = () => true, limitMs = 60_000) {
    const index = this.unread.findIndex(matches);
    if (index >= 0) return Promise.resolve(this.unread.splice(index, 1)[0]);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        reject(
          new Error(
            `no message matched ${matches}; the last were ${JSON.stringify(this.unread.slice(-4)).slice(0, 3000)}`,
          ),
        );
      }, limitMs).unref();
      const waiter = {
        matches,
        resolve: (message) => (this.#waiting.delete(waiter), clearTimeout(timer), resolve(message)),
      };
      this.#waiting.add(waiter);
    });
  }
}

export class Rpc extends Mailbox {
  #nextId = 1;

  constructor(send) {
    super();
    this.send = (message) => send({ jsonrpc: "2.0", ...message });
  }

  /** The whole response. */
  ask(method, params) {
    const id = this.#nextId++;
    this.send({ id, method, params });
    return this.next((message) => message.id === id && !message.method);
  }

  async call(method, params) {
    const { result, error } = await this.ask(method, params);
    assert.equal(error, undefined, method);
    return result;
  }

  nextOf(method) {
    return this.next((message) => message.method === method);
  }

  /** Takes the params of the unread messages with this method. */
  takeAll(method) {
    const taken = this.unread.filter((message) => message.method === method);
    this.unread = this.unread.filter((message) => message.method !== method);
    return taken.map(({ params }) => params);
  }
}

export class Link extends Mailbox {
  fragments = 0;
  #pieces = [];
  #nextId = 1;
  #rpc;

  constructor(send) {
    super();
    this.send = send;
  }

  receive(message) {
    if (message.kind.endsWith("-chunk")) {
      const { kind, messageId, index, total, data, ...address } = message;
      assert.equal(index, this.#pieces.length, messageId);
      this.fragments++;
      if (this.#pieces.push(data) < total) return;
      message = { kind: kind.replace("-chunk", ""), ...address, payload: JSON.parse(this.#pieces.splice(0).join("")) };
    }
    if (this.#rpc && message.payload) this.#rpc.put(message.payload);
    else this.put(message);
  }

  /** The whole reply. */
  ask(kind, params, limitMs) {
    const requestId = `r${this.#nextId++}`;
    this.send({ kind, requestId, params });
    return this.next((message) => message.requestId === requestId, limitMs);
  }

  async request(kind, params, limitMs) {
    const reply = await this.ask(kind, params, limitMs);
    assert.equal(reply.kind, "host/result", JSON.stringify(reply));
    return reply.result;
  }

  async describe(agentId) {
    return (await this.request("host/health")).agents.find(({ id }) => id === agentId);
  }

  /** Connects, and from then on passes payloads to the returned JSON-RPC client. */
  async connect(agentId = "codex", profile = "code") {
    this.#rpc = new Rpc((payload) => this.send(envelope(agentId, payload)));
    this.connected = await this.request("host/connect", { agentId, profile });
    return this.#rpc;
  }
}

export const envelope = (agentId, payload) =>
  agentId === "codex" ? { kind: "codex/jsonrpc", payload } : { kind: "agent/jsonrpc", agentId, payload };

export function frame(message) {
  const body = Buffer.from(typeof message === "string" || Buffer.isBuffer(message) ? message : JSON.stringify(message));
  const header = Buffer.alloc(4);
  header.writeUInt32LE(body.length);
  return Buffer.concat([header, body]);
}

/** Calls `onBody` with each frame's bytes. */
export function readFrames(stream, onBody) {
  let pending = Buffer.alloc(0);
  stream.on("data", (bytes) => {
    pending = pending.length ? Buffer.concat([pending, bytes]) : bytes;
    while (pending.length >= 4 && pending.length >= 4 + pending.readUInt32LE()) {
      const end = 4 + pending.readUInt32LE();
      onBody(pending.subarray(4, end));
      pending = pending.subarray(end);
    }
  });
}

/** The host on pipes of the test's own. Every frame is held to what Chrome would deliver. */
export function startHost(scratch, env, program = dexly) {
  const child = scratch.spawn(program, [`chrome-extension://${host.extensionIds[0]}/`], {
    env,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const link = new Link((message) => child.stdin.write(frame(message)));
  const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  readFrames(child.stdout, (body) => {
    assert.ok(body.length <= host.frameLimit);
    link.receive(JSON.parse(utf8.decode(body)));
  });
  link.child = child;
  link.close = async () => {
    child.stdin.end();
    assert.deepEqual(await child.exited, [0, null]);
  };
  return link;
}
