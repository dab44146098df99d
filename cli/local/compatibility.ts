/** The same date as in wrangler.toml, so that workerd behaves here as it does when deployed. */
export const COMPATIBILITY_DATE = "2026-12-08";
