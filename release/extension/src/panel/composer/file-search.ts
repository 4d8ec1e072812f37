// The folder's files that match what is typed. The host keeps its listing with the port, which lasts as long as the mention.
import { useEffect, useState } from "preact/hooks";
import { Companion } from "../../../client/port.js";
import type { FindFilesParams } from "../../../client/protocol.js";
import { messageOf, type Setup } from "../../model.ts";

export type Found = { query: string; paths: string[]; isPartial: boolean; problem?: string };

/** One request is under way at a time. Of what is typed meanwhile, only the last is asked for. */
class FileSearch {
  readonly #companion = new Companion();
  #next: string | undefined;
  #isAsking = false;
  #isClosed = false;

  constructor(
    private readonly scope: Omit<FindFilesParams, "query">,
    private readonly onFound: (found: Found) => void,
  ) {}

  async find(typed: string): Promise<void> {
    this.#next = typed;
    if (this.#isAsking) return;
    this.#isAsking = true;
    while (this.#next !== undefined && !this.#isClosed) {
      const query: string = this.#next;
      this.#next = undefined;
      const found = await this.#companion.request("host/find-files", { ...this.scope, query }).then(
        ({ paths, isPartial }): Found => ({ query, paths, isPartial }),
        (error): Found => ({ query, paths: [], isPartial: false, problem: messageOf(error) }),
      );
      if (!this.#isClosed) this.onFound(found);
    }
    this.#isAsking = false;
  }

  close(): void {
    this.#isClosed = true;
    this.#companion.close();
  }
}

/** Undefined until the first answer. It may be for an earlier `query`. */
export function useFileSearch(setup: Setup | undefined, query: string | undefined): Found | undefined {
  const [search, setSearch] = useState<FileSearch>();
  const [found, setFound] = useState<Found>();
  const { folder, mode, agentId } = setup ?? {};
  const isWanted = query !== undefined;
  useEffect(() => {
    if (!isWanted || !folder || !agentId) return undefined;
    const opened = new FileSearch({ folder, readableBy: mode === "code" ? undefined : agentId }, setFound);
    setSearch(opened);
    return () => {
      opened.close();
      setFound(undefined);
    };
  }, [isWanted, folder, mode, agentId]);
  useEffect(() => {
    if (isWanted) void search?.find(query);
  }, [search, query]);
  return isWanted ? found : undefined;
}
