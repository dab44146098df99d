import { encodeFunctionData, formatEther, type Hex } from "viem";
import { privateKeyToAddress } from "viem/accounts";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { MIN_EVM_REQUEST_BUDGET } from "../../../keeper/config/limits.ts";
import type { Plan } from "../plan.ts";
import type { Random } from "../random.ts";
import type { Time } from "../time.ts";
import type { Transaction, World } from "../world.ts";
import { balanceOf, credit, EvmChain, GWEI, hashOf, nonceOf } from "./chain.ts";
import { addressOf, contractOf, JOB_AT, REGISTRY, TICK } from "./contracts.ts";
import { CHAIN_ID, EvmNode, LIES, parseRaw } from "./node.ts";
import { KEEPERS_CALLS, MOODY_TASK, newTask, overdueIn, startCycle } from "./registry.ts";

const KEYS = ["first", "second"]
  .map(hashOf)
  .map((secret) => ({ secret, address: privateKeyToAddress(secret) }));
const OURS = KEYS.map(({ address }) => address.toLowerCase());
const SWEEP_ACCOUNTS = [addressOf(3_000), addressOf(3_001)];
const RIVAL = addressOf(4_000);
const MAX_GAS_PRICE = 20n * GWEI;

/** An automation registry and the jobs' contracts, on a model of an EVM chain. */
export class EvmWorld implements World {
  readonly keys = KEYS;
  readonly sweepAccounts = SWEEP_ACCOUNTS;
  readonly registry = REGISTRY;
  readonly reserve = 10n ** 18n;
  readonly dailySpend: bigint;
  readonly leastBudget = MIN_EVM_REQUEST_BUDGET;
  readonly settings;
  readonly condition = "ready()";
  readonly lies = LIES;
  readonly moodyTask = String(MOODY_TASK);
  readonly #time: Time;
  readonly #random: Random;
  readonly #excuse: (check: string) => void;
  readonly #chain: EvmChain;
  readonly #isNodeOld: boolean;
  #tasks = 0n;
  #hasOverstatedHeight = false;
  #hasStranger = false;
  /** How often each of these is going on now. */
  readonly #ongoing = { rival: 0, reorgs: 0, halt: 0 };

