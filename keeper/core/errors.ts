/** No node gave a usable answer. This is never a task's fault, so no task backs off. */
export class NodeFault extends Error {
  override name = "NodeFault";
}

/** No relay of `send_rpc` gave a usable answer. */
export class RelayFault extends NodeFault {
  override name = "RelayFault";
}

/** The key did not sign, or signed wrongly. This is neither a node's fault nor a task's. */
export class SignerFault extends Error {
  override name = "SignerFault";
  readonly fix: string;
  /** Whether it will last until the operator acts, as a denial does and an outage does not. */
  readonly needsOperator: boolean;

  constructor(message: string, fix: string, needsOperator: boolean) {
    super(message);
    this.fix = fix;
    this.needsOperator = needsOperator;
  }
}

/** This invocation has made all the requests it may. The next one carries on at once. */
export class BudgetSpent extends Error {
  override name = "BudgetSpent";
}

/** The chain is not what the config says it is. Only the operator can mend that. */
export class Misconfigured extends Error {
  override name = "Misconfigured";
}

/** The pass outlived its lease, and may neither write nor send. */
export class LeaseLost extends Error {
  override name = "LeaseLost";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
