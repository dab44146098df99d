import type { Plan } from "./plan.ts";
import type { Random } from "./random.ts";
import type { Witness } from "./witness.ts";

interface Decision {
  /** Each decision has a number of its own, which it stores and puts in its calls. */
  item: number;
  run: string;
  isSkip: boolean;
}

/** The code of the job `coded`. It checks what the keeper tells it against what is on the chain. */
export class Code {
  /** Set by a fault. */
  trouble?: "throws" | "hangs" | "is slow";
  readonly #witness: Witness;
  readonly #random: Random;
  readonly #decisions: Decision[] = [];
  /** How each run ended, as its handler heard. */
  readonly #handled = new Map<string, string>();

  constructor(witness: Witness, random: Random) {
    this.#witness = witness;
    this.#random = random;
  }

  async run({ kind, run, storage, txIds }, plan: Plan) {
    const { time, world, facts } = this.#witness;
    const { trouble } = this;
    this.#witness.note(`  code ${kind} ${run.key} ${storage.get("last")} ${trouble ?? ""}`);
    if (kind === "decide") this.#checkQuestion(run.key, Number(storage.get("last") ?? 0));
    else this.#checkEnding(run.key, kind, txIds);
    if (trouble) facts.mark("code trouble");
    if (trouble === "hangs") await new Promise(() => {});
    await time.sleep(
      trouble === "is slow" ? this.#random.between(5_000, 25_000) : this.#random.between(5, 300),
    );
    if (trouble === "throws") return { kind: "error", message: "the price feed is down", output: [] };
    if (kind !== "decide") return { kind: "done", storage, output: [] };

    const decision = { item: this.#decisions.length + 1, run: run.key, isSkip: this.#random.chance(0.2) };
    this.#decisions.push(decision);
    const answer = { storage: new Map([["last", String(decision.item)]]), output: [] };
    if (decision.isSkip) return { ...answer, kind: "skip", note: "unchanged" };
    const calls = [0, 1].map((step) => world.codeCall(plan.jobs.coded.target, decision.item, step));
    return { ...answer, kind: "calls", calls, handlers: { onSuccess: true, onFailure: true } };
  }

  /** A run whose call has landed, and whose handler has not been called. */
  unhandled(untilMs: number) {
    if (this.#witness.facts.ever("job removed: coded")) return undefined;
    const landed = this.#landed().find(({ run, timeMs }) => timeMs < untilMs && !this.#handled.has(run));
    return landed && `no handler has been called for the run ${landed.run} of coded`;
  }

  #checkQuestion(run: string, storedItem: number) {
    const witness = this.#witness;
    // A job that leaves the config loses its state.
    if (witness.facts.ever("job removed: coded")) return;
    const landed = this.#landed();
    const again = landed.find((each) => each.run === run);
    if (again) witness.fail("decided once", `the run ${run} was decided again after ${again.id}`, [again.id]);
    const newer = landed.find(({ item }) => item > storedItem);
    if (newer)
      witness.fail("storage agrees", `${newer.id} landed, and its decision is not stored`, [newer.id]);

    const stored = this.#decisions[storedItem - 1];
    const isKnownToFail = this.#handled.get(stored?.run) === "failure";
    if (!stored || stored.isSkip || isKnownToFail || landed.some(({ item }) => item === storedItem)) return;
    const detail = `decision ${storedItem} is stored, and it neither landed nor was reported as failed`;
    witness.fail("storage agrees", detail, witness.txIdsOf("coded", stored.run));
  }

  #checkEnding(run: string, kind: string, txIds: string[] = []) {
    const witness = this.#witness;
    const mayHaveForgotten = witness.facts.ever("crash", "deploy", "expired lease", "spent quota", "command");
    if (this.#handled.has(run) && !mayHaveForgotten) {
      witness.fail("handled once", `a handler was called twice for the run ${run}`);
    }
    this.#handled.set(run, kind);
    const landed = this.#landed().filter((each) => each.run === run).length;
    if ((kind === "success") !== (landed === 2) && !witness.facts.ever("job removed: coded")) {
      const concerned = [...txIds, ...witness.txIdsOf("coded", run)];
      witness.fail("storage agrees", `the code heard of ${kind}, and ${landed} of 2 calls landed`, concerned);
    }
  }

  #landed() {
    return this.#witness.world
      .landings()
      .filter(({ succeeded, purpose }) => succeeded && purpose.job === "coded")
      .map(({ id, timeMs, purpose }) => ({ id, timeMs, ...this.#decisions[purpose.item - 1] }));
  }
}
