// @ts-check
// Finds out what became of the messages that were on their way when `dexly` or the harness was killed.
import { isNotFound } from "./connection.mjs";

/** @import { Connection } from "./connection.mjs" */
/** @import { Attempt, Ledger } from "./ledger.mjs" */

/**
 * @param {Connection} connection
 * @param {string} sessionId
 * @param {string} cwd
 */
async function deliveriesTo(connection, sessionId, cwd) {
  const list = async () => (await connection.callExtension("_dexly/deliveries", { sessionId })).deliveries;
  // A branch's parent may have it open, and a resume would stop its work.
  if (connection.listeners.has(sessionId)) return list();
  try {
    await connection.call("session/resume", { sessionId, cwd, mcpServers: [] });
  } catch (error) {
    if (isNotFound(error)) return [];
    throw error;
  }
  return list().finally(() => connection.call("session/close", { sessionId }));
}

/**
 * @param {Attempt[]} attempts
 * @param {{ connection: Connection, ledger: Ledger, cwd: string }} place
 */
export async function settle(attempts, { connection, ledger, cwd }) {
  for (const [threadId, sent] of Map.groupBy(attempts, ({ reference }) => reference.threadId)) {
    const deliveries = await deliveriesTo(connection, threadId, cwd);
    for (const attempt of sent) {
      const delivery = deliveries.find(({ messageId }) => messageId === attempt.id);
      if (delivery?.delivered) ledger.confirm(attempt, delivery.turnId);
      else ledger.giveBack(attempt);
    }
  }
}
