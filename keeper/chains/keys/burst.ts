import { BudgetSpent, SignerFault } from "../../core/errors.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import { inParallel } from "../parallel.ts";

/**
 * Signs the items side by side, and begins none after one has failed. Returns those before the first that failed,
 * because a later nonce is of no use without the earlier ones. Throws if these are fewer than `least`.
 */
export async function signInOrder<Item, Signed>(
  context: ChainContext,
  items: Item[],
  sign: (item: Item, index: number) => Promise<Signed>,
  least = 1,
): Promise<Signed[]> {
  let hasFailed = false;
  const { results, errors } = await inParallel([...items.entries()], async ([index, item]) => {
    if (hasFailed) return undefined;
    return sign(item, index).then(
      (signed) => ({ index, signed }),
      (error) => {
        hasFailed = true;
        throw error;
      },
    );
  });
  const signed = [...results.values()]
    .filter((result) => result !== undefined)
    .sort((a, b) => a.index - b.index)
    .filter(({ index }, place) => index === place)
    .map((result) => result.signed);
  if (errors.length === 0) return signed;

  const unexpected = errors.find((error) => !(error instanceof SignerFault || error instanceof BudgetSpent));
  if (unexpected || signed.length < least) throw unexpected ?? errors[0];
  const fault = errors.find((error) => error instanceof SignerFault);
  if (fault) context.signer.failed(fault);
  return signed;
}

/** The first items, as many as the pass has the requests for. The next pass takes the rest. */
export function withinBudget<Item>(
  { budget }: ChainContext,
  items: Item[],
  requestsFor: (first: Item[]) => number,
): Item[] {
  const fits = (_item: Item, index: number) =>
    requestsFor(items.slice(0, index + 1)) <= budget.requestsLeft();
  const count = items.findLastIndex(fits) + 1;
  if (count === 0) throw new BudgetSpent("too few requests are left to sign and send");
  return items.slice(0, count);
}
