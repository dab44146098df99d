import { ABIMethod, ABIType, abiTypeIsTransaction } from "algosdk";
import type { Call, Draft, Payload } from "../../keeper/chains/algorand/types.ts";
import { inFieldOrder } from "../../keeper/config/abi-values.ts";
import { readAbiValue } from "../../keeper/config/algorand/abi-value.ts";
import type { AlgorandEventFilter } from "../../keeper/config/algorand/event-filter.ts";
import type { AlgorandAction, AlgorandJob } from "../../keeper/config/types.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { type ChainSimulation, formatArgument, type ShownCall, UNMATCHED } from "./types.ts";

const MAX_UNPACKED_ARGUMENTS = 15;

export function algorandSimulation({ event: filter, action }: AlgorandJob): ChainSimulation {
  return {
    eventWith(written, round) {
      // This method is called only for a job that has an event.
      const trigger = filter as AlgorandEventFilter;
      const { selector, tuple, names } = trigger.type;
      const data = Buffer.concat([selector, tuple.encode(readAbiValue(tuple, inFieldOrder(written, names)))]);
      const event = trigger.match(data);
      if (typeof event !== "object") throw new BadInput(UNMATCHED);
      const log = { app: trigger.apps[0], round, data: Uint8Array.from(data) };
      return { kind: "event", height: round, event, log };
    },

    async eventIn() {
      throw new BadInput(
        "--tx: algod cannot look up a past transaction. Give the event's values with --event",
      );
    },

    async show(calls, tx) {
      const unpriced = (calls as Call[]).flatMap(({ bodies }) =>
        bodies.map((body) => ({ body, fee: undefined })),
      );
      const drafts = tx ? (tx.payload as Payload).drafts : unpriced;
      const methods = methodsOf(action);
      return drafts.map(({ body, fee }) => ({ ...shown(body, methods), fee }));
    },
  };
}

function shown(body: Draft["body"], methods: ABIMethod[]): ShownCall {
  switch (body.type) {
    case "padding":
      return { to: "a new app", call: "padding, which makes room for references and opcodes", value: 0n };
    case "transfer":
      return body.asset === undefined
        ? { to: body.to, call: "a payment", value: body.amount }
        : { to: body.to, call: `a transfer of ${body.amount} of asset ${body.asset}`, value: 0n };
    case "call": {
      const data = body.appArgs.map(formatArgument);
      return { to: String(body.appId), call: inWords(body.appArgs, methods), data, value: 0n };
    }
  }
}

function methodsOf(action: AlgorandAction): ABIMethod[] {
  if (action.kind === "code")
    return action.allow.flatMap(({ method }) => (method ? ABIMethod.fromSignature(method.signature) : []));
  return action.steps
    .filter(({ text }) => /^\w+\(.*\)\S+$/.test(text))
    .map(({ text }) => ABIMethod.fromSignature(text));
}

function inWords([selector, ...encoded]: Uint8Array[], methods: ABIMethod[]): string {
  if (!selector) return "a bare call";
  const method = methods.find((each) => Buffer.from(each.getSelector()).equals(selector));
  if (!method) return "a call with raw arguments";
  // ARC-4 packs the arguments past the 14th into one tuple, and those are left in hex below the call.
  if (method.args.length > MAX_UNPACKED_ARGUMENTS) return method.getSignature();
  const args = method.args.map(({ type }) => {
    if (type instanceof ABIType) return formatArgument(type.decode(encoded.shift() ?? new Uint8Array()));
    return abiTypeIsTransaction(type)
      ? `the ${type} above`
      : `${type} ${encoded.shift()?.[0]} of its references`;
  });
  return `${method.name}(${args.join(", ")})`;
}
