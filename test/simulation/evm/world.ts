import { secp256k1 } from "@noble/curves/secp256k1";
import { encodeFunctionData, formatEther, type Hex } from "viem";
import { privateKeyToAddress } from "viem/accounts";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { MIN_EVM_REQUEST_BUDGET } from "../../../keeper/config/limits.ts";
import {
  answeringAction,
  argumentOf,
  JOBS,
  type JobPlan,
  meaningOf,
  TWO_CALL_JOBS,
  wageAction,
  wagePurpose,
} from "../jobs.ts";
import type { Plan } from "../plan.ts";
import type { Random } from "../random.ts";
import type { Transaction, Truth, World } from "../world.ts";
import { balanceOf, credit, EvmChain, GWEI, hashOf, nonceOf } from "./chain.ts";
import {
  ANSWER,
  addressOf,
  armConditions,
  contractOf,
  disarmConditions,
  EMITTER,
  JOB_AT,
  OPENED,
  PERFORM_ANSWER,
  PERFORM_UPKEEP,
  REGISTRY,
  TICK,
  wordOf,
} from "./contracts.ts";
import { CHAIN_ID, EvmNode, LIES, type Provider } from "./node.ts";
import { KEEPERS_CALLS, MOODY_TASK, newTask, overdueIn, startCycle } from "./registry.ts";
import { Relay } from "./relay.ts";
import { innerCallOf, SAFE } from "./safe.ts";
import { parseRaw } from "./transactions.ts";

const KEYS = ["first", "second", "third"]
  .map(hashOf)
  .map((secret) => ({ secret, address: privateKeyToAddress(secret) }));
const OURS = KEYS.map(({ address }) => address.toLowerCase());
const SWEEP_ACCOUNTS = [addressOf(3_000), addressOf(3_001)];
const RIVAL = addressOf(4_000);
const MAX_GAS_PRICE = 20n * GWEI;
/** With the fastest clock, a head this old makes the keeper take the chain for idle. */
const OLD_HEAD_SECONDS = 15;
/** Every period is a multiple of this. */
const TICKS_EVERY_SECONDS = 10;
const PAYMENT = 10n ** 13n;
/** A poor keeper can pay for some dozens of calls at the usual price, and for none at `max_gas_price`. */
const POOR_FLOAT = 2n * 10n ** 15n;

/** An automation registry and the jobs' contracts, on a model of an EVM chain. */
export class EvmWorld implements World {
  readonly keys = KEYS;
  readonly sweepAccounts = SWEEP_ACCOUNTS;
  readonly registry = REGISTRY;
  readonly safe = SAFE;
  readonly reserve = 10n ** 18n;
  readonly float: bigint;
  readonly dailySpend: bigint;
  readonly blockMs: number;
  readonly leastBudget = MIN_EVM_REQUEST_BUDGET;
  readonly settings;
  readonly jobs: string[];
  readonly lies = LIES;
  readonly moodyTask = String(MOODY_TASK);
  readonly #truth: Truth;
  readonly #random: Random;
  readonly #chain: EvmChain;
  readonly #provider: Provider;
  readonly #relay: Relay;
  readonly #oversizedGas: bigint;
  #tasks = 0n;

