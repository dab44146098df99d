// `edgekeeper`, for a Worker. Its types need neither Cloudflare's nor those of a dependency.
import { stringify } from "smol-toml";
import type { ProjectBundle } from "../keeper/code/bundle.ts";
import { createKeeper as create } from "../worker/src/create-keeper.ts";
import type { Config } from "./config.ts";

export { type Config, defineConfig } from "./config.ts";

export interface KeeperWorker {
  fetch(request: Request, env: object, ctx: object): Response | Promise<Response>;
  scheduled(controller: object, env: object): Promise<void>;
  /** The Durable Object class, to export under this name. Only the runtime constructs it. */
  KeeperObject: new (
    ctx: never,
    env: never,
  ) => object;
}

/**
 * The whole Worker. `config` is the text of a `keeper.toml`, or the result of `defineConfig`. `project` is the file
 * that `edgekeeper build` writes, which is needed if the config names code or an ABI. Call this as the module loads.
 *
 *     const keeper = createKeeper(toml, project);
 *     export default keeper;
 *     export const { KeeperObject } = keeper;
 */
export function createKeeper(config: string | Config, project?: object): KeeperWorker {
  return create(
    typeof config === "string" ? config : stringify(config),
    project as ProjectBundle | undefined,
  );
}
