/** When a job ticks. Times are milliseconds since the Unix epoch. */
export interface Schedule {
  /** As the operator would write it, such as `0 9 * * 1-5` or `every 30s`. A stored cursor is tied to this text. */
  text: string;
  /** The first tick strictly after `timeMs`, if there is one. */
  after(timeMs: number): number | undefined;
  /** The last tick at or before `timeMs`, if there is one. */
  atOrBefore(timeMs: number): number | undefined;
}

/** A schedule with no first tick and no last. */
export interface Recurring extends Schedule {
  after(timeMs: number): number;
  atOrBefore(timeMs: number): number;
}

export type TriggerSettings =
  | { kind: "schedule"; schedule: Schedule }
  /** At each height that is a multiple of `period`. */
  | { kind: "block"; period: number }
  /** The chain knows the filter. `text` says it in words. */
  | { kind: "event"; text: string }
  | { kind: "webhook"; secret: string }
  | { kind: "manual" };

export interface CodeSettings {
  kind: "run" | "web3_function";
  path: string;
  params: Record<string, unknown>;
  /** The names of the secrets that the code is given. */
  secrets: string[];
  timeoutMs: number;
}

/** A job's own limits on one transaction. Each takes the place of the network's, and is absent if it is not set. */
export interface FeeCaps {
  maxFee?: bigint;
  maxGasPrice?: bigint;
}

/** What the pass needs to know of a job. Only the job's chain knows its calls. */
export interface JobSettings {
  name: string;
  trigger: TriggerSettings;
  /** False keeps the job paused. */
  enabled?: boolean;
  /** Whether an operator may start a run by hand. */
  manual: boolean;
  /** No run that is due after this is opened. */
  untilMs?: number;
  /** How long after it opened a run may still be sent. */
  graceMs: number;
  catchUp: boolean;
  /** The most runs of events, webhooks and operators that may wait. */
  maxQueued: number;
  /** Act only once the job's condition has stayed true this long. */
  standbyMs?: number;
  /** A revert in simulation means that the job is not due. */
  skipOnRevert: boolean;
  /** What this job may spend in a UTC day. The network's `daily_spend` applies as well. */
  dailySpend?: bigint;
  caps?: FeeCaps;
  /** Set when the operator's code decides the calls. */
  code?: CodeSettings;
}

export interface SweepSettings {
  to: string;
  above?: bigint;
  everyMs?: number;
  reserve?: bigint;
  /** The addresses of ERC-20s, or the ids of Algorand assets. */
  tokens: string[];
  dryRun: boolean;
}

export interface Coin {
  symbol: string;
  decimals: number;
}

/** What every network has, whatever its chain. Amounts are in the coin's base unit. */
export interface NetworkSettings {
  name: string;
  /** A network has one of these settings for each signer. This is undefined for the network's own key. */
  signer?: string;
  coin: Coin;
  watchOnly: boolean;
  /** The name of the secret in `key`, if that secret is not set. Such a network only watches, and is unhealthy. */
  missingSecret?: string;
  alignSeconds: number;
  /** How often to look for events. By default the keeper looks at every block. */
  eventsEveryMs?: number;
  /** Outbound requests that one invocation may make. */
  requestBudget: number;
  /** Which of Cloudflare's daily quotas apply. */
  plan: "free" | "paid";
  minBalance: bigint;
  minProfit: bigint;
  dailySpend?: bigint;
  /** Registry creators who are not strangers. Empty when nobody is a stranger. */
  ours: string[];
  /** A transaction's page, with `{tx}` where its id goes. */
  explorer?: string;
  sweep?: SweepSettings;
}

/** Tells a network's signers apart, as in `base` and `base/swaps`. */
export function fullName({ name, signer }: Pick<NetworkSettings, "name" | "signer">): string {
  return signer ? `${name}/${signer}` : name;
}