  /** A fault's name is a fact for as long as the fault lasts, which is all that the first three need. */
  readonly mishaps = {
    "rival keeper": () => () => {},
    reorgs: () => () => {},
    "halted chain": () => () => {},
    "reorg past finality": () => void this.#reorg(this.settings.confirmations + 2),
    congestion: () => {
      const rise = this.#random.pick([
        { baseFee: 4n * GWEI },
        { baseFee: 15n * GWEI },
        { baseFee: 40n * GWEI },
        { leastTip: GWEI / 7n },
      ]);
      Object.assign(this.#chain, rise);
      return () => void Object.assign(this.#chain, { baseFee: GWEI, leastTip: 0n });
    },
    "target that reverts only when mined": () => {
      const set = (isOn: boolean) => this.#chain.edit((state) => state.set("reverting when mined", isOn));
      set(true);
      return () => set(false);
    },
    "relay that holds or drops": () => {
      this.#relay.behaviour = this.#random.pick(["holds", "drops"] as const);
      return () => void Object.assign(this.#relay, { behaviour: undefined });
    },
    "emptied pool": () => void this.#chain.pool.clear(),
    "stranger with the key": () => void this.#offer(OURS[0], RIVAL, "0x"),
    "new task": () => void this.#register({}),
    "cancelled task": () => {
      const gone = BigInt(this.#random.between(0, Number(this.#tasks) - 1));
      const others = (state) => state.get("tasks").filter(({ taskIndex }) => taskIndex !== gone);
      return void this.#chain.edit((state) => state.set("tasks", others(state)));
    },
  };

  constructor(truth: Truth, random: Random) {
    this.#truth = truth;
    this.#random = random;
    const blockMs = random.chance(0.06) ? 40_000 : random.pick([2_000, 4_000, 12_000]);
    this.blockMs = blockMs;
    this.float = random.chance(0.12) ? POOR_FLOAT : this.reserve;
    this.#provider = {
      isOld: random.chance(0.2),
      maxLogBlocks: random.pick([10, 10_000]),
      falseBlocks: random.pick([100, 500, 1_000_000]),
      admits: random.chance(0.12) ? meter(truth, random.pick([6, 25])) : () => true,
    };
    // The first is over the cap on gas. The second is over the cap on fees, at the usual price.
    this.#oversizedGas = random.pick([16_900_000n, 25_000_000n]);
    this.dailySpend = BigInt(random.between(3, 20)) * 10n ** 14n;
    this.settings = {
      chain: "evm",
      chain_id: CHAIN_ID,
      max_gas_price: `${MAX_GAS_PRICE / GWEI} gwei`,
      confirmations: blockMs <= 12_000 && random.chance(0.08) ? 12 : random.between(1, 3),
      max_in_flight: random.pick([64, 64, blockMs / 1_000]),
      bump_after: random.pick(["10s", "30s"]),
      // The least gap may be shorter than the real one, or unknown.
      block_time: random.pick([`${blockMs}ms`, `${blockMs}ms`, "2s", undefined]),
    };
    const isSlowToFinish = (this.settings.confirmations + 4) * blockMs >= 120_000;
    this.jobs = JOBS.filter((job) => job !== "renewer" && !(isSlowToFinish && TWO_CALL_JOBS.includes(job)));
    this.#chain = new EvmChain(this.#seconds);
    this.#relay = new Relay(this.#chain, truth);
    if (random.chance(0.1)) this.#chain.tipFloor = GWEI / 2n;
    this.#chain.edit((state) => {
      for (const address of OURS) credit(state, address, this.float);
      credit(state, RIVAL, this.reserve);
      startCycle(state, 1n, this.#seconds - random.between(0, 90));
      state.set("tasks", []);
      disarmConditions(state, this.#seconds - random.between(0, 60));
    });
    this.#register({ isActive: true, hasPredicate: random.chance(0.25) });
    this.#register({ isActive: true });
    truth.time.every(blockMs, () => this.#makeBlock());
  }

  /** The signature differs each time, and its s is high half the time. */
  sign(key: number, digest: Uint8Array, random: Random) {
    const extraEntropy = Buffer.from(hashOf(String(random.fraction())).slice(2), "hex");
    return secp256k1.sign(digest, KEYS[key].secret.slice(2), { extraEntropy, lowS: false }).toDERRawBytes();
  }

  nowMs() {
    return this.#truth.time.nowMs();
  }

  height() {
    return this.#chain.head.number;
  }

  actionOf(job: string, plan: JobPlan) {
    const to = contractOf(job, plan.target);
    if (job === "upkeep" || plan.checksLog) return { upkeep: to };
    if (job === "wage") return wageAction(to, plan, this);
    const more = {
      guarded: { when: { call: "ready()" } },
      resolver: { resolver: { call: "checker()" } },
      oversized: { gas_limit: this.#oversizedGas },
      payer: { value: this.coin(PAYMENT) },
    };
    return answeringAction(job, to, "answer(uint64)") ?? { to, call: "tick()", ...more[job] };
  }

  eventFilter(fromStart?: boolean) {
    return { event: OPENED, address: EMITTER, from_block: fromStart && 1 };
  }

  codeCall(target: number, item: number, step: number) {
    return { to: contractOf("coded", target), data: ANSWER + wordOf(argumentOf(item, step)) };
  }

  emit(firstItem: number, count: number) {
    const from = addressOf(6_000 + firstItem);
    const words = Array.from({ length: count }, (_, index) => wordOf(firstItem + index));
    this.fund(from, this.reserve);
    this.#offer(from, EMITTER, `0x${words.join("")}`);
  }

  events() {
    return this.#chain.blocks.flatMap(({ timestamp, receipts }) =>
      [...receipts.values()]
        .flatMap(({ tx }) => itemsIn(tx))
        .map((item) => ({ item, atMs: timestamp * 1_000 })),
    );
  }

  dearestCost() {
    const isDear = this.#truth.facts.within(3 * 60_000, "congestion", "halted chain");
    return 700_000n * (isDear ? MAX_GAS_PRICE : 3n * GWEI);
  }

  coin(amount: bigint) {
    return `${formatEther(amount)} ETH`;
  }

  answer(request, node) {
    if (this.#seconds - this.#chain.head.timestamp >= OLD_HEAD_SECONDS) this.#truth.facts.mark("old head");
    const reply = new EvmNode(this.#chain, this.#truth, node, this.#provider).answer(request.body);
    return { status: 200, body: JSON.stringify(reply) };
  }

  answerAsRelay({ body }) {
    return { status: 200, body: JSON.stringify(this.#relay.answer(body)) };
  }

  /** How many blocks the node has. */
  staleView(lagMs: number, isFrozen: boolean) {
    const untilMs = isFrozen ? this.#truth.time.nowMs() : Number.POSITIVE_INFINITY;
    const isSeen = ({ timestamp }) =>
      timestamp * 1_000 <= Math.min(this.#truth.time.nowMs(), untilMs) - lagMs;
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
    return raws.map((raw) => describe(parseRaw(raw)));
  }

  signedIn({ signed }) {
    const tx = parseRaw(signed.raw);
    // A stranger used this nonce before the keeper signed, so the search for it starts too late.
    const wasLiedTo = this.#truth.facts.within(30_000, "understates the nonce");
    const isFromFalseCount = wasLiedTo && tx.nonce < nonceOf(this.#chain.head.state, tx.from);
    return [{ ...describe(tx), isFromFalseCount }];
  }

  landings() {
    return this.#chain.blocks.flatMap(({ number: height, timestamp, receipts }) =>
      [...receipts.values()]
        .filter(({ tx }) => OURS.includes(tx.from) && tx.to !== RIVAL)
        .map(({ tx, hasInnerFailure, trueForMs, balances: [before, after], ...receipt }) => {
          const succeeded = receipt.succeeded && !hasInnerFailure;
          const [timeMs, spent] = [timestamp * 1_000, before - after];
          return { ...describe(tx), height, timeMs, succeeded, spent, left: after, trueForMs };
        }),
    );
  }

  spendable(address: string) {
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
    return Math.floor(this.#truth.time.nowMs() / 1_000);
  }

  #makeBlock() {
    const { facts } = this.#truth;
    if (facts.holds("halted chain")) return;
    if (facts.holds("rival keeper")) this.#race();
    if (facts.holds("reorgs") && this.#random.chance(0.5)) this.#reorg(this.settings.confirmations - 1);
    const [before, seconds] = [this.#chain.head.timestamp, this.#seconds];
    this.#chain.mine(seconds, { relayed: this.#relay.offers() });
    // A condition that turns true in a tick's own block looks false to a check that is made a block early.
    const isFirstOfTick = seconds - (seconds % TICKS_EVERY_SECONDS) > before;
    if (isFirstOfTick && this.#random.chance(0.4)) this.#chain.edit((state) => armConditions(state, seconds));
  }

  /** Some of the transactions that a reorg undoes go back to the pool, and the rest are forgotten. */
  #reorg(blocks: number) {
    const { facts, excuses } = this.#truth;
    for (const { tx, depth, succeeded, hasInnerFailure } of this.#chain.reorg(blocks)) {
      facts.mark(`undone ${tx.hash}`);
      const wasFinal = depth >= this.settings.confirmations || facts.ever(`seems final ${tx.hash}`);
      if (wasFinal && OURS.includes(tx.from)) excuses.grant("undone after it was final", tx.hash);
      const didNothing = !succeeded || hasInnerFailure || describe(tx).purpose === "filler";
      if (wasFinal && didNothing) excuses.grant("failure undone after it was final", tx.hash);
      for (const item of wasFinal ? itemsIn(tx) : [])
        excuses.grant("event undone after it was final", `event ${item}`);
      if (this.#random.chance(0.5)) this.#chain.offer(tx);
    }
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

/** A limit on calls in each second. The calls of a batch count one by one. */
function meter({ time, facts }: Truth, callsPerSecond: number) {
  const servedMs: number[] = [];
  return () => {
    const isFull = servedMs.at(-callsPerSecond) > time.nowMs() - 1_000;
    if (isFull) facts.mark("a limit was met");
    else servedMs.push(time.nowMs());
    return !isFull;
  };
}

/** The numbers of the events that a transaction emits. */
function itemsIn({ to, data }) {
  return to === EMITTER
    ? data
        .slice(2)
        .match(/.{64}/g)
        .map((word) => Number.parseInt(word, 16))
    : [];
}

/** The checks read the same transactions again and again. */
const described = new WeakMap<object, Transaction>();

function describe(tx): Transaction {
  if (!described.has(tx)) described.set(tx, read(tx));
  return described.get(tx);
}

function read(tx): Transaction {
  const via = tx.to === SAFE && tx.value === 0n ? "Safe" : undefined;
  const purpose = purposeOf(via ? { ...tx, ...innerCallOf(tx.data) } : tx);
  const overCap = tx.cap > MAX_GAS_PRICE ? `bids ${tx.cap}, over max_gas_price` : undefined;
  return { id: tx.hash, from: KEYS[OURS.indexOf(tx.from)]?.address, overCap, via, purpose };
}

function purposeOf({ chainId, to, data, value }): Transaction["purpose"] {
  if (chainId !== CHAIN_ID) return "unknown";
  const job = JOB_AT.get(to);
  if (job?.job === "wage" && data === "0x") return wagePurpose(job.target, value);
  if (job && (data.startsWith(ANSWER) || data.startsWith(PERFORM_ANSWER)) && value === 0n) {
    return { ...job, ...meaningOf(job.job, Number(`0x${data.slice(-64)}`)) };
  }
  if (job) {
    const isAsConfigured = data === (job.job === "upkeep" ? PERFORM_UPKEEP : TICK);
    return isAsConfigured && value === (job.job === "payer" ? PAYMENT : 0n) ? job : "unknown";
  }
  if (value > 0n) return data === "0x" ? { sweepTo: SWEEP_ACCOUNTS.indexOf(to), amount: value } : "unknown";
  if (to === REGISTRY && KEEPERS_CALLS.includes(data.slice(0, 10))) return "registry";
  return OURS.includes(to) && data === "0x" ? "filler" : "unknown";
}
