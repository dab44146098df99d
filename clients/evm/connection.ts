import { type Account, type Client, createPublicClient, type PublicClient, type Transport } from "viem";
import { ETH } from "../../keeper/core/amount.ts";
import type { Coin } from "../../keeper/core/settings.ts";
import type { Progress } from "../plan.ts";
import { Refusal } from "../problem.ts";
import { type Head, readHead } from "./node.ts";

export interface ConnectOptions extends Progress {
  /** Any viem client. Its `account` signs, so a client without one can only read. */
  client: Client;
}

export interface Connection extends Progress {
  client: PublicClient;
  account?: Account;
  chainName: string;
  coin: Coin;
  head: Head;
}

export async function connect({ client: given, onProgress }: ConnectOptions): Promise<Connection> {
  const { chain, account, pollingInterval } = given;
  const client: PublicClient = createPublicClient({
    chain,
    pollingInterval,
    transport: transportOf(given),
    // A step must see the one before it.
    cacheTime: 0,
    // A contract must not be able to make this process fetch a URL.
    ccipRead: false,
  });
  const { symbol, decimals } = chain?.nativeCurrency ?? ETH;
  const chainName = chain?.name ?? "this chain";
  return { client, account, chainName, coin: { symbol, decimals }, head: await readHead(client), onProgress };
}

/** Lets another client share this one's transport. viem's `custom` would lose its order not to retry a send. */
export function transportOf({ transport, request }: Client): Transport {
  return () => ({ config: transport, request });
}

export function signerOf({ account }: Connection): Account {
  if (!account) throw new Refusal("NoSigner", "the client has no account to sign with");
  return account;
}
