/** What the keeper cannot see through, with the checks that it puts out of reach for the transaction concerned. */
const CHECKS_EXCUSED = {
  "undone after it was final": [
    "no tick lost",
    "condition",
    "daily_spend",
    "sweep reserve",
    "in order",
    "storage agrees",
    "daily_amount",
  ],
  "failure undone after it was final": ["runs once", "one record", "answered once"],
  "event undone after it was final": ["no tick lost", "answered once"],
  "invented confirmation": [
    "no tick lost",
    "one at a time",
    "condition",
    "true alerts",
    "storage agrees",
    "earnings",
  ],
  "in flight when its signer left": ["storage agrees"],
  "invented refusal": ["no false backoff"],
  "signed on an overstated balance": ["sweep reserve"],
  "signed by a fast clock with no fresh block": ["never early"],
  "signed for an overstated height": ["never early", "runs once"],
  "cannot be replaced": ["prompt recovery"],
};

type Reason = keyof typeof CHECKS_EXCUSED;

/** An excuse is granted when a false answer is served, and covers only the transaction that the answer was about. */
export class Excuses {
  /** The checks that some transaction of this run could be excused from. */
  readonly granted = new Set<string>();
  /** The checks that this run would have failed without an excuse. */
  readonly used = new Set<string>();
  readonly #checksByTx = new Map<string, Set<string>>();

  grant(reason: Reason, txId: string) {
    if (!this.#checksByTx.has(txId)) this.#checksByTx.set(txId, new Set());
    for (const check of CHECKS_EXCUSED[reason]) {
      this.#checksByTx.get(txId).add(check);
      this.granted.add(check);
    }
  }

  /** A replacement at a higher price is the same call, made from the same answers. */
  inherit(txId: string, firstTxId: string) {
    if (this.#checksByTx.has(firstTxId)) this.#checksByTx.set(txId, this.#checksByTx.get(firstTxId));
  }

  has(check: string, txId?: string) {
    return this.#checksByTx.get(txId)?.has(check) ?? false;
  }

  /** Whether one of these transactions is excused from the check. If so, the run counts as excused. */
  use(check: string, txIds: (string | undefined)[]) {
    const isExcused = txIds.some((txId) => this.has(check, txId));
    if (isExcused) this.used.add(check);
    return isExcused;
  }

  /** For a claim that concerns no transaction, and that only repeats what a node has just said. */
  believed(check: string) {
    this.granted.add(check);
    this.used.add(check);
  }
}
