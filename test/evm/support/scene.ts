import {
  createTestClient,
  http,
  keccak256,
  numberToHex,
  parseTransaction,
  publicActions,
  walletActions,
} from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";
import { type AnvilOptions, startAnvil } from "../../../devnet/anvil.ts";
import { startFaultProxy } from "../../../devnet/fault-proxy.ts";
import { callsOf } from "../../../devnet/rpc-faults.ts";
import { compileSolidity } from "../../../scripts/solc.ts";

export const CONTRACTS = compileSolidity(["test/evm/support/Subjects.sol"]);
export const SUBJECT = "0x00000000000000000000000000000000005ab1ec";
export const SEND = "eth_sendRawTransaction";

export type Scene = Awaited<ReturnType<typeof startScene>>;

/** An anvil behind a fault proxy, with the Subject contract and a funded key that has never been used. */
export async function startScene(options: AnvilOptions = {}) {
  const anvil = await startAnvil(options);
  const proxy = await startFaultProxy(anvil.url);
  const client = createTestClient({
    mode: "anvil",
    chain: foundry,
    account: privateKeyToAccount(anvil.keys[0]),
    transport: http(anvil.url),
    cacheTime: 0,
    pollingInterval: 50,
  })
    .extend(publicActions)
    .extend(walletActions);
  const key = generatePrivateKey();
  const account = privateKeyToAccount(key);
  const subject = { address: SUBJECT, abi: CONTRACTS.Subject.abi };
  await client.setCode({ address: SUBJECT, bytecode: CONTRACTS.Subject.deployedBytecode });
  await client.setBalance({ address: account.address, value: 10n ** 19n });

  const calls = (method: string) => proxy.requests.flatMap(callsOf).filter((call) => call.method === method);
  return {
    anvil,
    proxy,
    client,
    key,
    account,
    address: account.address,
    calls,
    /** Every transaction that the keeper has tried to send, repeats included. */
    sends: () => calls(SEND).map(transactionOf),
    nonce: () => client.getTransactionCount({ address: account.address }),
    read: (functionName: string, ...args) => client.readContract({ ...subject, functionName, args }),
    runs: async (slot: number) =>
      Number(await client.readContract({ ...subject, functionName: "runs", args: [slot] })),
    /** Calls the Subject from another key, and mines that call with whatever else is in the pool. */
    async write(functionName: string, ...args) {
      await client.writeContract({ ...subject, functionName, args, gas: 10_000_000n });
      await client.mine({ blocks: 1 });
    },
    setBaseFee: async (wei: bigint) => {
      await client.request({ method: "anvil_setNextBlockBaseFeePerGas", params: [numberToHex(wei)] });
      await client.mine({ blocks: 1 });
    },
    stop: () => Promise.all([proxy.stop(), anvil.stop()]),
  };
}

export function transactionOf(call) {
  const [raw] = call.params;
  return { nonce: 0, raw, ...parseTransaction(raw) };
}

/** A network's table, with its key in the variable `KEY_NAME`. Each job is the inside of its own table. */
export function networkToml(name: string, { rpc, settings = "", jobs = {} }) {
  const tables = Object.entries(jobs).map(([job, body]) => `[networks.${name}.jobs.${job}]\n${body}`);
  const head = `chain = "evm"\nchain_id = 31337\nrpc = ${JSON.stringify(rpc)}\nkey = "\${KEY_${name}}"`;
  return [`[networks.${name}]`, head, settings, ...tables, ""].join("\n");
}

/** A job that calls `work(slot)` whenever the slot is wanted. */
export function whenWanted(slot: number, { call = "work(uint256)", more = "" } = {}) {
  return `every = "1s"\nto = "${SUBJECT}"\ncall = "${call}"\nargs = [${slot}]
    when = { call = "wanted(uint256)", args = [${slot}] }\n${more}`;
}

/** Jobs `job1` to `jobN`, each for the slot of its number. */
export function slots(count: number, options = {}) {
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`job${index + 1}`, whenWanted(index + 1, options)]),
  );
}

/** Answers a send as if the node had taken it. */
export const swallow = (call) => ({ result: keccak256(call.params[0]) });
