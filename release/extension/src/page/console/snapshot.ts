// Checks the log that the page has handed over, since it could have written it itself.
import {
  LEVELS,
  type LogRecord,
  type LogSnapshot,
  OTHER_COUNT_LIMIT,
  PROBLEM_COUNT_LIMIT,
  RECORD_TEXT_LIMIT,
} from "../log.ts";
import { countOf, fieldsOf, listOf, textOf } from "../source/untrusted.ts";

const METHOD_LIMIT = 20;

function checkedRecord(value: unknown): LogRecord {
  const record = fieldsOf(value);
  return {
    sequence: countOf(record.sequence) ?? 0,
    count: countOf(record.count) ?? 1,
    kind: record.kind === "console" || record.kind === "request" ? record.kind : "browser",
    level: LEVELS.find((level) => level === record.level) ?? "error",
    text: textOf(record.text, RECORD_TEXT_LIMIT) ?? "",
    stack: textOf(record.stack, RECORD_TEXT_LIMIT),
    frame: textOf(record.frame, RECORD_TEXT_LIMIT),
    method: textOf(record.method, METHOD_LIMIT),
    url: textOf(record.url, RECORD_TEXT_LIMIT),
    status: countOf(record.status),
    durationMs: countOf(record.durationMs),
    body: textOf(record.body, RECORD_TEXT_LIMIT),
  };
}

export function checkedSnapshot(value: unknown): LogSnapshot {
  const snapshot = fieldsOf(value);
  if (!Array.isArray(snapshot.records))
    throw new Error("The page's log cannot be read. Reload the page, and try again.");
  const records = listOf(snapshot.records, PROBLEM_COUNT_LIMIT + OTHER_COUNT_LIMIT).map(checkedRecord);
  return {
    records: records.toSorted((a, b) => a.sequence - b.sequence),
    lastSequence: countOf(snapshot.lastSequence) ?? 0,
    lastDroppedProblem: countOf(snapshot.lastDroppedProblem) ?? 0,
    lastDroppedOther: countOf(snapshot.lastDroppedOther) ?? 0,
    requestsInFlight: countOf(snapshot.requestsInFlight) ?? 0,
    isWhole: snapshot.isWhole === true,
  };
}
