import type { AlgorandConfig } from "../../config/types.ts";
import { Misconfigured } from "../../core/errors.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import { isKms } from "../keys/key.ts";
import { addressOfSeed } from "./address.ts";

/** The address whose key may sign for the keeper's account, as the account was last read. */
export function authorizerOf(context: ChainContext, address: string): string {
  return stored(context).rekeyedTo ?? address;
}

/**
 * Remembers whose key may sign for the account. Throws `Misconfigured` if that is not the keeper's secret, since its
 * simulations would pass and the chain would refuse all that it signs. A KMS's key is checked by its signatures.
 */
export function noteAuthorizer(
  context: ChainContext,
  { key, address }: AlgorandConfig,
  rekeyedTo: string | undefined,
): void {
  const own = key && !isKms(key) ? addressOfSeed(key) : undefined;
  if (own === undefined || own === (rekeyedTo ?? address)) {
    stored(context).rekeyedTo = rekeyedTo;
    return;
  }
  throw new Misconfigured(
    rekeyedTo
      ? `The keeper's account, ${address}, is rekeyed to ${rekeyedTo}, so this key cannot sign for it. Set that key, with this account as address, or rekey it back.`
      : `The account in address, ${address}, is not rekeyed to the key's, ${own}. Rekey it, or remove address.`,
  );
}

function stored(context: ChainContext) {
  return context.state("algorand authorizer", () => ({}));
}
