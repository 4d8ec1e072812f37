// @ts-check
// Deletes a session from OpenCode's database. OpenCode's binary runs this as Bun, for its SQLite.
// @ts-expect-error Only Bun has this module.
import { Database } from "bun:sqlite";

const WAIT_FOR_OTHERS_MS = 20_000;
const [file, session] = process.argv.slice(2);

const database = new Database(file, { readwrite: true });
database.run(`PRAGMA busy_timeout = ${WAIT_FOR_OTHERS_MS}`);
// Its messages and their parts go with a session, and its events with their sequence.
database.run("PRAGMA foreign_keys = ON");
if (database.query("SELECT 1 FROM sqlite_master WHERE name = 'session'").get()) {
  database.run("DELETE FROM session WHERE id = ?", [session]);
  database.run("DELETE FROM event_sequence WHERE aggregate_id = ?", [session]);
}
// The text of deleted rows stays in free pages and in the write-ahead log until both are rewritten.
database.run("VACUUM");
if (database.query("PRAGMA wal_checkpoint(TRUNCATE)").get().busy)
  throw new Error("another chat keeps the database busy");
