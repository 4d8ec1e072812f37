// Named texts in the origin-private file system, which unlinks a text when it is replaced or removed.
// IndexedDB and localStorage would keep it in their logs, and a Blob that has been read stays until it is collected.

/** Each text has a folder to itself, since a write that is cut off leaves a swap file beside this one. */
const FILE = "text";

/** A text of undefined removes the folder. */
type Change = { text: string | undefined; done: Promise<void> };

/** By name, the one change that waits for its turn. A later change takes its place. */
const waiting = new Map<string, Change>();

/** Sees every change that was asked for before it. */
export async function readText(name: string): Promise<string | undefined> {
  return navigator.locks.request(name, async () => {
    const root = await navigator.storage.getDirectory();
    try {
      const folder = await root.getDirectoryHandle(name);
      const handle = await folder.getFileHandle(FILE);
      const file = await handle.getFile();
      return await file.text();
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  });
}

/** If the browser ends meanwhile, the earlier text stays whole. */
export const writeText = (name: string, text: string): Promise<void> => change(name, text);

export const removeText = (name: string): Promise<void> => change(name, undefined);

export async function listNames(): Promise<string[]> {
  const root = await navigator.storage.getDirectory();
  return Array.fromAsync(root.keys());
}

function change(name: string, text: string | undefined): Promise<void> {
  const earlier = waiting.get(name);
  if (earlier) {
    earlier.text = text;
    return earlier.done;
  }
  const done = navigator.locks.request(name, async () => {
    const latest = waiting.get(name)?.text;
    waiting.delete(name);
    await (latest === undefined ? removeFolder(name) : replaceFile(name, latest));
  });
  waiting.set(name, { text, done });
  return done;
}

async function replaceFile(name: string, text: string): Promise<void> {
  const root = await navigator.storage.getDirectory();
  const folder = await root.getDirectoryHandle(name, { create: true });
  for (const entry of await Array.fromAsync(folder.keys())) {
    if (entry !== FILE) await folder.removeEntry(entry);
  }
  const handle = await folder.getFileHandle(FILE, { create: true });
  const stream = await handle.createWritable();
  // A failed write aborts the stream, and only closing it replaces the file.
  await stream.write(text);
  await stream.close();
}

async function removeFolder(name: string): Promise<void> {
  const root = await navigator.storage.getDirectory();
  try {
    await root.removeEntry(name, { recursive: true });
  } catch (error) {
    if (!isNotFound(error)) throw error;
  }
}

const isNotFound = (error: unknown): boolean => error instanceof DOMException && error.name === "NotFoundError";
