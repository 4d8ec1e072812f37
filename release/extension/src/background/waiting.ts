// A wait for an agent that may never answer.

export function withinLimit<T>(work: Promise<T>, limitMs: number, advice = ""): Promise<T> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const message = `The agent did not answer within ${limitMs / 1000} s. ${advice}`.trim();
  const timer = setTimeout(() => reject(new Error(message)), limitMs);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
