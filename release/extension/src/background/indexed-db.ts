// Moves what release 2.1.0 stored in IndexedDB into private files.
import { createStore, del, get, keys, promisifyRequest } from "idb-keyval";
import { writeText } from "../private-files.ts";

const DATABASE = "keyval-store";
const STORE = "keyval";

/** A value leaves the database only once its file is written, so a move that is cut off goes on at the next start. */
export async function moveOutOfIndexedDb(): Promise<void> {
  const databases = await indexedDB.databases();
  if (!databases.some(({ name }) => name === DATABASE)) return;
  const store = createStore(DATABASE, STORE);
  for (const key of await keys(store)) {
    // A chat's key is ["chat", id].
    const name = Array.isArray(key) ? key.join("-") : String(key);
    await writeText(name, JSON.stringify(await get(key, store)));
    await del(key, store);
  }
  await store("readonly", ({ transaction }) => transaction.db.close());
  await promisifyRequest(indexedDB.deleteDatabase(DATABASE));
}
