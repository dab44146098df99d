import { setTimeout as sleep } from "node:timers/promises";
import type { KeyContext } from "../../keeper/chains/keys/key.ts";

/** A command reaches a KMS with no budget of requests, and on the machine's own clock. */
export const KEY_CONTEXT: KeyContext = {
  fetch: (url, init) => fetch(url, init),
  clock: { nowMs: Date.now, sleep },
};
