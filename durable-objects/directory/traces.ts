import { readBlob } from "../../keeper/store/blobs.ts";
import type { SqlDriver } from "../../keeper/store/driver.ts";
import type { Entry, Traces } from "./match.ts";

/** An EVM or Algorand address. The state names its account in several places, and a list of all is enough. */
const ADDRESS = /\b(0x[0-9a-fA-F]{40}|[A-Z2-7]{58})\b/g;

/** The parts of format 1, which version 0.1.0 wrote, that are read here. That format never changes. */
interface Format1 {
  status?: { wakeAtMs: number; scannedAtMs?: number };
  jobs?: { $map: [string, unknown][] };
}

/** Reads whose state an object holds, and writes nothing. Returns undefined for an empty object. */
export function readTraces(sql: SqlDriver, binding: Entry | undefined): Traces | undefined {
  if (binding) return { name: binding.name, addresses: binding.address ? [binding.address] : [], jobs: [] };
  // An object is bound before its state is migrated, so unbound state is always in format 1.
  if (sql.run("SELECT 1 FROM sqlite_master WHERE name = 'blobs'").length === 0) return undefined;
  const text = readBlob(sql, "memos").toString();
  if (!text) return undefined;
  const { status, jobs }: Format1 = Object.fromEntries(JSON.parse(text).$map ?? []);
  const signers = sql.run("SELECT DISTINCT flight ->> '$.signer' AS signer FROM flights");
  return {
    addresses: [...(text.match(ADDRESS) ?? []), ...signers.map(({ signer }) => String(signer))],
    jobs: jobs?.$map.map(([name]) => name) ?? [],
    wakeAtMs: status?.wakeAtMs,
    scannedAtMs: status?.scannedAtMs,
  };
}
