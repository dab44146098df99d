import type { AskOtherSigners } from "../jobs/handover.ts";
import type { AlertKind } from "../notices.ts";
import type { OpenChain } from "../ports/chain.ts";
import type { RunCode } from "../ports/code.ts";
import type { Fetch, Log } from "../ports/context.ts";
import type { Store } from "../ports/store.ts";
import type { Redact } from "../redact.ts";
import type { JobSettings, NetworkSettings } from "../settings.ts";
import type { Clock } from "../time.ts";

/** What a keeper is built from. These outlive a pass, and never change. */
export interface KeeperDeps {
  settings: NetworkSettings;
  jobs: JobSettings[];
  /** The jobs that the network's other signers run. Any of them may have been this signer's before. */
  otherSignersJobs: JobSettings[];
  /** Set only if the network has, or has had, more than one signer. */
  askOtherSigners?: AskOtherSigners;
  /** A hash that changes with the config, the key or a node's URL, and reveals none of them. */
  configId: string;
  alerts: { kinds: readonly AlertKind[]; hasChannel: boolean };
  /** Arcron's bot exits when its account is unfunded, and a keeper set up by its variables does the same. */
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
