/** esbuild's settings for `edgekeeper/evm` and `edgekeeper/algorand`, which load in Node and in a browser. */
export const CLIENT_BUILD = {
  entryPoints: { evm: "clients/evm/index.ts", algorand: "clients/algorand/index.ts" },
  bundle: true,
  // The two share one `Refusal` class.
  splitting: true,
  format: "esm",
  platform: "neutral",
  target: "es2024",
  packages: "external",
  // Node resolves this name to its own module, and a browser's bundler to the package.
  alias: { "node:buffer": "buffer" },
};
