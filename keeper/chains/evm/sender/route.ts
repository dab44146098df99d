// Where a flight's newest bytes may be sent. Nothing else decides this.
import type { EvmConfig } from "../../../config/types.ts";
import { carriesCall, type EvmFlight } from "./flight.ts";

export type Route = "rpc" | "send_rpc";

/** Returns undefined for a private call once `send_rpc` has left the config. Those bytes are never sent again. */
export function routeOf(flight: EvmFlight, { sendRpc }: Pick<EvmConfig, "sendRpc">): Route | undefined {
  // A no-op reveals nothing, and has to free its nonce even if every relay is down.
  if (!carriesCall(flight)) return "rpc";
  if (sendRpc) return "send_rpc";
  return flight.signed.isPrivate ? undefined : "rpc";
}

export function isPrivateCall(flight: EvmFlight): boolean {
  return flight.signed.isPrivate === true && carriesCall(flight);
}

/** When a relay last took the flight's newest bytes, if they are a private call and one has. */
export function relayedAtMs(flight: EvmFlight): number | undefined {
  const { relayedAtMs: atMs, pricedAtMs } = flight.signed;
  return carriesCall(flight) && atMs !== undefined && atMs >= pricedAtMs ? atMs : undefined;
}
