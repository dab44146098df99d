// A job that ticks in blocks runs at each multiple of its period, or records that it did not.
import type { Platform } from "../platform.ts";
import type { Witness } from "../witness.ts";
import { endsARun } from "./ticks.ts";

export const FALSE_HEIGHTS = ["inflates the height", "inflates the round"];

export function heightOf(key: string) {
  return Number(key.slice("block:".length));
}

export function checkHeights({ witness, deploys }: Platform) {
  const periods = deploys.flatMap(({ plan }) => plan.jobs.counted?.periodBlocks ?? []);
  for (const { id, height, dueHeight } of runsOf(witness)) {
    if (height <= dueHeight) witness.fail("never early", `${id} ran in ${height}, for ${dueHeight}`, [id]);
    if (!periods.some((period) => dueHeight % period === 0)) {
      witness.fail("on schedule", `${id} ran counted for ${dueHeight}`);
    }
  }
}

/** The first height between two runs under the present config that has neither run nor been recorded. */
export function unaccountedHeight(platform: Platform): string | undefined {
  const { witness } = platform;
  const { part: plan } = platform.objectOf("counted");
  const period = plan.jobs.counted?.periodBlocks;
  // In a job for every block, a later block stands in for an earlier one.
  if (!(period > 1)) return undefined;
  const runs = runsOf(witness).filter((run) => run.plan === plan && run.dueHeight < run.height);
  const ran = runs.map(({ dueHeight }) => dueHeight).sort((a, b) => a - b);
  // A record is of a range of heights, and names the last.
  const recorded = witness.records
    .filter((record) => record.job === "counted" && endsARun(record))
    .map(({ run = "" }) => heightOf(run));
  for (const [index, next] of ran.entries()) {
    const lost = next - period;
    if (!(lost > ran[index - 1]) || recorded.some((height) => height >= lost)) continue;
    if (witness.excuses.use("no tick lost", witness.txIdsOf("counted", `block:${lost}`))) continue;
    return `the height ${lost} of counted has not run, and has no record`;
  }
  return undefined;
}

function runsOf({ world, signings }: Witness) {
  return world
    .landings()
    .filter(({ succeeded, purpose }) => succeeded && purpose.job === "counted")
    .map(({ id, height }) => ({
      id,
      height,
      plan: signings.get(id).plan,
      dueHeight: heightOf(signings.get(id).key),
    }));
}