  readonly mishaps = {
    "rival keeper": () => this.#begin("rival"),
    reorgs: () => this.#begin("reorgs"),
    "halted chain": () => this.#begin("halt"),
    "reorg past finality": () => {
      this.#undoFinality();
      return void this.#reorg(this.settings.confirmations + 2);
    },
    congestion: () => {
      const rise = this.#random.pick([
        { baseFee: 4n * GWEI },
        { baseFee: 40n * GWEI },
        { leastTip: GWEI / 7n },
      ]);
      Object.assign(this.#chain, rise);
      return () => void Object.assign(this.#chain, { baseFee: GWEI, leastTip: 0n });
    },
    "emptied pool": () => void this.#chain.pool.clear(),
    "stranger with the key": () => {
      this.#hasStranger = true;
      this.#excuse("no false pause");
      return void this.#offer(OURS[0], RIVAL, "0x");
    },
    "new task": () => void this.#register({}),
    "cancelled task": () => {
      const gone = BigInt(this.#random.between(0, Number(this.#tasks) - 1));
      const others = (state) => state.get("tasks").filter(({ taskIndex }) => taskIndex !== gone);
      return void this.#chain.edit((state) => state.set("tasks", others(state)));
    },
  };

  constructor(time: Time, random: Random, excuse: (check: string) => void) {
    this.#time = time;
    this.#random = random;
    this.#excuse = excuse;
    const blockMs = random.pick([2_000, 4_000, 12_000]);
    this.#isNodeOld = random.chance(0.2);
    this.dailySpend = BigInt(random.between(3, 20)) * 10n ** 14n;
    this.settings = {
      chain: "evm",
      chain_id: CHAIN_ID,
      max_gas_price: `${MAX_GAS_PRICE / GWEI} gwei`,
      confirmations: random.between(1, 3),
      max_in_flight: random.pick([64, 64, blockMs / 1_000]),
      bump_after: random.pick(["10s", "30s"]),
    };
    this.#chain = new EvmChain(this.#seconds);
    this.#chain.edit((state) => {
      for (const address of [...OURS, RIVAL]) credit(state, address, this.reserve);
      startCycle(state, 1n, this.#seconds - random.between(0, 90));
      state.set("tasks", []);
    });
    this.#register({ isActive: true, hasPredicate: random.chance(0.25) });
    this.#register({ isActive: true });
    time.every(blockMs, () => this.#makeBlock());
  }

  jobCall(job: string, target: number) {
    return { to: contractOf(job, target), call: "tick()" };
  }

  coin(amount: bigint) {
    return `${formatEther(amount)} ETH`;
  }

  answer(request, node) {
    this.#hasOverstatedHeight ||= node.lie === "inflates the height";
    // The keeper may sign for a nonce that was used before the blocks that it will search.
    if (this.#hasStranger && node.lie === "understates the nonce") this.#excuse("prompt recovery");
    const reply = new EvmNode(this.#chain, request, node, this.#isNodeOld).answer(request.body);
    return { status: 200, body: JSON.stringify(reply) };
  }

  /** How many blocks the node has. */
  staleView(lagMs: number, isFrozen: boolean) {
    const untilMs = isFrozen ? this.#time.nowMs() : Number.POSITIVE_INFINITY;
    const isSeen = ({ timestamp }) => timestamp * 1_000 <= Math.min(this.#time.nowMs(), untilMs) - lagMs;
    return () => Math.max(1, this.#chain.blocks.findLastIndex(isSeen) + 1);
  }

  fund(address: string, amount: bigint) {
    this.#chain.edit((state) => credit(state, address.toLowerCase(), amount));
  }

  setMoody(isRefusing: boolean) {
    this.#chain.edit((state) => state.set("refusing", isRefusing));
  }

  sentIn({ body }) {
    const raws = body.match(/(?<="eth_sendRawTransaction","params":\[")\w+/g) ?? [];
    return raws.map((raw) => describe(parseRaw(raw), raw));
  }

  signedIn({ signed }) {
    return [describe(parseRaw(signed.raw))];
  }

  landings() {
    return this.#chain.blocks.flatMap(({ timestamp, receipts }) =>
      [...receipts.values()]
        .filter(({ tx }) => OURS.includes(tx.from) && tx.to !== RIVAL)
        .map(({ tx, succeeded, balances: [before, after] }) => {
          const left = tx.value > 0n ? after : undefined;
          return { ...describe(tx), timeMs: timestamp * 1_000, succeeded, spent: before - after, left };
        }),
    );
  }

  needlessRuns() {
    return this.#chain.head.state.get("needless runs") ?? 0;
  }

  balance(address: string) {
    return balanceOf(this.#chain.head.state, address.toLowerCase());
  }

  unfinished({ hasRegistry, key }: Plan, sinceMs: number) {
    const { pool, head } = this.#chain;
    const nonces = [...pool.values()].filter(({ from }) => from === OURS[key]).map(({ nonce }) => nonce);
    const next = nonceOf(head.state, OURS[key]);
    if (nonces.some((nonce) => nonce > next && !nonces.includes(nonce - 1)))
      return `a gap follows nonce ${next}`;
    return hasRegistry ? overdueIn(head.state, sinceMs / 1_000) : undefined;
  }

  get #seconds() {
    return Math.floor(this.#time.nowMs() / 1_000);
  }

  #begin(what: "rival" | "reorgs" | "halt") {
    this.#ongoing[what] += 1;
    return () => void this.#ongoing[what]--;
  }

  #makeBlock() {
    const { rival, reorgs, halt } = this.#ongoing;
    if (halt) return;
    if (rival) this.#race();
    if (reorgs && this.#random.chance(0.5)) this.#reorg(this.settings.confirmations - 1);
    this.#chain.mine(this.#seconds);
  }

  /** Some of what it undoes goes back to the pool, and the rest is forgotten. */
  #reorg(depth: number) {
    const undone = this.#chain.reorg(depth);
    // Confirmations are counted from the height that a node reports.
    if (undone.length > 0 && this.#hasOverstatedHeight) this.#undoFinality();
    for (const tx of undone) if (this.#random.chance(0.5)) this.#chain.offer(tx);
  }

  /** What a receipt said has stopped being true, and the keeper has acted on it. */
  #undoFinality() {
    for (const check of ["no tick lost", "condition", "daily_spend", "sweep reserve"]) this.#excuse(check);
  }

  #race() {
    const { state } = this.#chain.head;
    const { index, toProcess } = state.get("cycle");
    const [functionName, ...args] = this.#random.pick([
      ["execute", state.get("tasks").map(({ taskIndex }) => taskIndex)],
      toProcess.length > 0 ? ["processTasks", index + 1n, toProcess.slice(0, 1)] : ["monitorCycleEnd"],
    ]);
    this.#offer(RIVAL, REGISTRY, encodeFunctionData({ abi: KEEPERS_ABI, functionName, args }));
  }

  /** It outbids the keeper. */
  #offer(from: Hex, to: Hex, data: Hex) {
    const nonce = nonceOf(this.#chain.head.state, from);
    const price = { gas: 1_000_000n, cap: 50n * GWEI, tip: 25n * GWEI };
    this.#chain.offer({
      hash: hashOf(`${from} ${nonce} ${data}`),
      from,
      to,
      data,
      value: 0n,
      nonce,
      ...price,
    });
  }

  #register(options: object) {
    const task = newTask(this.#tasks++, this.#seconds, options);
    this.#chain.edit((state) => state.set("tasks", [...state.get("tasks"), task]));
  }
}

const KEEPERS_ABI = registryAbi.filter(({ name }) => /^(execute|processTasks|monitorCycleEnd)$/.test(name));

function describe(tx, storedAs = ""): Transaction {
  const overCap = tx.cap > MAX_GAS_PRICE ? `bids ${tx.cap}, over max_gas_price` : undefined;
  return { id: tx.hash, storedAs, overCap, purpose: purposeOf(tx) };
}

function purposeOf({ chainId, to, data, value }): Transaction["purpose"] {
  if (chainId !== CHAIN_ID) return "unknown";
  if (value > 0n) return data === "0x" ? { sweepTo: SWEEP_ACCOUNTS.indexOf(to), amount: value } : "unknown";
  if (to === REGISTRY && KEEPERS_CALLS.includes(data.slice(0, 10))) return "registry";
  if (OURS.includes(to) && data === "0x") return "filler";
  return (data === TICK && JOB_AT.get(to)) || "unknown";
}
