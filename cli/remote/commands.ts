import { z } from "zod";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import { plain, printResult } from "../support/output.ts";
import { Refused, RemoteKeeper, soleNetwork } from "./keeper.ts";
import type { RemoteOptions } from "./options.ts";

const CONFLICT = 409;

const Retry = z.object({ outcome: z.string(), tx_id: z.string().optional(), reason: z.string().optional() });
const Accepted = z.object({ outcome: z.enum(["queued", "repeat"]), run: z.string() });
const Done = z.object({ ok: z.literal(true) });
const Cleared = z.object({ cleared: z.int() });

/** Resolves to the exit code. */
export async function retryNow(id: string, options: RemoteOptions & { run?: string }): Promise<number> {
  const keeper = new RemoteKeeper(options);
  const network = soleNetwork(await keeper.networks());
  const query = options.run === undefined ? "" : `?${new URLSearchParams({ run: options.run })}`;
  const result = await keeper
    .post(network, `retry-now/${encodeURIComponent(id)}${query}`, Retry)
    .catch((error): z.infer<typeof Retry> => {
      if (error instanceof Refused && error.status === CONFLICT)
        return { outcome: "skipped", reason: error.message };
      throw error;
    });
  printResult(options, result, () =>
    plain(`${network} ${id} ${result.outcome}: ${result.tx_id ?? result.reason}`),
  );
  return result.outcome === "sent" ? 0 : EXIT_BAD_ANSWER;
}

export async function trigger(job: string, options: RemoteOptions & { key?: string }): Promise<void> {
  const { key } = options;
  if (key !== undefined && !/^[ -~]{1,200}$/.test(key))
    throw new BadInput("--key: use 1 to 200 ASCII characters");
  const keeper = new RemoteKeeper(options);
  const network = soleNetwork(await keeper.networks());
  const headers: Record<string, string> = key === undefined ? {} : { "idempotency-key": key };
  const result = await keeper.post(network, `run/${encodeURIComponent(job)}`, Accepted, headers);
  const words = result.outcome === "queued" ? "queued" : "was started before";
  printResult(options, result, () => plain(`${network} ${job} ${words}: ${result.run}`));
}

export async function clearBackoff(id: string | undefined, options: RemoteOptions): Promise<void> {
  const networks = await postForTaskOrAll("clear-backoff", id, Cleared, options);
  const cleared = networks.reduce((sum, network) => sum + network.cleared, 0);
  printResult(options, { cleared, networks }, () =>
    networks.map(({ name, cleared }) => plain(`${name}: ${cleared} cleared`)).join("\n"),
  );
}

export async function pauseOrResume(
  order: "pause" | "resume",
  id: string | undefined,
  options: RemoteOptions,
): Promise<void> {
  const networks = await postForTaskOrAll(order, id, Done, options);
  const words = `${id === undefined ? "" : ` ${id}`} ${order}d`;
  printResult(options, { task: id, networks }, () =>
    networks.map(({ name }) => plain(name + words)).join("\n"),
  );
}

/** Gives a command for one task, or without an id to each network. */
async function postForTaskOrAll<Answer>(
  command: string,
  id: string | undefined,
  answer: z.ZodType<Answer>,
  options: RemoteOptions,
): Promise<({ name: string } & Answer)[]> {
  const keeper = new RemoteKeeper(options);
  const names = await keeper.networks();
  const path = id === undefined ? command : `${command}?${new URLSearchParams({ task: id })}`;
  return Promise.all(
    (id === undefined ? names : [soleNetwork(names)]).map(async (name) => ({
      name,
      ...(await keeper.post(name, path, answer)),
    })),
  );
}
