/** Twice what the most jobs that a network may have take up. */
export const MAX_CONFIG_BYTES = 2 * 2 ** 20;
/** The cron trigger calls each network's object, and the dashboard reads them all. */
export const MAX_NETWORKS = 20;
/** Five times the benchmark's 1,000 conditions. */
export const MAX_JOBS_PER_NETWORK = 5_000;
/** Each node that is down costs a pass a request and a timeout. */
export const MAX_NODES_PER_NETWORK = 10;
/** Of tables and arrays. A job's arguments start five deep. */
export const MAX_NESTING = 32;

/** Cloudflare allows an invocation 50 and 10,000 outbound requests, and alerts take up to four of them. */
export const MAX_REQUEST_BUDGETS = { free: 46, paid: 9_996 };
/** With less, a node that takes small batches lets a pass read the head and never send. */
export const MIN_EVM_REQUEST_BUDGET = 24;
/** On Paid, about as many as a pass can make while its lease lasts. */
export const DEFAULT_REQUEST_BUDGETS = { free: 45, paid: 500 };
