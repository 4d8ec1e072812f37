// The page's errors, with its secrets taken out.
import { type Captured, captured } from "./captured.ts";
import { PageSecrets } from "./secrets/page.ts";

/** The browser remembers these from before we were there. */
function failedRequests(known: string[]): string[] {
  const requests = performance.getEntriesByType("resource") as PerformanceResourceTiming[];
  const unknown = requests.filter(
    ({ responseStatus, name }) => responseStatus >= 400 && !known.some((line) => line.includes(`${name} (`)),
  );
  return unknown.map(({ name, responseStatus }) => `Request failed: ${name} (${responseStatus})`);
}

export const errorReaders = {
  errors(noted: string[]): Captured | undefined {
    const lines = [...new Set([...noted, ...failedRequests(noted)])];
    if (lines.length === 0) return undefined;
    const secrets = new PageSecrets();
    const text = lines.join("\n\n");
    secrets.finder.learnFrom(text);
    return captured(secrets, `${lines.length} ${lines.length === 1 ? "error" : "errors"}`, secrets.finder.clean(text));
  },
};
