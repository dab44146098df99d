export { parseInstant } from "../../keeper/core/time-zone.ts";

/** ISO 8601, in whole seconds. */
export function formatInstant(timeMs: number): string {
  return new Date(timeMs).toISOString().replace(/\.\d+Z$/, "Z");
}
