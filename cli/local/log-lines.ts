const { rawJSON } = JSON as JSON & { rawJSON(digits: string): unknown };

/** One log line. `event` names it, and the other fields depend on that. An integer past 2^53 is a bigint. */
export type LogEvent = { event: string } & Record<string, unknown>;

/** workerd's own complaints come by the same pipe as the keeper's lines. */
export function parseLogLine(line: string): LogEvent {
  try {
    const parsed = JSON.parse(line, keepingDigits);
    if (typeof parsed?.event === "string") return parsed;
  } catch {
    // A line that is not JSON did not come from the keeper.
  }
  return { event: "runtime", message: line };
}

export function asJson(value: unknown): string {
  return JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? rawJSON(String(item)) : item));
}

function keepingDigits(_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
    ? BigInt(source)
    : value;
}
