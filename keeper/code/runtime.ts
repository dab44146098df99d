import { createHash } from "node:crypto";
import { ZERO_ADDRESSES } from "../config/keeper-address.ts";
import type { KeeperConfig, NetworkConfig, Variables } from "../config/types.ts";
import { readVariable } from "../config/variables.ts";
import type { CodeRequest, RunCode } from "../core/ports/code.ts";
import type { Budget } from "../core/ports/context.ts";
import { oneLine, redactor } from "../core/redact.ts";
import type { Clock } from "../core/time.ts";
import { execute } from "./execute.ts";
import { CodeError } from "./limits.ts";
import { type NodeContext, nodeRouter, nodesUrl } from "./nodes.ts";
import type { NetworkAccess, Program } from "./program.ts";
import { forever, RunScope, type SendRequest } from "./run-scope.ts";

/** What running code needs of the place that it runs in. */
export interface CodeHost {
  programs: Map<string, Program>;
  variables: Variables;
  clock: Clock;
}

/** A run's own limits on requests and time end it, with a clearer message than a pass's budget would give. */
const NO_BUDGET: Budget = {
  requestsLeft: () => Number.POSITIVE_INFINITY,
  requestsFor: () => Number.POSITIVE_INFINITY,
  timeLeftMs: () => Number.POSITIVE_INFINITY,
  keptBy: () => 0,
  affords: () => false,
  leftForJob: () => 0n,
  turnAway: () => {},
};

/** Runs the code of a config's jobs. It remembers only which nodes are well, and is safe to share between runs. */
export class CodeRuntime {
  readonly #config: KeeperConfig;
  readonly #host: CodeHost;
  readonly #clean: (text: string) => string;
  readonly #nodeState = new Map<string, unknown>();

  constructor(config: KeeperConfig, host: CodeHost) {
    const redact = redactor(config.secrets);
    this.#config = config;
    this.#host = host;
    this.#clean = (text) => oneLine(redact(text));
  }

  forNetwork(name: string): RunCode {
    return async (request) => {
      const network = this.#config.networks.find(
        (each) => each.name === name && each.jobs.some((job) => job.name === request.job),
      );
      const answer = network && this.#run(network, request);
      return answer ?? { kind: "error", message: "the job's code has not been deployed yet", output: [] };
    };
  }

  #run(network: NetworkConfig, request: CodeRequest) {
    const { programs, variables } = this.#host;
    const job = network.jobs.find(({ name }) => name === request.job);
    const code = job?.code;
    const program = code && programs.get(code.path);
    if (!program) return undefined;

    const scope = new RunScope();
    const { send, requestsLeft } = this.#connect(network, scope);
    const access: NetworkAccess = {
      name: network.name,
      coin: network.coin,
      url: nodesUrl(network),
      chainId: network.chain === "evm" ? network.chainId : undefined,
      urlOfChain: (chainId) => this.#urlOfChain(network, chainId),
      requestsLeft,
      jobId: `0x${createHash("sha256").update(`${network.name}/${job.name}`).digest("hex")}`,
      allowedTargets: allowedTargets(job),
    };
    const load = async () => {
      const { jobs, clients } = await program.load();
      const module = (await jobs[code.path]?.(access)) ?? {};
      return { module, openClient: () => clients[network.chain]?.(access) };
    };
    return execute(
      request,
      {
        chain: network.chain,
        address: network.address ?? ZERO_ADDRESSES[network.chain],
        params: code.params,
        secrets: Object.fromEntries(code.secrets.map((name) => [name, readVariable(variables, name) ?? ""])),
        timeoutMs: code.timeoutMs,
        load,
        send,
        clean: this.#clean,
        locate: (error) => program.locate(error) ?? code.path,
      },
      scope,
    );
  }

  /** Counts each request that leaves the Worker. Local workerd has no limit of its own, but Cloudflare does. */
  #connect({ requestBudget, plan }: NetworkConfig, scope: RunScope) {
    let requests = 0;
    const counted = (request: Request | string, init?: RequestInit) => {
      if (scope.signal.aborted) return forever();
      if (++requests <= requestBudget) return fetch(request, init);
      const remedy = plan === "free" ? 'set plan = "paid"' : "raise request_budget";
      return scope.fail(new CodeError(`it made over ${requestBudget} requests. Batch them, or ${remedy}`));
    };
    const contextOf = (network: NetworkConfig): NodeContext => ({
      clock: this.#host.clock,
      log: () => {},
      budget: NO_BUDGET,
      fetch: counted,
      state: (name, initial) => this.#remembered(`${network.name} ${name}`, initial),
      clean: this.#clean,
    });
    const send: SendRequest = nodeRouter(this.#config.networks, contextOf, counted);
    return { send, requestsLeft: () => Math.max(0, requestBudget - requests) };
  }

  #remembered<Value>(name: string, initial: () => Value): Value {
    if (!this.#nodeState.has(name)) this.#nodeState.set(name, initial());
    return this.#nodeState.get(name) as Value;
  }

  #urlOfChain(own: NetworkConfig, chainId: number): string {
    const network = [own, ...this.#config.networks].find(
      (each) => each.chain === "evm" && each.chainId === chainId,
    );
    if (network) return nodesUrl(network);
    throw new CodeError(
      `no network has chain_id = ${chainId}. Add one to keeper.toml, with watch_only = true`,
    );
  }
}

function allowedTargets(job: NetworkConfig["jobs"][number]): string[] {
  const action = "action" in job ? job.action : undefined;
  return action?.kind === "code" ? action.allow.map(({ to }) => String(to)) : [];
}
