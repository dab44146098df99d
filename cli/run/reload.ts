import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../keeper/core/errors.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import type { LocalWorker } from "../local/worker.ts";
import { redacted } from "../support/output.ts";
import type { Loaded } from "./load.ts";
import type { RunLog } from "./run-log.ts";
import { waitForChange } from "./watch.ts";

/** What mends a failed load may be a file that is not watched yet, or an `npm install`. */
const RETRY_MS = 15 * SECOND_MS;

interface Reloading {
  worker: Pick<LocalWorker, "redeploy" | "operate">;
  log: Pick<RunLog, "print">;
  loadAgain(): Promise<Loaded>;
  signal: AbortSignal;
}

/** Keeps the Worker in step with its files. Rejects once the signal aborts, or if no config will start any more. */
export async function reloadOnChange(first: Loaded, reloading: Reloading): Promise<never> {
  const { worker, log, loadAgain, signal } = reloading;
  let running = first;
  let watched: Pick<Loaded, "files" | "readAtMs"> = first;
  /** Set while the files on disk are not what is running. */
  let refusal: string | undefined;

  function refuse(error: unknown): void {
    signal.throwIfAborted();
    const reason = redacted(messageOf(error));
    if (reason !== refusal) log.print({ event: "reload_failed", reason, keeping: "the last good config" });
    refusal = reason;
  }

  async function adopt(next: Loaded): Promise<void> {
    signal.throwIfAborted();
    try {
      await worker.redeploy(next.deployment);
      running = next;
      refusal = undefined;
      log.print({ event: "reloaded" });
    } catch (error) {
      refuse(error);
      await worker.redeploy(running.deployment);
    }
    await worker.operate({ kind: "start" });
  }

  // An attempt that workerd refused has cost a restart, so it is made again only once a file has changed.
  let retryMs: number | undefined;
  for (;;) {
    await waitForChange(watched, signal, retryMs);
    watched = { files: watched.files, readAtMs: Date.now() };
    const next = await loadAgain()
      .then((loaded) => withItsKeys(loaded, running))
      .catch(refuse);
    retryMs = next ? undefined : RETRY_MS;
    if (!next) continue;
    watched = next;
    if (!isDeepStrictEqual(next.deployment, running.deployment)) await adopt(next);
    else if (refusal) {
      refusal = undefined;
      log.print({ event: "reloaded" });
    }
  }
}

/** A keeper may start without its key, and say so. One that is signing must not be swapped for one that cannot. */
function withItsKeys(next: Loaded, running: Loaded): Loaded {
  const lost = next.missingKeys.find((name) => !running.missingKeys.includes(name));
  if (lost) throw new Error(`${lost} is not set`);
  return next;
}
