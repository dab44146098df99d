// A Gelato resolver returns whether to call, and the calldata to send.
import type { ResolverAction } from "../../../../config/types.ts";
import { BadInput } from "../../../../core/bad-input.ts";
import type { Action, ActionContext } from "../action.ts";
import { checkOf } from "../condition.ts";

export function resolverAction(action: ResolverAction, { caller, value }: ActionContext): Action {
  const { to, signature, selector, resolver } = action;
  return {
    target: to,
    call: signature,
    condition: {
      signature: resolver.signature,
      hasPayload: true,
      explainsFalse: true,
      check: checkOf(resolver, caller),
    },
    calls(_input, payload) {
      // Without this check, a resolver could make the keeper call any function of the target, such as `transfer`.
      const asked = payload.slice(0, 10);
      if (asked === selector) return [{ to, data: payload, value }];
      throw new BadInput(`its resolver asked for ${asked}, but the job may call only ${signature}`);
    },
  };
}
