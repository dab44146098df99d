// An argument is a constant, or a field of the event or the webhook body that triggered the run.
import { BadInput, within } from "../../core/bad-input.ts";
import { fieldText, parseField, readField } from "../../core/fields.ts";
import type { TriggerInput } from "../../core/ports/jobs.ts";
import type { TriggerSettings } from "../../core/settings.ts";
import { isTable } from "../document.ts";

/**
 * Reads one argument as the config wrote it. `read` is told whether the value is data from a run or from code,
 * where a bare number is an amount in base units. `sample` stands in for a field whose value is not known yet.
 */
export type Filler = <Value>(
  written: unknown,
  read: (value: unknown, isData: boolean) => Value,
  sample: () => Value,
) => Value;

/** What a job's fields can be checked against when the config is read. */
export interface FieldSource {
  /** A job without `on` has no fields, so its text in braces is only text. */
  kind?: TriggerSettings["kind"];
  sampleEvent?: Record<string, unknown>;
}

export const asConstant: Filler = (written, read) => read(written, false);
export const asData: Filler = (written, read) => read(written, true);

export function fillerOf(trigger: TriggerInput): Filler {
  return (written, read) => {
    const field = parseField(written);
    if (!field) return read(written, false);
    const value = readField(field, trigger);
    return within(fieldText(field), () => read(value, true));
  };
}

/** Checks what can be checked before any run: that each field can exist, and that an event's has a fitting type. */
export function sampleFiller({ kind, sampleEvent }: FieldSource): Filler {
  return (written, read, sample) => {
    const field = parseField(written);
    if (kind === undefined) {
      try {
        return read(written, false);
      } catch (error) {
        throw field ? new BadInput(`only a job with \`on\` can read ${fieldText(field)}`) : error;
      }
    }
    if (!field) {
      if (mentionsField(written))
        throw new BadInput('a field fills a whole argument, as in "{body.amount}". It cannot be part of one');
      return read(written, false);
    }
    if (field.source === "body") {
      if (kind === "webhook" || kind === "manual") return sample();
      throw new BadInput(`${fieldText(field)} needs on = { webhook = "…" }`);
    }
    if (!sampleEvent) throw new BadInput(`${fieldText(field)} needs on = { event = "…" }`);
    if (!Object.hasOwn(sampleEvent, field.path[0] ?? "")) {
      const known = Object.keys(sampleEvent).join(", ") || "none";
      throw new BadInput(`the event has no field ${field.path[0]}. Its fields are: ${known}`);
    }
    const value = readField(field, { kind: "event", event: sampleEvent });
    return within(`the type of ${fieldText(field)} does not fit`, () => read(value, true));
  };
}

export function mentionsField(written: unknown): boolean {
  if (typeof written === "string") return /\{(event|body)[.}]/.test(written);
  if (Array.isArray(written)) return written.some(mentionsField);
  return isTable(written) && Object.values(written).some(mentionsField);
}
