import { Buffer } from "node:buffer";
import type { Program } from "../call.ts";
import { NotModelled } from "../errors.ts";
import { arc4Program } from "./arc4.ts";
import { jobTarget } from "./job-target.ts";
import { registry } from "./registry.ts";
import { relay } from "./relay.ts";
import { demoTarget, testTarget } from "./targets.ts";

const MODELLED = [registry, relay, demoTarget, testTarget, jobTarget].map((model) => ({
  bytecode: Buffer.from(model.artifact.byteCode.approval, "base64"),
  program: arc4Program(model),
}));

/** Any version, `pushint 1`, then `return` or pairs of `!`: the apps that add opcodes to a group, or use some up. */
const APPROVES_ALL = /^..8101(43|(1414)*)$/;
/** The version and the operand of `pushint`. Each other byte is one opcode. */
const BYTES_THAT_COST_NOTHING = 2;

/** Bytecode is recognised, never interpreted. */
export function programFor(bytecode: Uint8Array): Program {
  const known = MODELLED.find((model) => model.bytecode.equals(bytecode));
  if (known) return known.program;
  if (APPROVES_ALL.test(Buffer.from(bytecode).toString("hex")))
    return { run: (call) => call.spend(bytecode.length - BYTES_THAT_COST_NOTHING), pcOf: () => 0 };
  throw new NotModelled("this program: it runs no TEAL, and knows only the contracts in contracts/algorand");
}
