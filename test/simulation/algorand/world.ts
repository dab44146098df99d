import { sign } from "node:crypto";
import algosdk from "algosdk";
import { membersOf } from "../../../devnet/algod/admission.ts";
import { jobTarget } from "../../../devnet/algod/programs/job-target.ts";
import { registry } from "../../../devnet/algod/programs/registry.ts";
import { relay } from "../../../devnet/algod/programs/relay.ts";
import { demoTarget } from "../../../devnet/algod/programs/targets.ts";
import { decodeUpkeep, upkeepBoxName } from "../../../devnet/algod/programs/upkeep-box.ts";
import { seedUpkeeps } from "../../../devnet/algod/seed.ts";
import { appAddress, boxKey, type State } from "../../../devnet/algod/state.ts";
import { abiCall } from "../../../devnet/algorand.ts";
import { asPkcs8 } from "../../../keeper/chains/algorand/address.ts";
import { answeringAction, argumentOf, type JobPlan, wageAction } from "../jobs.ts";
import type { Plan } from "../plan.ts";
import type { Random } from "../random.ts";
import { ed25519Key } from "../web-crypto.ts";
import type { Landing, Truth, World } from "../world.ts";
import { AlgorandChain, FIRST_ROUND, ROUND_MS } from "./chain.ts";
import { answer, INVENTED_REASON, LIES } from "./node.ts";
import {
  ANSWER,
  appOf,
  decodeGroup,
  describe,
  EXECUTE,
  KEYS,
  MAX_FEE,
  PAID_JOBS,
  PAYMENT,
  REGISTRY,
  REKEYED,
  RELAYS,
  RENEW,
  RENEWAL,
  RIVAL,
  SWEEP_ACCOUNTS,
  TICK,
  UPDATE_EPOCH,
} from "./transactions.ts";

const ACCOUNT_MINIMUM = 100_000n;
const [STEADY_TARGET, MOODY_TARGET] = [300n, 301n];
/** The first are served by an app with `tick`, and the others by an app with `answer`, `renew` and `update_epoch`. */
const TICKING_JOBS = ["steady", "backlog", "dated", "counted", "guarded", "moody", "manual"];
const ANSWERING_JOBS = ["listener", "hooked", "pair", "coded", "polled", ...PAID_JOBS];
const EPOCH_ROUNDS = 12;
const EMITTER = 302n;
/** A poor keeper runs dry after a few calls. */
const POOR_FLOAT = 8_000n;
const appsOf = (jobs: string[]) => jobs.flatMap((job) => [appOf(job, 0), appOf(job, 1)]);
const GUARDED_APPS = appsOf(["guarded"]);
const POLLED_APPS = appsOf(["polled"]);

/** An Arcron registry and the jobs' apps, on the stand-in for algod. */
export class AlgorandWorld implements World {
  readonly keys: World["keys"];
  readonly sweepAccounts = SWEEP_ACCOUNTS;
  readonly registry = REGISTRY;
  readonly arcronRelays = RELAYS;
  readonly reserve = 100_000_000n;
  readonly float: bigint;
  readonly blockMs = ROUND_MS;
  readonly dailySpend = 4_500n;
  readonly leastBudget = 8;
  readonly settings = { chain: "algorand", genesis: "localnet", max_fee: this.coin(MAX_FEE) };
  readonly jobs: string[];
  readonly lies = LIES;
  readonly inventedReason = INVENTED_REASON;
  readonly moodyTask = "1";
  readonly #truth: Truth;
  readonly #random: Random;
  readonly #chain: AlgorandChain;
  readonly #landings: Landing[] = [];
  readonly #events = [];
  readonly #groups = new Map();
  #auditedRound = 0;
  #upkeeps = 0n;
  /** Since when the condition of each guarded or polled app has been true. */
  readonly #armedAtMs = new Map<bigint, number>();

