/** Only webhooks have a body that is read. A webhook's body is stored with its run. */
export const MAX_BODY_BYTES = 16 * 1024;
