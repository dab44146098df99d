// workerd reports a fault in its storage only as "internal error", or by exiting, so the causes are found here.
import { globSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { messageOf } from "../../keeper/core/errors.ts";

/** workerd's own file, beside those of the objects. It holds only their alarms. */
const ALARMS_FILE = "metadata.sqlite";
/** SQLITE_CORRUPT and SQLITE_NOTADB. */
const DAMAGE_CODES = [11, 26];
/** SQLite grows a file by at most this much at once. */
const MAX_GROWTH_BYTES = 32 * 1024;

/** Says what is wrong with each damaged file, by its object's id. Throws if workerd could not even start. */
export function findDamage(stateDir: string): Record<string, string> {
  const damage: Record<string, string> = {};
  for (const file of globSync("**/*.sqlite", { cwd: stateDir })) {
    const fault = faultIn(join(stateDir, file));
    if (fault === undefined) continue;
    const cause = `the state file ${file}, in the state folder, is damaged (${fault}).`;
    if (basename(file) === ALARMS_FILE) {
      throw new Error(
        `${cause} Delete it with its -wal and -shm files. It holds only alarms, which are set again`,
      );
    }
    damage[basename(file, ".sqlite")] =
      `${cause} Stop the keeper, and restore the folder from a backup. Or move that file away with its -wal and ` +
      "-shm files: the network then starts afresh, without its pause, history and unsettled transactions.";
  }
  return damage;
}

/** Explains why workerd ended, if a state file has reached the process's limit on the size of a file. */
export function fileSizeFault(stateDir: string): string | undefined {
  const { userLimits } = process.report.getReport() as { userLimits?: Record<string, { soft: unknown }> };
  // Despite its name, the field counts bytes.
  const limitBytes = userLimits?.file_size_blocks?.soft;
  if (typeof limitBytes !== "number") return undefined;
  const isFull = globSync("**/*.sqlite*", { cwd: stateDir }).some(
    (file) =>
      (statSync(join(stateDir, file), { throwIfNoEntry: false })?.size ?? 0) + MAX_GROWTH_BYTES > limitBytes,
  );
  if (!isFull) return undefined;
  return (
    `The Workers runtime has ended, because a file in ${stateDir} reached the file size limit of ${limitBytes} bytes. ` +
    "Raise the limit (ulimit -f, or LimitFSIZE under systemd), and start again on the same state."
  );
}

function faultIn(path: string): string | undefined {
  let database: DatabaseSync | undefined;
  try {
    database = new DatabaseSync(path, { readOnly: true });
    const verdict = database.prepare("PRAGMA quick_check(1)").get()?.quick_check;
    return verdict === "ok" ? undefined : "it fails SQLite's integrity check";
  } catch (error) {
    // Any other error, such as a lock that a dying workerd still holds, says nothing about the file.
    return DAMAGE_CODES.includes((error as { errcode: number }).errcode & 0xff)
      ? messageOf(error)
      : undefined;
  } finally {
    database?.close();
  }
}
