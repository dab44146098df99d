// The Worker that `edgekeeper run` starts. It is built once for all projects, so its config and the project's files
// arrive as bindings.
import { env } from "cloudflare:workers";
import type { ProjectBundle } from "../../keeper/code/bundle.ts";
import { createKeeper, type KeeperWorker } from "./create-keeper.ts";

const keeper = createKeeper("", (env as { EDGEKEEPER_PROJECT?: ProjectBundle }).EDGEKEEPER_PROJECT);

/** A request leaves about 5 kB outside the heap, which only a full collection frees. V8 sees no reason to make one. */
const REQUESTS_PER_COLLECTION = 500;
let requests = 0;

export default {
  ...keeper,
  fetch(request, env, ctx) {
    if (++requests % REQUESTS_PER_COLLECTION === 0) (globalThis as { gc?(): void }).gc?.();
    return keeper.fetch(request, env, ctx);
  },
} satisfies KeeperWorker;
export const { KeeperObject } = keeper;
