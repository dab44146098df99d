import type { ErrorMessages } from "../../../config/types.ts";
import type { Algod } from "../node/algod.ts";

const INTCBLOCK = 0x20;
const BYTECBLOCK = 0x26;
/** algod names each program on the stack, the innermost first. */
const FAILURE_SITE = /Details: app=(\d+), pc=(\d+)/g;

/** Puts a program's failure in its contract's own words, for the apps that a job gives an `abi` for. */
export class ContractErrors {
  readonly #algod: Algod;
  readonly #messages: Map<bigint, ErrorMessages>;
  readonly #constantsEnds = new Map<bigint, Promise<number | undefined>>();

  constructor(algod: Algod, messages: Map<bigint, ErrorMessages>) {
    this.#algod = algod;
    this.#messages = messages;
  }

  /** Returns the failure as it is when no ABI has a message for it. */
  async explain<Failure extends { reason: string }>(failure: Failure): Promise<Failure> {
    for (const [, app = "", pc] of failure.reason.matchAll(FAILURE_SITE)) {
      const message = await this.#messageAt(BigInt(app), Number(pc));
      if (message) return { ...failure, reason: `${message} (app=${app}, pc=${pc})` };
    }
    return failure;
  }

  async #messageAt(app: bigint, pc: number): Promise<string | undefined> {
    const messages = this.#messages.get(app);
    if (!messages?.skipsConstants) return messages?.byPc.get(pc);
    const end = await this.#constantsEnd(app);
    if (end === undefined) return undefined;
    // Tools disagree on whether to count from the constants' last byte or from the one after it.
    const [one, other] = [messages.byPc.get(pc - end), messages.byPc.get(pc - end - 1)];
    return one && other && one !== other ? undefined : (one ?? other);
  }

  #constantsEnd(app: bigint): Promise<number | undefined> {
    const end =
      this.#constantsEnds.get(app) ??
      this.#algod.application(app).then(
        (params) => params && constantsEnd(params["approval-program"]),
        // The node's own words will do, and the failure itself must not be lost.
        () => undefined,
      );
    this.#constantsEnds.set(app, end);
    return end;
  }
}

/** The pc of the last byte of the constant blocks that open a program. */
function constantsEnd(program: Uint8Array): number {
  let at = 1;
  const varint = () => {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = program[at++] ?? 0;
      value += (byte & 0x7f) * 2 ** shift;
    }
    return value;
  };
  for (let opcode = program[at]; opcode === INTCBLOCK || opcode === BYTECBLOCK; opcode = program[at]) {
    at += 1;
    for (let left = varint(); left > 0 && at < program.length; left--) {
      const value = varint();
      if (opcode === BYTECBLOCK) at += value;
    }
  }
  return at - 1;
}
