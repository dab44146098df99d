// `via`: the contract that makes a job's calls for it.
import { type Hex, isHash, stringToHex } from "viem";
import type { z } from "zod";
import { BadInput } from "../../core/bad-input.ts";
import { field, refuse, table } from "../fields.ts";
import { evmAddress } from "./keys.ts";
import type { Via } from "./types.ts";

const KINDS = ["safe", "roles", "gelato_proxy"] as const;
/** Zodiac's tools store a role's name in 32 bytes, which end with a zero. */
const MAX_ROLE_NAME_BYTES = 31;

const writtenVia = table({
  safe: evmAddress.describe("A Safe that has the keeper as a module.").optional(),
  roles: evmAddress.describe("A Zodiac Roles modifier, version 2.").optional(),
  role: field("string", readRole).describe("The keeper's role there: its name, or its key.").optional(),
  gelato_proxy: evmAddress.describe("A Gelato proxy that the keeper owns.").optional(),
  multi_send: evmAddress
    .describe("Safe's MultiSendCallOnly. By default it is looked for at its usual addresses.")
    .optional(),
});

export const viaTable = writtenVia.transform(readVia).describe("Make the job's calls from this contract.");

function readVia(via: z.output<typeof writtenVia>, context: z.RefinementCtx): Via {
  const [kind, ...others] = KINDS.filter((each) => via[each]);
  const address = kind && via[kind];
  if (!address || others.length > 0) return refuse(context, [], `give exactly one of: ${KINDS.join(", ")}`);
  const { role, multi_send: multiSend } = via;
  if (kind === "roles") {
    if (role) return { kind, address, multiSend, role };
    return refuse(context, ["role"], 'missing. Add the keeper\'s role, as in role = "harvester"');
  }
  if (role) refuse(context, ["role"], "only `roles` has roles. Remove role");
  if (multiSend && kind === "gelato_proxy") {
    refuse(context, ["multi_send"], "a Gelato proxy batches calls by itself. Remove multi_send");
  }
  return { kind, address, multiSend };
}

function readRole(value: unknown): Hex {
  if (typeof value === "string" && isHash(value)) return value.toLowerCase() as Hex;
  const isName = typeof value === "string" && value !== "" && !value.startsWith("0x");
  if (isName && new TextEncoder().encode(value).length <= MAX_ROLE_NAME_BYTES) {
    return stringToHex(value, { size: 32 });
  }
  throw new BadInput(
    `write the role's name, of up to ${MAX_ROLE_NAME_BYTES} bytes and in quotes, or its key: 0x and 64 hex digits`,
  );
}
