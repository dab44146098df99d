import type { Log } from "./ports/context.ts";
import type { Redact } from "./redact.ts";
import type { Clock } from "./time.ts";

const { rawJSON } = JSON as JSON & { rawJSON(digits: string): unknown };

/** One JSON object a line. Amounts are exact JSON numbers, as in Arcron's log. */
export function jsonLog(
  from: string | { name: string; signer?: string },
  clock: Clock,
  redact: Redact,
  write: (line: string) => void,
): Log {
  const { name: network, signer } = typeof from === "string" ? { name: from } : from;
  return (event, fields) => {
    const line = { time: new Date(clock.nowMs()).toISOString(), event, network, signer, ...fields };
    write(
      JSON.stringify(line, (_key, value) => {
        if (typeof value === "bigint") return rawJSON(value.toString());
        return typeof value === "string" ? redact(value) : value;
      }),
    );
  };
}

/** Keeps lines until `release`, each with the time at which it was logged. */
export function heldLog(target: Log, clock: Clock): { log: Log; release(): void } {
  const held: Parameters<Log>[] = [];
  return {
    log: (event, fields) =>
      void held.push([event, { time: new Date(clock.nowMs()).toISOString(), ...fields }]),
    release() {
      for (const line of held.splice(0)) target(...line);
    },
  };
}
