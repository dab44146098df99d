import { type Address, stringify } from "viem";
import type { EvmJob } from "../../../config/types.ts";
import type { JobDescription } from "../../../core/ports/jobs.ts";
import { fingerprint } from "../../fingerprint.ts";
import { nameOf } from "../via/contracts.ts";
import { safesOf } from "../via/module-calls.ts";
import type { Action } from "./action.ts";
import { callAction } from "./actions/call.ts";
import { callsAction } from "./actions/calls.ts";
import { codeAction } from "./actions/code.ts";
import { resolverAction } from "./actions/resolver.ts";
import { transferAction } from "./actions/transfer.ts";
import { upkeepAction } from "./actions/upkeep.ts";

export interface ListedJob {
  settings: EvmJob;
  action: Action;
  description: JobDescription;
}

/** Works out once what the config says of each job, because a pass may have thousands of jobs. */
export function catalogue(jobs: EvmJob[], keeper: Address): Map<string, ListedJob> {
  return new Map(
    jobs.map((settings) => {
      const action = actionOf(settings, keeper);
      const { target, call, condition } = action;
      const { via } = settings;
      const description = {
        target,
        call,
        condition: condition?.signature,
        checksEachRun: typeof condition?.check === "function",
        via: via && nameOf(via),
        proxies: safesOf(settings),
        fingerprint: fingerprint(
          stringify([settings.action, settings.value, settings.gasLimit, ...(via ? [via] : [])]),
        ),
      };
      return [settings.name, { settings, action, description }];
    }),
  );
}

export function actionOf({ action, value, event, code }: EvmJob, caller: Address): Action {
  const context = { caller, value, isOnEvent: event !== undefined };
  switch (action.kind) {
    case "call":
      return callAction(action, context);
    case "calls":
      return callsAction(action, context);
    case "transfer":
      return transferAction(action, context);
    case "upkeep":
      return upkeepAction(action, context);
    case "resolver":
      return resolverAction(action, context);
    case "code":
      return codeAction(action, code?.path ?? "");
  }
}
