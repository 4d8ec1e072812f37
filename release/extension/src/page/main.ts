// Put into a tab when the user attaches from it. It listens for no message, and only returns what it is asked for.
import { elementReaders } from "./element.ts";
import { errorReaders } from "./errors.ts";
import { pdfReaders } from "./pdf/read.ts";
import { placeReaders } from "./place.ts";
import { textReaders } from "./text.ts";
import { toolReaders } from "./tools/readers.ts";

const readers = { ...placeReaders, ...pdfReaders, ...textReaders, ...elementReaders, ...errorReaders, ...toolReaders };
export type Readers = typeof readers;

// The first copy stays, since it may be picking.
if (!("dexlyReaders" in globalThis) || Reflect.get(globalThis, "dexlyReaders") instanceof Node)
  Reflect.set(globalThis, "dexlyReaders", readers);
