// The page's log as text: traced to its sources, and with its secrets taken out.
import { isLocal } from "../sites.ts";
import { type Captured, captured, TEXT_LIMIT } from "./captured.ts";
import { isProblem, type LogFilter, type LogRecord, type LogSnapshot, shortened } from "./log.ts";
import { PageSecrets } from "./secrets/page.ts";
import { SourceMaps } from "./source/maps.ts";
import { callerIn, withTracedStacks } from "./source/stacks.ts";

const SHOWN_BODY_LIMIT = 1500;
const DROPPED = "Earlier records are left out.";

export type LogText = Captured & { recordCount: number };

/** The browser reports a failed image both with its status and without, and names no method for an early request. */
function isToldBetter(record: LogRecord, records: LogRecord[]): boolean {
  if (record.kind !== "request" || record.method) return false;
  const others = records.filter((other) => other !== record && other.url === record.url);
  return others.some(({ status, method }) => status && (!record.status || (method && status === record.status)));
}

function isWanted(record: LogRecord, { onlyProblems, only }: LogFilter): boolean {
  if (onlyProblems && !isProblem(record)) return false;
  return only === undefined || (only === "requests") === (record.kind === "request");
}

function requestLine(record: LogRecord): string {
  const { method, url, status, text, durationMs } = record;
  const outcome = status === 0 ? "status hidden" : (status ?? text);
  const words = [isProblem(record) ? "Request failed:" : "Request:", method, url, `(${outcome})`];
  if (durationMs !== undefined) words.push(`in ${durationMs} ms`);
  return words.filter(Boolean).join(" ");
}

async function messageOf(record: LogRecord, maps: SourceMaps): Promise<string> {
  const { kind, level, text, stack, frame, count } = record;
  const lines = [kind === "request" ? requestLine(record) : await withTracedStacks(text, maps)];
  if (kind === "console") lines[0] = `console.${level}: ${lines[0]}`;
  const caller = stack && (await callerIn(stack, maps));
  if (caller) lines.push(`  ${{ console: "logged at", request: "sent from", browser: "at" }[kind]} ${caller}`);
  if (frame) lines.push(`  in the frame ${frame}`);
  if (count > 1) lines.push(`  ${count} times`);
  return lines.join("\n");
}

function responseOf({ body, url = "" }: LogRecord, secrets: PageSecrets): string {
  if (!body?.trim() || !URL.canParse(url) || !isLocal(url)) return "";
  if (body.includes("\0")) return "\n  Response: not text";
  return `\n  Response: ${shortened(secrets.finder.clean(body.trim()), SHOWN_BODY_LIMIT)}`;
}

/** The last ones, as many as fit. */
function newest(texts: string[]): string[] {
  let length = DROPPED.length;
  const lastTooMany = texts.findLastIndex((text) => (length += text.length + "\n\n".length) > TEXT_LIMIT);
  return texts.slice(lastTooMany + 1);
}

function labelOf(count: number, { onlyProblems }: LogFilter): string {
  return `${count} ${onlyProblems ? "error" : "record"}${count === 1 ? "" : "s"}`;
}

export const errorReaders = {
  async log(snapshot: LogSnapshot, filter: LogFilter): Promise<LogText> {
    const wanted = snapshot.records.filter((record) => isWanted(record, filter));
    const records = wanted.filter((record) => !isToldBetter(record, wanted));
    const maps = new SourceMaps();
    const messages = await Promise.all(records.map((record) => messageOf(record, maps)));

    const secrets = new PageSecrets();
    // Also from what the filter leaves out, since one record may label what another only repeats.
    for (const { text, url, body } of snapshot.records) secrets.finder.learnFrom([text, url, body].join("\n"));
    const texts = records.map((record, index) => secrets.finder.clean(messages[index]) + responseOf(record, secrets));
    // After the scrubbing, or a search would tell a secret letter by letter.
    const found = texts.filter((text) => text.toLowerCase().includes(filter.contains?.toLowerCase() ?? ""));

    const shown = newest(found);
    const lastDropped = Math.max(snapshot.lastDroppedProblem, filter.onlyProblems ? 0 : snapshot.lastDroppedOther);
    const isCut = shown.length < found.length || lastDropped > (filter.after ?? 0);
    const text = (isCut ? [DROPPED, ...shown] : shown).join("\n\n");
    return { ...captured(secrets, labelOf(shown.length, filter), text, isCut), recordCount: shown.length };
  },
};
