// `transfer`: a payment in the network's coin, or in an ERC-20 token.
import { type AbiParameter, type Address, maxUint256, zeroAddress } from "viem";
import { z } from "zod";
import { formatAmount, parseAmount } from "../../../core/amount.ts";
import { BadInput } from "../../../core/bad-input.ts";
import { type Field, fieldText } from "../../../core/fields.ts";
import type { TriggerInput } from "../../../core/ports/jobs.ts";
import { field, table } from "../../fields.ts";
import { readInteger } from "../../values.ts";
import { checkedField, fillField } from "../input-fields.ts";
import type { JobReader } from "../job-reader.ts";
import { evmAddress, type Written } from "../keys.ts";
import type { Transfer, TransferAction } from "../types.ts";
import { readEvmAddress } from "../values.ts";
import { readWhen, type WithWhen } from "../when.ts";

const ADDRESS: AbiParameter = { type: "address" };
const AMOUNT: AbiParameter = { type: "uint256" };

/** How an amount is read depends on `token`, so the table leaves it as it is written. */
const writtenAmount = field(["string", "integer"], (value) => value);

const transferTable = table({
  to: field("string", (value) => value).describe("The recipient, or a field that holds it."),
  amount: writtenAmount.describe('Such as "0.1 ETH", a token\'s base units, or a field that holds it.'),
  token: evmAddress.describe("An ERC-20 token. By default the network's coin is sent.").optional(),
  max_amount: writtenAmount.describe("The most that one run may move.").optional(),
  daily_amount: writtenAmount.describe("The most that may move in a UTC day.").optional(),
});

export const transferKeys = {
  transfer: transferTable.describe("A payment, in place of `to` and `call`.").optional(),
};

export function readTransferAction(
  job: Written<typeof transferKeys> & WithWhen,
  reader: JobReader,
): TransferAction {
  const transfer = job.transfer ? readTransfer(job.transfer, reader) : z.NEVER;
  return { kind: "transfer", transfer, when: readWhen(job, undefined, reader) };
}

export function readTransfer(written: z.output<typeof transferTable>, outer: JobReader): Transfer {
  const reader = outer.at(["transfer"]);
  const { token } = written;
  const coin = token ? undefined : reader.coin;
  const format = (amount: bigint) => (coin ? formatAmount(amount, coin) : String(amount));
  const readAmount = (value: unknown) =>
    readInteger(coin ? parseAmount(String(value), coin) : value, 1n, maxUint256);

  const to = reader.attempt(
    ["to"],
    () => checkedField(ADDRESS, written.to, reader.source) ?? recipient(readEvmAddress(written.to)),
  );
  const amount = reader.attempt(
    ["amount"],
    () => checkedField(AMOUNT, written.amount, reader.source) ?? readAmount(written.amount),
  );
  const [maxAmount, dailyAmount] = (["max_amount", "daily_amount"] as const).map((key) => {
    if (written[key] === undefined) {
      const reason = "missing. A transfer whose amount or recipient comes from a field must have this limit";
      return isField(to) || isField(amount) ? reader.refuse([key], reason) : undefined;
    }
    const limit = reader.attempt([key], () => readAmount(written[key]));
    if (typeof amount === "bigint" && amount > limit) reader.refuse([key], "it is below amount. Raise it");
    return limit;
  });
  if (maxAmount && dailyAmount && maxAmount > dailyAmount) {
    reader.refuse(["daily_amount"], "it is below max_amount. Raise it, or lower max_amount");
  }

  const amountIn = (input: TriggerInput, source: Field) => {
    const filled = fillField(AMOUNT, source, input, coin) as bigint;
    if (filled <= (maxAmount ?? 0n)) return filled;
    const limit = format(maxAmount ?? 0n);
    throw new BadInput(`${fieldText(source)} is ${format(filled)}, and max_amount is ${limit}`);
  };
  return {
    token,
    to: isField(to) ? fieldText(to) : to,
    amount: typeof amount === "bigint" ? format(amount) : String(written.amount),
    dailyAmount,
    resolve: (input) => ({
      to: isField(to) ? recipient(fillField(ADDRESS, to, input) as Address, fieldText(to)) : to,
      amount: isField(amount) ? amountIn(input, amount) : amount,
    }),
  };
}

function isField(value: unknown): value is Field {
  return value instanceof Object && "source" in value;
}

function recipient(address: Address, name = "it"): Address {
  if (address === zeroAddress)
    throw new BadInput(`${name} is the zero address, where the funds would be lost`);
  return address;
}
