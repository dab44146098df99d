import { env as variablesAtStartup } from "cloudflare:workers";
import { tenantsByChain } from "../../durable-objects/directory/tenants.ts";
import { type Env, NetworkObject } from "../../durable-objects/network-object.ts";
import { platform } from "../../durable-objects/open.ts";
import { bundledProject, EMPTY_BUNDLE } from "../../keeper/code/bundle.ts";
import { compilePrograms } from "../../keeper/code/program.ts";
import { CodeRuntime } from "../../keeper/code/runtime.ts";
import { ConfigError } from "../../keeper/config/error.ts";
import type { KeeperConfig } from "../../keeper/config/types.ts";
import type { CodeAnswer, CodeRequest } from "../../keeper/core/ports/code.ts";
import { createApp } from "./app.ts";
import { configReader } from "./config-reader.ts";
import { inJobObjects, type JobObject } from "./job-objects.ts";
import { workerLog } from "./log.ts";
import { operate } from "./operate.ts";
import type { Operation } from "./operation.ts";

export interface KeeperWorker {
  fetch(request: Request, env: Env, ctx: ExecutionContext): Response | Promise<Response>;
  scheduled(controller: ScheduledController, env: Env): Promise<void>;
  /** `edgekeeper run` calls this by RPC. No HTTP request reaches it. */
  operate(operation: Operation, env: Env): Promise<boolean>;
  /** The Durable Object class, to export under this name. */
  KeeperObject: new (
    ctx: DurableObjectState,
    env: Env,
  ) => NetworkObject;
}

/** The whole Worker, for the text of a `keeper.toml` and the files that it names. */
export function createKeeper(tomlText: string, bundle = EMPTY_BUNDLE): KeeperWorker {
  const readConfig = configReader(tomlText, bundledProject(bundle));
  // This work is done now because startup may take a second of CPU, and a request on the Free plan only 10 ms.
  const configAtStartup = readConfig({ ...variablesAtStartup });
  if (!(configAtStartup instanceof ConfigError)) tenantsByChain(configAtStartup);
  const programs = compilePrograms(bundle.programs);
  const runtimes = new WeakMap<KeeperConfig, CodeRuntime>();

  /** The job objects of an isolate share one runtime, so that each need not check the nodes again. */
  function runtimeFor(variables: Env): CodeRuntime {
    const config = readConfig(variables);
    if (config instanceof ConfigError) throw config;
    const runtime =
      runtimes.get(config) ?? new CodeRuntime(config, { programs, variables, clock: platform.clock });
    runtimes.set(config, runtime);
    return runtime;
  }

  async function operateIfConfigured(operation: Operation, env: Env): Promise<boolean> {
    const config = readConfig(env);
    if (!(config instanceof ConfigError)) return operate(operation, config, env);
    workerLog()("fatal", { reason: config.message });
    return false;
  }

  return {
    fetch: createApp(readConfig).fetch,
    operate: operateIfConfigured,
    async scheduled(_controller, env) {
      // Thrown so that Cloudflare does not list the run as a success.
      if (!(await operateIfConfigured({ kind: "cron" }, env)))
        throw new Error("The keeper is down: see /health");
    },
    KeeperObject: class extends NetworkObject implements JobObject {
      constructor(ctx: DurableObjectState, env: Env) {
        const config = readConfig(env);
        super(ctx, env, config instanceof ConfigError ? undefined : config, (network) =>
          inJobObjects(env.KEEPER, ctx.id, network),
        );
      }

      runCode(network: string, request: CodeRequest): Promise<CodeAnswer> {
        return runtimeFor(this.env).forNetwork(network)(request);
      }
    },
  };
}
