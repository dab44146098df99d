import type { AlertKind } from "../notices.ts";
import type { OpenChain } from "../ports/chain.ts";
import type { RunCode } from "../ports/code.ts";
import type { Fetch, Log } from "../ports/context.ts";
import type { Store } from "../ports/store.ts";
import type { Redact } from "../redact.ts";
import type { JobSettings, NetworkSettings } from "../settings.ts";
import type { Clock } from "../time.ts";

/** What a keeper is made of. All of it outlives a pass, and none of it changes. */
export interface KeeperDeps {
  settings: NetworkSettings;
  jobs: JobSettings[];
  /** Changes with the config, the key or a node's URL, and reveals none of them. */
  configId: string;
  alerts: { kinds: readonly AlertKind[]; hasChannel: boolean };
  /** Arcron's rule, kept for its operators' env files. */
  unfundedIsFatal: boolean;
  openChain: OpenChain;
  store: Store;
  clock: Clock;
  fetch: Fetch;
  runCode: RunCode;
  /** Asks the host to call `tick` at once, because a job's code has answered. */
  wake(): void;
  log: Log;
  redact: Redact;
}
