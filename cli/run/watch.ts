// Files are polled, because the system's notices miss a file that an editor replaces, a link that is pointed
// elsewhere, and many changes to a folder that is mounted in a container.
import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { SECOND_MS } from "../../keeper/core/time.ts";

const POLL_MS = SECOND_MS;

/**
 * Resolves once a file has changed since it was read, or `timeoutMs` has passed, and the files have then been still
 * for a whole poll. It never resolves if one of them is a pipe, which cannot be read a second time.
 */
export async function waitForChange(
  { files, readAtMs }: { files: string[]; readAtMs: number },
  signal: AbortSignal,
  timeoutMs = Number.POSITIVE_INFINITY,
): Promise<void> {
  const statAll = () => Promise.all(files.map((file) => stat(file).catch(() => undefined)));
  const changeTimes = async () => (await statAll()).map((stats) => stats?.ctimeMs ?? 0);
  const hasPipe = (await statAll()).some((stats) => stats?.isFIFO() || stats?.isSocket());
  const byMs = Date.now() + timeoutMs;
  let last = await changeTimes();
  // A file that changed while it was being loaded then differs from this at once.
  const asRead = last.map((timeMs) => Math.min(timeMs, readAtMs));
  for (;;) {
    await sleep(POLL_MS, undefined, { signal });
    const now = await changeTimes();
    const isDue = !isDeepStrictEqual(now, asRead) || Date.now() > byMs;
    if (isDue && isDeepStrictEqual(now, last) && !hasPipe) return;
    last = now;
  }
}
