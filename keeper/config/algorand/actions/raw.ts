// `raw_args`: a call to an app that is not ARC-4, or a bare call.
import { Buffer } from "node:buffer";
import { decodeAddress, encodeUint64 } from "algosdk";
import { z } from "zod";
import { NO_REFERENCES } from "../../../chains/algorand/types.ts";
import { BadInput, within } from "../../../core/bad-input.ts";
import { MAX_UINT64 } from "../../../core/bigints.ts";
import { attempt } from "../../fields.ts";
import { readInteger } from "../../values.ts";
import { readBytes } from "../abi-value.ts";
import { checkArgumentBytes, MAX_APP_ARGS } from "../call.ts";
import { type FieldSource, mentionsField } from "../filler.ts";
import { readAlgorandAddress } from "../values.ts";
import type { Step } from "./step.ts";

export const rawArgs = z
  .array(z.unknown())
  .max(MAX_APP_ARGS, `a call takes at most ${MAX_APP_ARGS} arguments`)
  .describe(
    'The arguments of an app that is not ARC-4, such as ["sync", 7]. An empty list makes a bare call.',
  );

export function rawStep(
  { to, written }: { to: bigint; written: unknown[] },
  source: FieldSource,
  context: z.RefinementCtx,
  path: PropertyKey[],
): Step {
  const appArgs = attempt(context, [...path, "raw_args"], () => {
    if (source.kind && mentionsField(written))
      throw new BadInput(
        "a raw argument has no type and can choose what the app does, so no field may fill it. Use call",
      );
    return checkArgumentBytes(
      written.map((arg, index) => within(`item ${index + 1}`, () => readRawArg(arg))),
    );
  });
  return {
    target: String(to),
    text: written.length === 0 ? "a bare call" : `a raw call (${written.join(", ")})`,
    bodies: () => [{ type: "call", appId: to, appArgs, references: NO_REFERENCES }],
  };
}

/** The prefixes are those of `goal app call --app-arg`. */
function readRawArg(value: unknown): Uint8Array {
  if (typeof value === "bigint" || typeof value === "number")
    return encodeUint64(readInteger(value, 0n, MAX_UINT64));
  if (typeof value !== "string")
    throw new BadInput('write text or a whole number, such as "sync", 7 or "0x12ab"');
  const [, prefix, rest = ""] = /^(int|addr):(.*)$/s.exec(value) ?? [];
  if (prefix === "int") return encodeUint64(readInteger(rest, 0n, MAX_UINT64));
  if (prefix === "addr") return decodeAddress(readAlgorandAddress(rest)).publicKey;
  return /^(0x|b64:|base64:|str:)/.test(value) ? readBytes(value) : Buffer.from(value);
}
