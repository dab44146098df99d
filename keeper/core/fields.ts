// A job's argument can be a field of the event or the webhook body that triggered its run.
import { BadInput } from "./bad-input.ts";
import type { TriggerInput } from "./ports/jobs.ts";

/** Such as `{event.id}` or `{body.order.amount}`. */
export interface Field {
  source: "event" | "body";
  path: string[];
}

/** Returns undefined for any value that is not exactly one field in braces. */
export function parseField(value: unknown): Field | undefined {
  const [, source, path] =
    (typeof value === "string" && /^\{(event|body)((?:\.[^.{}\s]+)+)\}$/.exec(value)) || [];
  return path ? { source: source as Field["source"], path: path.slice(1).split(".") } : undefined;
}

export function fieldText({ source, path }: Field): string {
  return `{${source}.${path.join(".")}}`;
}

/** Throws `BadInput`, naming the field, if the run's input lacks it. */
export function readField(field: Field, trigger: TriggerInput): unknown {
  let value = field.source === "event" ? trigger.event : parseBody(trigger.body ?? "{}");
  for (const name of field.path) {
    const isPresent = typeof value === "object" && value !== null && Object.hasOwn(value, name);
    value = isPresent ? (value as Record<string, unknown>)[name] : undefined;
  }
  if (value === undefined || value === null) throw new BadInput(`${fieldText(field)} is missing`);
  return value;
}

/** An integer too large for a number becomes a bigint, from the digits that were posted. */
export function parseBody(text: string): unknown {
  const exact = (_key: string, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "")
      ? BigInt(context?.source ?? 0)
      : value;
  try {
    return JSON.parse(text, exact);
  } catch {
    throw new BadInput("the body is not JSON");
  }
}
