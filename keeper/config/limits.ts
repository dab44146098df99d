/** This is twice the size of a config with the most jobs that a network may have. */
export const MAX_CONFIG_BYTES = 2 * 2 ** 20;
/** The cron trigger and the dashboard call every object, so each of a network's signers counts as one. */
export const MAX_NETWORKS = 20;
/** Five times the benchmark's 1,000 conditions. */
export const MAX_JOBS_PER_NETWORK = 5_000;
/** Each node that is down costs a pass a request and a timeout. */
export const MAX_NODES_PER_NETWORK = 10;
/** How deep tables and arrays may nest. A job's arguments start five levels down. */
export const MAX_NESTING = 32;

/** Cloudflare allows an invocation 50 and 10,000 outbound requests, and alerts take up to four of them. */
export const MAX_REQUEST_BUDGETS = { free: 46, paid: 9_996 };
/** With a smaller budget and a node that takes small batches, a pass could read the head but never send. */
export const MIN_EVM_REQUEST_BUDGET = 24;
/** A full Algorand group takes 16 signatures from a KMS, besides its simulations and its send. */
export const MIN_KMS_REQUEST_BUDGET = 32;
/** On Paid, about as many as a pass can make while its lease lasts. */
export const DEFAULT_REQUEST_BUDGETS = { free: 45, paid: 500 };
