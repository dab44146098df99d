import { setTimeout as sleep } from "node:timers/promises";
import { compilePrograms } from "../../keeper/code/program.ts";
import { CodeRuntime } from "../../keeper/code/runtime.ts";
import type { LoadedConfig } from "../support/config.ts";
import { bundleProject } from "./bundle.ts";

/**
 * Compiles a config's code, to run in this process as it would in the Worker. `forNetwork(name)` then gives the
 * `RunCode` of one network. Throws `ConfigError` for code that does not compile.
 */
export async function openCode({ config, bindings, source }: LoadedConfig): Promise<CodeRuntime> {
  const { programs } = await bundleProject(source);
  return new CodeRuntime(config, {
    programs: compilePrograms(programs),
    variables: bindings,
    clock: { nowMs: Date.now, sleep },
  });
}
