import { SECOND_MS } from "../keeper/core/time.ts";

/** An alarm that has not fired this long after its time is treated as lost. */
const LOST_AFTER_MS = 30 * SECOND_MS;

/**
 * Makes sure that the alarm fires by `atMs`. Setting an alarm costs a written row, so an earlier alarm is
 * left alone. That also stops a stream of callers from postponing the alarm for ever.
 */
export async function wakeBy(storage: DurableObjectStorage, atMs: number): Promise<void> {
  const setMs = await storage.getAlarm();
  if (setMs !== null && setMs <= atMs && setMs > Date.now() - LOST_AFTER_MS) return;
  await storage.setAlarm(atMs);
}
