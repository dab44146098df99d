// Every entry of stored state, and its type. These shapes are part of the stored format. To change one other than
// by adding an optional field, add a migration to schema.ts.
import type { StoredRounds } from "../chains/algorand/node/rounds.ts";
import type { KnownAsset } from "../chains/algorand/registry/bonuses.ts";
import type { ListingCursor } from "../chains/algorand/registry/reader.ts";
import type { Streak } from "../chains/algorand/registry/streaks.ts";
import type { StoredRelay } from "../chains/algorand/relay/standing.ts";
import type { TrackingState } from "../chains/algorand/sender/tracker.ts";
import type { EventCursor } from "../chains/algorand/types.ts";
import type { NodeHealth } from "../chains/endpoints.ts";
import type { StoredLogCursor } from "../chains/evm/events/cursor.ts";
import type { StoredLooks } from "../chains/evm/events/feed.ts";
import type { LearntRange } from "../chains/evm/events/log-reader.ts";
import type { StoredHead } from "../chains/evm/heads.ts";
import type { LearntLimits } from "../chains/evm/node/limits.ts";
import type { RegistryState } from "../chains/evm/registry/table.ts";
import type { LastLook } from "../chains/evm/sender/next-look.ts";
import type { NonceAccount } from "../chains/evm/sender/nonce-manager.ts";
import type { ChainMemory } from "../chains/evm/simulation/chain-memory.ts";
import type { LastReading } from "../core/jobs/chain-time.ts";
import type { CodeState } from "../core/jobs/code-action.ts";
import type { JobState } from "../core/jobs/state.ts";
import type { Flight } from "../core/ports/sender.ts";
import type { DayTotals } from "../core/ports/store.ts";
import type { OpenProblems } from "../core/state/alert-tracker.ts";
import type { StoredFunds } from "../core/state/funds.ts";
import type { StoredRecords } from "../core/state/records.ts";
import type { StoredStats } from "../core/state/stats.ts";
import type { Status } from "../core/state/status.ts";
import type { SweepTimer } from "../core/sweep.ts";

declare module "../core/ports/state.ts" {
  interface StoredState {
    status: Status;
    /** By id, in the order of their signing. */
    flights: Map<string, Flight>;
    stats: StoredStats;
    "job totals": DayTotals;
    funds: StoredFunds;
    "retry budget": { left: number; atMs: number };
    /** Numbers the alerts. */
    alerts: { count: number };
    /** By the job's name. */
    jobs: Map<string, JobState>;
    "chain time": LastReading;
    sweep: SweepTimer;
    /** By a fingerprint of the node's URL. */
    endpoints: Record<string, NodeHealth>;

    "evm head": StoredHead;
    "evm limits": LearntLimits;
    "evm relay limits": LearntLimits;
    /** By the signer's address. */
    "evm nonces": Map<string, NonceAccount>;
    "evm tracking": LastLook;
    /** Scoped to a registry. */
    "evm registry": RegistryState;
    "evm log looks": StoredLooks;
    "evm log range": LearntRange;
    /** Scoped to a job. */
    "evm log cursor": StoredLogCursor;

    "algorand rounds": StoredRounds;
    "algorand authorizer": { rekeyedTo?: string };
    /** By the flight's id. */
    "algorand tracking": Map<string, TrackingState>;
    /** Scoped to a job. */
    "algorand events": EventCursor;
    "arcron verified": { subject: string; atMs: number };
    /** These six are scoped to a registry. */
    "arcron listing": ListingCursor;
    "arcron changes": { hasScanned: boolean };
    "arcron streaks": Map<bigint, Streak>;
    "arcron crowds": { rehearsalsLeft: number };
    "arcron relay": StoredRelay;
    "arcron assets": Map<bigint, KnownAsset>;
  }

  interface LargeState {
    /** Scoped to a source. */
    records: StoredRecords;
    /** Scoped to a source, or unscoped for the keeper's own. */
    problems: OpenProblems;
    /** Scoped to a job. */
    code: CodeState;
    "evm memory": ChainMemory;
  }
}

/** The blob that holds every entry of `StoredState`. */
export const SHARED_STATE = "state";

/** An entry's key in the shared state, or its blob's name. */
export function keyOf(name: string, scope?: string): string {
  return scope === undefined ? name : `${scope}/${name}`;
}

export function scopeOf(key: string): string | undefined {
  return key.includes("/") ? key.slice(0, key.lastIndexOf("/")) : undefined;
}
