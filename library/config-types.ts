/** The package's build replaces this file's declarations with ones generated from keeper.schema.json. */
export type Config = Record<string, unknown>;
