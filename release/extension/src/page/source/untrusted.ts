// Reads values that come from the page's own world, where any script may have forged them.
import { shortened } from "../log.ts";

export const fieldsOf = (value: unknown): Record<string, unknown> =>
  typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};

export const textOf = (value: unknown, limit: number): string | undefined =>
  typeof value === "string" ? shortened(value, limit) : undefined;

export const countOf = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? value : undefined;

export const listOf = (value: unknown, limit: number): unknown[] => (Array.isArray(value) ? value.slice(0, limit) : []);
