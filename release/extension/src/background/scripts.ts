// Calls the readers that page.js has put into a tab.
import type { Attachment, ImageData } from "../model.ts";
import type { Readers } from "../page/main.ts";

export const CHANGED = "The page changed while it was read. Try again.";

/** The user can give it, with a gesture. */
export class NoAccess extends Error {
  constructor() {
    super("Dexly cannot read this tab until you click its icon in the toolbar, or press its shortcut.");
  }
}

export type Reading = {
  attachment?: Omit<Attachment, "id" | "kind" | "image"> & { image?: ImageData };
  isPartial?: boolean;
};

export type Target = chrome.scripting.InjectionTarget;
type Result<Name extends keyof Readers> = Awaited<ReturnType<Readers[Name]>>;

export async function run<Name extends keyof Readers>(
  target: Target,
  name: Name,
  ...input: Parameters<Readers[Name]>
): Promise<Result<Name>> {
  // A browser does not pass on what a script throws.
  const func = async (reader: string, args: unknown[]): Promise<{ value?: unknown; error?: string }> => {
    try {
      return { value: await Reflect.get(globalThis, "dexlyReaders")[reader](...args) };
    } catch (error) {
      return { error: (error as Error).message };
    }
  };
  const [{ result }] = await chrome.scripting.executeScript({
    target,
    func,
    args: [name, input],
    injectImmediately: true,
  });
  if (!result || result.error) throw new Error(result?.error ?? CHANGED);
  return (result.value ?? undefined) as Result<Name>;
}
