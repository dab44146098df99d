// A call to a mistyped address succeeds every time, and is paid for, so the keeper asks for each target's code.
import type { Address, Hex } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import { getCode } from "../node/queries.ts";
import type { Call, FollowingCall, Reader } from "../types.ts";
import type { Question, Round } from "./round.ts";

/** Job code can name any number of targets, and forgetting them costs only a call each. */
const MAX_REMEMBERED = 5_000;

const CODE: Question<Address, Hex> = {
  forms: [{ uses: ["eth_getCode"], query: getCode }],
  control: (address) => address,
};

export function withFollowers(call: Call): FollowingCall[] {
  return [call, ...(call.followedBy ?? [])];
}

/** The targets that are called with data, and have not yet been seen to have code. */
export function unknownTargets({ memory }: Reader, calls: FollowingCall[]): Address[] {
  const withInner = calls.flatMap((call) => [call, ...(call.wraps?.calls ?? [])]);
  const targets = withInner.filter(({ data }) => data !== "0x").map(({ to }) => to);
  return [...new Set(targets)].filter((to) => !memory.contracts.has(to));
}

/** For each doubtful target, "missing" if it has no code, or else the fault that left this unknown. */
export function findMissingCode(
  reader: Reader,
  round: Round,
  calls: FollowingCall[],
): () => Promise<Map<Address, "missing" | NodeFault>> {
  const { contracts } = reader.memory;
  const targets = unknownTargets(reader, calls);
  const answers = round.add(CODE, targets);
  return async () => {
    const codes = await answers();
    const doubtful = new Map<Address, "missing" | NodeFault>();
    if (contracts.size > MAX_REMEMBERED) contracts.clear();
    for (const [index, target] of targets.entries()) {
      const code = codes[index];
      if (code === "0x") doubtful.set(target, "missing");
      else if (code instanceof NodeFault) doubtful.set(target, code);
      else if (code) contracts.add(target);
    }
    return doubtful;
  };
}
