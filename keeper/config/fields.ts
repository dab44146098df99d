import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { parseAmount } from "../core/amount.ts";
import { BadInput } from "../core/bad-input.ts";
import { parseDuration } from "../core/duration.ts";
import type { Coin } from "../core/settings.ts";
import { readBoolean, readInteger } from "./values.ts";

/** When these keys are appended to a file, TOML puts them in its last table. */
const TOP_LEVEL_KEYS = ["plan", "private_reads"];

/** Runs a reader inside a zod transform, so that what it refuses is reported with the other problems. */
export function attempt<Value>(context: z.RefinementCtx, path: PropertyKey[], read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof BadInput)) throw error;
    return refuse(context, path, error.message);
  }
}

export function refuse(context: z.RefinementCtx, path: PropertyKey[], message: string): never {
  context.issues.push({ code: "custom", path, message, input: undefined });
  return z.NEVER;
}

/** A value that `read` checks. `type` is only what editors are told. */
export function field<Value>(type: string | string[], read: (value: unknown) => Value) {
  return z
    .unknown()
    .meta({ type })
    .nonoptional()
    .transform((value, context) => attempt(context, [], () => read(value)));
}

/** A number is read as its digits, so that `every = 30` hears that it lacks a unit. */
export function textField<Value>(read: (text: string) => Value) {
  return field("string", (value) => {
    if (typeof value === "object") throw new BadInput("write one value, in quotes");
    return read(String(value).trim());
  });
}

export function bigInteger(min: bigint, max: bigint) {
  return field(["integer", "string"], (value) => readInteger(value, min, max));
}

export function integer(min: number, max: number) {
  return field(["integer", "string"], (value) => Number(readInteger(value, BigInt(min), BigInt(max))));
}

export const boolean = field(["boolean", "string"], readBoolean);

export const duration = textField((text) => {
  const ms = parseDuration(text);
  if (ms === 0) throw new BadInput('write a duration above zero, such as "30s"');
  return ms;
});

export function amount(coin: Coin) {
  return textField((text) => parseAmount(text, coin));
}

/** The error never quotes the value, because a URL often holds a token. */
export const url = textField((text) => {
  if (/^https?:\/\/\S+$/i.test(text) && URL.canParse(text)) return text;
  throw new BadInput("write a whole URL that starts with https:// or http://, with no spaces");
});

export function oneOf<const Word extends string>(words: readonly Word[]) {
  return textField((text) => readWord(text, words)).meta({ enum: [...words] });
}

function readWord<Word extends string>(text: string, words: readonly Word[]): Word {
  const word = words.find((each) => each === text.toLowerCase());
  if (word) return word;
  const meant = likeliest(text, words);
  throw new BadInput(meant ? `unknown value. Did you mean ${meant}?` : `use one of: ${words.join(", ")}`);
}

/** A list, or its only item without the brackets. */
export function listOf<Item extends z.ZodType>(item: Item) {
  return z.preprocess(
    (value) => (value === undefined || Array.isArray(value) ? value : [value]),
    z.array(item).meta({ type: ["array", "string"] }),
  );
}

/** Refuses unknown keys, with a line for each that says what was probably meant. */
export function table<Shape extends z.ZodRawShape>(shape: Shape) {
  const explain = (key: string) => unknownKey(key, Object.keys(shape));
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? issue.keys.map(explain).join("\n") : undefined),
  });
}

/** Finds the known word that was probably meant: one a typo away, or one that was extended, as in `rpc_url`. */
export function likeliest(written: string, known: readonly string[]): string | undefined {
  const text = written.slice(0, 40).toLowerCase();
  const nearest = closest(text, known);
  if (distance(text, nearest) <= Math.ceil(nearest.length / 3)) return nearest;
  return known.find((each) => text.startsWith(`${each}_`) || text.endsWith(`_${each}`));
}

function unknownKey(key: string, known: string[]): string {
  if (TOP_LEVEL_KEYS.includes(key))
    return "unknown key here. Move it to the top of the file, above every [table]";
  const meant = likeliest(key, known);
  return `unknown key. ${meant ? `Did you mean ${meant}?` : `The keys here are: ${known.join(", ")}`}`;
}
