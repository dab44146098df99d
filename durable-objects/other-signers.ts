import type { AskOtherSigners, Handover } from "../keeper/core/jobs/handover.ts";
import { SECOND_MS } from "../keeper/core/time.ts";

/** A pass waits for the answers, so a signer that hangs must not hold it for long. */
const ANSWER_WITHIN_MS = 3 * SECOND_MS;

interface Signers {
  getByName(name: string): { handOver(jobs: string[]): unknown };
}

/** A signer that gives no answer may still be running any of the jobs, so it counts as busy with them all. */
export function askSignersIn(namespace: Signers, objects: string[]): AskOtherSigners {
  return (jobs) => {
    const unanswered: Handover = { copies: new Map(), busy: jobs, isPaused: false };
    const timeout = scheduler.wait(ANSWER_WITHIN_MS).then(() => unanswered);
    const ask = async (object: string) => (await namespace.getByName(object).handOver(jobs)) as Handover;
    return Promise.all(objects.map((object) => Promise.race([ask(object).catch(() => unanswered), timeout])));
  };
}
