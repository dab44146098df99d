// The Worker that `edgekeeper run` starts. It is built once for all projects, so its config and the project's files
// arrive as bindings.
import { env } from "cloudflare:workers";
import type { ProjectBundle } from "../../keeper/code/bundle.ts";
import { createKeeper } from "./create-keeper.ts";

const keeper = createKeeper("", (env as { EDGEKEEPER_PROJECT?: ProjectBundle }).EDGEKEEPER_PROJECT);

export default keeper;
export const { KeeperObject } = keeper;