  readonly mishaps = {
    // A fault's name is a fact for as long as the fault lasts.
    "rival keeper": () => () => {},
    congestion: () => {
      this.#chain.settings.feePerByte = this.#random.pick([10, 100]);
      return () => void Object.assign(this.#chain.settings, { feePerByte: 0 });
    },
    "early proposer": () => {
      this.#chain.settings.landsEarly = true;
      return () => void Object.assign(this.#chain.settings, { landsEarly: false });
    },
    "new task": () => void this.#register(STEADY_TARGET),
    "cancelled task": () => {
      const name = upkeepBoxName(BigInt(this.#random.between(0, Number(this.#upkeeps) - 1)));
      return void this.#chain.edit((state) => state.setBox(REGISTRY, name, undefined));
    },
  };

  constructor(truth: Truth, random: Random) {
    const { time, facts } = truth;
    this.#truth = truth;
    this.float = random.chance(0.12) ? POOR_FLOAT : this.reserve;
    const tooDear = this.float === POOR_FLOAT ? ["renewer", "polled"] : [];
    this.jobs = [...TICKING_JOBS, ...ANSWERING_JOBS].filter((job) => !tooDear.includes(job));
    this.keys = random.chance(0.15) ? REKEYED : KEYS;
    this.#random = random;
    this.#chain = new AlgorandChain(time);
    this.#chain.settings.olderNode = random.chance(0.2);
    this.#chain.edit((state) => {
      deploy(state, REGISTRY, registry);
      for (const [key, app] of RELAYS.entries()) {
        deploy(state, app, relay, this.keys[key].address);
        state.credit(appAddress(app), ACCOUNT_MINIMUM);
      }
      for (const app of [...appsOf(TICKING_JOBS), STEADY_TARGET, MOODY_TARGET])
        deploy(state, app, demoTarget);
      for (const app of [...appsOf(ANSWERING_JOBS), EMITTER]) deploy(state, app, jobTarget);
      for (const app of appsOf([...PAID_JOBS, "polled"])) state.credit(appAddress(app), 2n * ACCOUNT_MINIMUM);
      for (const [key, { address, isRekeyed }] of this.keys.entries()) {
        state.credit(address, this.float + ACCOUNT_MINIMUM);
        if (isRekeyed) state.changeAccount(address, () => ({ authAddress: KEYS[key].address }));
      }
      for (const address of [RIVAL, appAddress(REGISTRY), ...SWEEP_ACCOUNTS])
        state.credit(address, this.reserve);
    });
    for (const app of POLLED_APPS) this.#armedAtMs.set(app, time.nowMs());
    this.#register(STEADY_TARGET);
    this.#register(MOODY_TARGET);
    // More than can be tracked singly, so that they go in groups and are found by block.
    if (random.chance(0.1)) for (let more = 0; more < 4; more++) this.#register(STEADY_TARGET, 20);
    time.every(random.between(15_000, 45_000), () => this.#arm());
    time.every(ROUND_MS, () => {
      // While the balance is still what the last block left.
      this.landings();
      if (facts.holds("rival keeper")) time.after(random.between(0, 400), () => this.#race());
    });
  }

  sign(key: number, message: Uint8Array) {
    return sign(null, message, ed25519Key("pkcs8", asPkcs8(algosdk.seedFromMnemonic(KEYS[key].secret))));
  }

  nowMs() {
    return this.#truth.time.nowMs();
  }

  height() {
    return this.#chain.ledger.round;
  }

  actionOf(job: string, plan: JobPlan) {
    const when = job === "guarded" ? { call: "ready()bool" } : undefined;
    const to = appOf(job, plan.target);
    if (job === "wage") return wageAction(appAddress(to), plan, this);
    if (job === "renewer") return { to, call: RENEW, args: [{ pay: this.coin(RENEWAL) }] };
    if (job === "polled") return { to, call: UPDATE_EPOCH, args: [EPOCH_ROUNDS] };
    if (job === "payer") return { transfer: { to: appAddress(to), amount: this.coin(PAYMENT) } };
    return answeringAction(job, to, ANSWER) ?? { to, call: "tick()uint64", when };
  }

  eventFilter(fromStart?: boolean) {
    return { event: "Opened(uint64,address)", app: EMITTER, from_round: fromStart && FIRST_ROUND + 1 };
  }

  codeCall(target: number, item: number, step: number) {
    return { to: appOf("coded", target), call: ANSWER, args: [argumentOf(item, step)] };
  }

  emit(firstItem: number, count: number) {
    const appArgs = abiCall("open(uint64,uint64,address)void", firstItem, count, RIVAL);
    if (!this.#offer({ appIndex: EMITTER, appArgs })) throw new Error("The pool refused the emitter's call.");
    for (let item = firstItem; item < firstItem + count; item++) {
      this.#events.push({ item, atMs: this.#truth.time.nowMs() });
    }
  }

  events() {
    return this.#events;
  }

  dearestCost({ jobs }: Plan) {
    return 2n * MAX_FEE + (jobs.renewer ? RENEWAL : 0n);
  }

  coin(amount: bigint) {
    return `${Number(amount) / 1e6} ALGO`;
  }

  answer(request, node) {
    return answer(this.#chain, this.#truth, request, node);
  }

  staleView(lagMs: number, isFrozen: boolean) {
    return this.#chain.staleNode(lagMs, isFrozen);
  }

  fund(address: string, amount: bigint) {
    this.#chain.edit((state) => state.credit(address, amount));
  }

  setMoody(isRefusing: boolean) {
    const apps = [MOODY_TARGET, appOf("moody", 0), appOf("moody", 1)];
    this.#chain.edit((state) => setGlobals(state, apps, { refusing: BigInt(isRefusing) }));
  }

  sentIn({ path, body }) {
    return path === "/v2/transactions" ? this.#read(body) : [];
  }

  signedIn(flight) {
    return this.#read(flight.signed.bytes);
  }

  landings() {
    for (const [round, { transactions }] of this.#chain.ledger.blocks) {
      if (round <= this.#auditedRound) continue;
      this.#auditedRound = round;
      for (const { id, signed, inners } of transactions) {
        const { txn } = signed;
        if (String(txn.sender) === RIVAL) continue;
        const spent = txn.fee + (txn.payment?.amount ?? 0n) - (inners[1]?.signed.txn.payment?.amount ?? 0n);
        const timeMs = Math.floor(this.#chain.node.rounds.timeOfMs(round - 1) / 1_000) * 1_000;
        const left = txn.payment && this.spendable(String(txn.sender));
        const app = txn.applicationCall?.appIndex;
        const armedAtMs = this.#armedAtMs.get(app);
        this.#armedAtMs.delete(app);
        const nextEpochRound = round - (round % EPOCH_ROUNDS) + EPOCH_ROUNDS;
        if (POLLED_APPS.includes(app))
          this.#armedAtMs.set(app, this.#chain.node.rounds.timeOfMs(nextEpochRound - 1));
        const trueForMs = armedAtMs && this.#truth.time.nowMs() - armedAtMs;
        this.#landings.push({
          ...describe(txn, id),
          isIdle: RELAYS.includes(app) && inners.length === 0,
          height: round,
          timeMs,
          succeeded: true,
          spent,
          left,
          trueForMs,
        });
      }
    }
    return this.#landings;
  }

  spendable(address: string) {
    return this.#chain.ledger.state.account(address).amount - ACCOUNT_MINIMUM;
  }

  unfinished({ hasRegistry }: Plan, sinceMs: number) {
    const { rounds } = this.#chain.node;
    const late =
      hasRegistry && this.#live().find(({ nextRound }) => rounds.timeOfMs(Number(nextRound)) < sinceMs);
    return late ? `upkeep ${late.id} is still due from round ${late.nextRound}` : undefined;
  }

  #read(bytes: Uint8Array) {
    const text = Buffer.from(bytes).toString("base64");
    if (!this.#groups.has(text)) {
      const wasLiedTo = this.#truth.facts.ever("inflates the round");
      const members = decodeGroup(bytes).map(({ txn }) => ({
        ...describe(txn, txn.txID()),
        isFromFalseCount: wasLiedTo && txn.firstValid > this.#chain.ledger.round + 100,
      }));
      this.#groups.set(text, members);
    }
    return this.#groups.get(text);
  }

  #globals(app: bigint) {
    return this.#chain.ledger.state.apps.get(app).globals;
  }

  #arm() {
    this.landings();
    const idle = GUARDED_APPS.filter((app) => this.#globals(app).ready === 0n);
    for (const app of idle) this.#armedAtMs.set(app, this.#truth.time.nowMs());
    if (idle.length > 0) this.#chain.edit((state) => setGlobals(state, idle, { ready: 1n }));
  }

  #register(target: bigint, intervalRounds = this.#random.pick([10, 15, 20])) {
    const round = BigInt(this.#chain.ledger.round);
    const policy = BigInt(this.#random.between(0, 1));
    const feeCap = this.#random.pick([0n, 12_000n]);
    const seed = {
      target,
      callArgs: [TICK],
      intervalRounds: BigInt(intervalRounds),
      policy,
      // Only the higher fee pays for a relay.
      fee: this.#random.pick([4_000n, 6_000n]),
      feeCap,
      balance: 10n ** 8n,
    };
    this.#chain.edit((state) => seedUpkeeps(state, round, REGISTRY, [seed]));
    this.#upkeeps += 1n;
  }

  #live() {
    return Array.from({ length: Number(this.#upkeeps) }, (_, index) => BigInt(index)).flatMap((id) => {
      const box = this.#chain.ledger.state.boxes.get(boxKey(REGISTRY, upkeepBoxName(id)));
      return box ? { id, ...decodeUpkeep(box) } : [];
    });
  }

  #race() {
    const { round } = this.#chain.ledger;
    for (const { id, target } of this.#live().filter(({ nextRound }) => nextRound <= round + 1)) {
      this.#offer({
        appIndex: REGISTRY,
        appArgs: [EXECUTE, algosdk.encodeUint64(id)],
        boxes: [{ appIndex: 0, name: upkeepBoxName(id) }],
        foreignApps: [target],
      });
    }
  }

  /** Makes a call as somebody else, and returns whether the pool took it. */
  #offer(call: object) {
    const { round, genesis } = this.#chain.ledger;
    const txn = algosdk.makeApplicationNoOpTxnFromObject({
      sender: RIVAL,
      suggestedParams: {
        firstValid: round,
        lastValid: round + 10,
        flatFee: true,
        fee: 3_000,
        minFee: 1_000,
        genesisID: genesis.id,
        genesisHash: genesis.hash,
      },
      ...call,
    });
    return this.#chain.offer(membersOf([new algosdk.SignedTransaction({ txn })]));
  }
}

function deploy(state: State, id: bigint, { artifact, initialGlobals }, creator = RIVAL) {
  const [approvalProgram, clearProgram] = ["approval", "clear"].map((name) =>
    Buffer.from(artifact.byteCode[name], "base64"),
  );
  const app = { creator, extraPages: 0, schema: artifact.state.schema.global, deposit: 0n };
  state.apps.set(id, { ...app, approvalProgram, clearProgram, globals: initialGlobals });
}

function setGlobals(state: State, ids: bigint[], changes: object) {
  for (const id of ids) {
    const app = state.apps.get(id);
    state.apps.set(id, { ...app, globals: { ...app.globals, ...changes } });
  }
}
