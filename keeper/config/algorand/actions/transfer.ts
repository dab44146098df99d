// `transfer`: ALGO or an asset, from the keeper's account.
import { ALGORAND_ZERO_ADDRESS_STRING } from "algosdk";
import type { z } from "zod";
import type { TransferBody } from "../../../chains/algorand/types.ts";
import { BadInput, within } from "../../../core/bad-input.ts";
import { parseField } from "../../../core/fields.ts";
import { attempt, field, refuse, table } from "../../fields.ts";
import { SAMPLE_ADDRESS } from "../abi-value.ts";
import { asConstant, type FieldSource, type Filler, fillerOf, sampleFiller } from "../filler.ts";
import { assetId } from "../keys.ts";
import { amountInWords, readAlgorandAddress, readAmount } from "../values.ts";
import type { Step } from "./step.ts";

/** What an amount means depends on `asset`, so it is read once the whole table is known. */
const writtenAmount = field(["string", "integer"], (value) => value);

export const transferTable = table({
  to: field("string", (value) => value).describe("The recipient's address, or a field."),
  amount: writtenAmount.describe('Such as "1 ALGO", base units of the asset, or a field.'),
  asset: assetId.describe("The id of the asset to send. By default ALGO is sent.").optional(),
  max_amount: writtenAmount.describe("The most that one run may send.").optional(),
  daily_amount: writtenAmount.describe("The most that may be sent in a UTC day.").optional(),
});

export function transferStep(
  written: z.output<typeof transferTable>,
  source: FieldSource,
  context: z.RefinementCtx,
  path: PropertyKey[],
): Step {
  const { to, amount, asset } = written;
  const at = (key: string) => [...path, "transfer", key];
  const hasFields = source.kind !== undefined && [to, amount].some(parseField);
  const [maxAmount, dailyAmount] = (["max_amount", "daily_amount"] as const).map((key) => {
    if (written[key] !== undefined) return attempt(context, at(key), () => readAmount(written[key], asset));
    const example = asset === undefined ? '"1 ALGO"' : "1_000_000";
    if (hasFields)
      refuse(context, at(key), `a field chooses what is sent, so it needs a bound. Add ${key} = ${example}`);
    return undefined;
  });

  const withinLimits = (value: unknown, isData: boolean) => {
    const units = readAmount(value, asset, isData);
    for (const [key, limit] of Object.entries({ max_amount: maxAmount, daily_amount: dailyAmount })) {
      if (typeof limit === "bigint" && units > limit)
        throw new BadInput(`${amountInWords(units, asset)} is over ${key}, ${amountInWords(limit, asset)}`);
    }
    return units;
  };
  const recipientBy = (fill: Filler) => fill(to, readRecipient, () => SAMPLE_ADDRESS);
  const amountBy = (fill: Filler) => fill(amount, withinLimits, () => 0n);
  const recipient = attempt(context, at("to"), () => recipientBy(sampleFiller(source)));
  const units = attempt(context, at("amount"), () => amountBy(sampleFiller(source)));

  const what = parseField(amount) ? `${amount} of ${asset ? `asset ${asset}` : "ALGO"}` : undefined;
  return {
    target: parseField(to) ? String(to) : recipient,
    text: `transfer ${what ?? (typeof units === "bigint" ? amountInWords(units, asset) : "")}`,
    template: hasFields ? [to, amount, maxAmount] : undefined,
    dailyAmount,
    bodies(trigger) {
      const fill = hasFields && trigger ? fillerOf(trigger) : asConstant;
      return [
        transferOf(
          within("to", () => recipientBy(fill)),
          within("amount", () => amountBy(fill)),
          asset,
        ),
      ];
    },
  };
}

export function transferOf(to: string, amount: bigint, asset?: bigint): TransferBody {
  return { type: "transfer", to, amount, ...(asset !== undefined && { asset }) };
}

export function readRecipient(value: unknown): string {
  const address = readAlgorandAddress(value);
  if (address === ALGORAND_ZERO_ADDRESS_STRING)
    throw new BadInput("what is sent to the zero address is lost");
  return address;
}
