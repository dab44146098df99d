import { isBuiltin } from "node:module";
import type { Plugin } from "esbuild";

const NAMESPACE = "node-builtin";

/** A program cannot `import` at run time, so it asks the runtime for Node's modules, which workerd also has. */
export const nodeBuiltins: Plugin = {
  name: NAMESPACE,
  setup(build) {
    build.onResolve({ filter: /^[a-z]/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (!isBuiltin(path) || pluginData === NAMESPACE) return undefined;
      // An installed package of that name, such as `buffer`, comes first. So does a package's `browser` field.
      const { errors } = await build.resolve(path, { kind, importer, resolveDir, pluginData: NAMESPACE });
      return errors.length === 0 ? undefined : { path, namespace: NAMESPACE };
    });
    build.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => ({
      contents: `module.exports = globalThis.process.getBuiltinModule(${JSON.stringify(path)});`,
    }));
  },
};
