// `allow`: the calls and transfers that a job's code may ask for.
import type { z } from "zod";
import type { Body, TransferBody } from "../../../chains/algorand/types.ts";
import { ALGO, formatAmount } from "../../../core/amount.ts";
import { BadInput, within } from "../../../core/bad-input.ts";
import { MAX_UINT64, sum } from "../../../core/bigints.ts";
import { isTable } from "../../document.ts";
import { amount, attempt, bigInteger, field, refuse, table, textField } from "../../fields.ts";
import { readInteger } from "../../values.ts";
import { callOf, type Method, parseMethod } from "../call.ts";
import { abi, type Contract, isBareName } from "../contract.ts";
import { asData } from "../filler.ts";
import { assetId } from "../keys.ts";
import { amountInWords, readAlgorandAddress, readAmount } from "../values.ts";
import { bodiesOf } from "./method.ts";
import { readRecipient, transferOf } from "./transfer.ts";

export interface Allowed {
  /** An app's id, a recipient's address, or "*" for any. */
  to: string;
  /** Unset for a transfer. */
  method?: Method;
  maxValue?: bigint;
  asset?: bigint;
  maxAmount?: bigint;
}

export const allowTable = table({
  to: field(["integer", "string"], (value) => value).describe(
    'The app to call, the recipient of a transfer, or "*" for any.',
  ),
  call: textField((text) => text)
    .describe("The method. Without it, the entry allows a transfer.")
    .optional(),
  max_value: amount(ALGO).describe("The most ALGO that one call or transfer may carry.").optional(),
  asset: assetId.describe("An asset that it may carry.").optional(),
  max_amount: bigInteger(0n, MAX_UINT64).describe("The most of that asset, in base units.").optional(),
  abi,
});

export function readAllowed(
  entry: z.output<typeof allowTable>,
  contract: Contract | undefined,
  context: z.RefinementCtx,
  path: PropertyKey[],
): Allowed {
  const { call, max_value: maxValue, asset, max_amount: maxAmount } = entry;
  if (asset !== undefined && maxAmount === undefined)
    refuse(context, [...path, "max_amount"], "missing. Say how many base units of the asset may be sent");
  if (asset === undefined && maxAmount !== undefined)
    refuse(context, [...path, "max_amount"], "it bounds an asset. Add asset, or bound ALGO with max_value");
  if (call === undefined && maxValue === undefined && asset === undefined)
    return refuse(context, path, "it allows nothing. Add call, or max_value or asset for a transfer");
  const to = attempt(context, [...path, "to"], () => {
    if (entry.to === "*") return "*";
    return call === undefined ? readAlgorandAddress(entry.to) : String(readInteger(entry.to, 1n, MAX_UINT64));
  });
  const method =
    call === undefined
      ? undefined
      : attempt(context, [...path, "call"], () => parseMethod(call, entry.abi ?? contract));
  return { to, method, maxValue, asset, maxAmount };
}

/** The transactions of what a job's code returned. Throws `BadInput` for any call that `allow` does not cover. */
export function allowedBodies(calls: unknown[], allow: Allowed[]): Body[] {
  return calls.flatMap((call, index) =>
    within(`call ${index + 1}`, () =>
      isTable(call) && "transfer" in call ? allowedTransfer(call, allow) : allowedCall(call, allow),
    ),
  );
}

function allowedTransfer(call: unknown, allow: Allowed[]): Body[] {
  const written = withKeys(withKeys(call, ["transfer"]).transfer, ["to", "amount", "asset"]);
  const asset =
    written.asset === undefined
      ? undefined
      : within("asset", () => readInteger(written.asset, 1n, MAX_UINT64));
  const to = within("to", () => readRecipient(written.to));
  const transfer = transferOf(
    to,
    within("amount", () => readAmount(written.amount, asset, true)),
    asset,
  );
  const entries = allow.filter((entry) => !entry.method && [to, "*"].includes(entry.to));
  checkAmounts([transfer], entries, "a transfer of", `to = "${to}"`);
  return [transfer];
}

function allowedCall(call: unknown, allow: Allowed[]): Body[] {
  const { to, call: name, args = [] } = withKeys(call, ["to", "call", "args"]);
  const appId = within("to", () => readInteger(to, 1n, MAX_UINT64));
  if (typeof name !== "string") throw new BadInput('call: write the method, such as "settle(uint64)void"');
  if (!Array.isArray(args)) throw new BadInput("args: write a list");
  const signature = isBareName(name) ? name : within("call", () => parseMethod(name)).signature;
  const entries = allow.filter(
    ({ to, method }) =>
      method && [method.signature, method.name].includes(signature) && [String(appId), "*"].includes(to),
  );
  const method = entries[0]?.method;
  const line = `to = ${appId}, call = "${method?.signature ?? signature}"`;
  if (!method) {
    const carried = isBareName(name) ? [] : callOf(appId, parseMethod(name), args, asData).transfers;
    const bounds = totalsOf(carried).map((total) => `, ${boundFor(total)}`);
    throw new BadInput(
      `${signature} on app ${appId} is not allowed. Add { ${line}${bounds.join("")} } to allow`,
    );
  }
  if (entries.some((entry) => entry.method?.signature !== method.signature))
    throw new BadInput(`several allowed methods are named ${name}. Write the whole signature`);
  const encoded = callOf(appId, method, args, asData);
  checkAmounts(encoded.transfers, entries, `${method.signature} on app ${appId} with`, line);
  return bodiesOf(encoded);
}

function checkAmounts(transfers: TransferBody[], entries: Allowed[], subject: string, line: string): void {
  for (const total of totalsOf(transfers)) {
    const limitOf = (entry: Allowed) =>
      total.asset === undefined ? entry.maxValue : entry.asset === total.asset ? entry.maxAmount : undefined;
    if (entries.some((entry) => total.amount <= (limitOf(entry) ?? -1n))) continue;
    const what = amountInWords(total.amount, total.asset);
    throw new BadInput(`${subject} ${what} is not allowed. Add { ${line}, ${boundFor(total)} } to allow`);
  }
}

/** A method can take several payments, and the bound is on what they come to. */
function totalsOf(transfers: TransferBody[]): { asset?: bigint; amount: bigint }[] {
  return [...Map.groupBy(transfers, ({ asset }) => asset)].map(([asset, ofAsset]) => ({
    asset,
    amount: sum(ofAsset.map(({ amount }) => amount)),
  }));
}

function boundFor({ asset, amount }: { asset?: bigint; amount: bigint }): string {
  return asset === undefined
    ? `max_value = "${formatAmount(amount, ALGO)}"`
    : `asset = ${asset}, max_amount = ${amount}`;
}

/** Any other key is refused, so that code which asks to rekey or close an account hears that it cannot. */
function withKeys(value: unknown, keys: string[]): Record<string, unknown> {
  const shape = "A call is { to, call, args } or { transfer: { to, amount, asset } }";
  if (!isTable(value)) throw new BadInput(`it is not a plain object. ${shape}`);
  const unknown = Object.keys(value).find((key) => !keys.includes(key) && value[key] !== undefined);
  if (unknown !== undefined) throw new BadInput(`it has the key ${unknown}. ${shape}`);
  return value;
}
