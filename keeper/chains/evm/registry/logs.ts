import { decodeEventLog, type Hex, toEventSelector } from "viem";
import { registryAbi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import type { EventLog } from "../node/replies.ts";
import type { RegistryContext } from "./context.ts";

type RegistryEvent = Extract<(typeof registryAbi)[number], { type: "event" }>;
type EventName = RegistryEvent["name"];

/** Topics are hashed once, because viem would hash every signature in the ABI for each log. */
const EVENTS = new Map(
  registryAbi
    .filter((item) => item.type === "event")
    .map((event) => [event.name, { event, topic: toEventSelector(event) }]),
);

export function topicsOf(...names: EventName[]): Hex[] {
  return names.flatMap((name) => EVENTS.get(name)?.topic ?? []);
}

/** The registry's own events of one kind. A target can emit look-alikes, from its own address. */
export function eventsIn<Name extends EventName, Log extends EventLog>(
  registry: RegistryContext,
  logs: Log[],
  name: Name,
) {
  const { event, topic } = EVENTS.get(name) ?? {};
  const abi = [event] as unknown as typeof registryAbi;
  const address = registry.address.toLowerCase();
  return logs
    .filter((log) => log.address === address && log.topics[0] === topic)
    .map((log) => {
      const topics = log.topics as [Hex, ...Hex[]];
      return { log, args: decodeEventLog({ abi, eventName: name, topics, data: log.data }).args };
    });
}
