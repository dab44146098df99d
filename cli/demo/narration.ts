import { ALGO, formatAmount } from "../../keeper/core/amount.ts";
import type { LogEvent } from "../local/log-lines.ts";
import { asText } from "../run/log-format.ts";
import { columns, paint, plain } from "../support/output.ts";
import type { Scene } from "./scene.ts";

/** The keeper's routine, which would bury what there is to see. */
const UNTOLD = /^(started|scan|heartbeat|aligning|sent|blackout|execute_failed|starved|chore_done)$/;

/** Returns undefined for a routine event. One that the demo does not expect is shown as `run` would show it. */
export function narrate(event: LogEvent, scenes: Scene[]): string | undefined {
  switch (event.event) {
    case "demo_ready":
      return opening(event, scenes);
    case "demo_ended":
      return closing(event.counters as Record<string, Record<string, number>>);
    case "executed":
      return line(event, paint("green", "executed"), execution(event, scenes));
    case "alert":
      return event.status === "problem"
        ? line(event, paint("yellow", "alert   "), String(event.text))
        : undefined;
    default:
      return UNTOLD.test(event.event) ? undefined : asText(event);
  }
}

function opening({ url, admin_token }: LogEvent, scenes: Scene[]): string {
  const casts = scenes.map(({ name, node, cast }) => {
    const roles = columns([...cast].map(([task, label]) => [`  ${task}`, label]));
    return `${paint("bold", name)} is ${node}\n${roles}`;
  });
  const doors = columns([
    ["Dashboard", paint(["bold", "cyan"], `${url}/`)],
    ["Admin token", String(admin_token)],
  ]);
  return ["\nEdgekeeper's real Worker is running in workerd. Ctrl-C stops it.", ...casts, `${doors}\n`].join(
    "\n\n",
  );
}

function execution(event: LogEvent, scenes: Scene[]): string {
  const cast = scenes.find(({ name }) => name === event.network)?.cast;
  const tasks = [event.job ?? event.upkeep_id ?? event.tasks]
    .flat()
    .map((task) => `${task} (${cast?.get(String(task))})`);
  const earned = event.fee_collected && `, earned ${formatAmount(BigInt(String(event.fee_collected)), ALGO)}`;
  return `${tasks.join(" and ")}${earned ?? ""}, tx ${String(event.tx_id).slice(0, 10)}…`;
}

function closing(counters: Record<string, Record<string, number>>): string {
  const rows = Object.entries(counters).map(([network, counts]) => [
    `  ${network}`,
    Object.entries(counts)
      .map(([name, count]) => `${name}: ${count}`)
      .join(", "),
  ]);
  return `\nStopped. The contracts' own counters, read from the chains:\n${columns(rows)}`;
}

function line({ time, network }: LogEvent, verb: string, text: string): string {
  return `${paint("dim", String(time).slice(11, 19))}  ${String(network).padEnd(8)}  ${verb}  ${plain(text)}`;
}
