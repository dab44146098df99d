// Job code is carried as text, and compiled while the Worker starts. If it were imported, wrangler would bundle and
// minify it again, and an error's position could no longer be traced to a line of the user's file.
import type { ChainKind } from "./define-job.ts";
import type { JobModule } from "./execute.ts";

/** Some job files and all that they import, as `edgekeeper build` bundled them. */
export interface ProgramSource {
  /** The job files, as the config names them. */
  paths: string[];
  /** The body of an async function, which calls `provide` with its `ProgramExports`. */
  code: string;
  /** Where each stretch of `code` came from, in order. */
  origins: Origin[];
}

/** From this position on, counted from 0, the code is from `place`: a file and line, or "" for a dependency. */
export type Origin = [line: number, column: number, place: string];

export interface ProgramExports {
  jobs: Record<string, (network: NetworkAccess) => Promise<JobModule>>;
  clients: Partial<Record<ChainKind, (network: NetworkAccess) => unknown>>;
}

/** What the modules in `bundled/` are told of a run's surroundings. */
export interface NetworkAccess {
  name: string;
  coin: { symbol: string; decimals: number };
  /** During the run, `fetch` sends a request for this URL to the network's nodes. */
  url: string;
  /** Undefined on Algorand. */
  chainId?: number;
  /** The `url` of the configured network with this chain id. Throws if there is none. */
  urlOfChain(chainId: number): string;
  requestsLeft(): number;
  /** 32 bytes in hex, the same for every run of the job. */
  jobId: string;
  /** The addresses in the job's `allow` list. */
  allowedTargets: string[];
}

type Evaluate = (provide: (exports: ProgramExports) => void) => Promise<void>;

/** `new Function` puts two lines before a body, and the wrapper below adds one. */
const HEADER_LINES = 3;

export class Program {
  readonly #origins: Origin[];
  readonly #frames: RegExp;
  readonly #evaluate: Evaluate;

  /** workerd compiles text only while the Worker starts. */
  constructor({ code, origins }: ProgramSource, index: number) {
    const name = `job-code-${index}`;
    const body = `"use strict"; return (async () => {\n${code}\n})();\n//# sourceURL=${name}`;
    this.#evaluate = new Function("provide", body) as Evaluate;
    this.#origins = origins;
    this.#frames = new RegExp(`${name}:(\\d+):(\\d+)`, "g");
  }

  /** Makes a fresh copy of every module, so that no run sees what another left in a variable. */
  async load(): Promise<ProgramExports> {
    const { promise, resolve } = Promise.withResolvers<ProgramExports>();
    await this.#evaluate(resolve);
    return promise;
  }

  /** The innermost line of the user's own files in the error's stack, or else in its cause's. */
  locate(error: unknown): string | undefined {
    if (!(error instanceof Error)) return undefined;
    const stacks = [error, error.cause].map((each) => (each instanceof Error ? each.stack : ""));
    return [...stacks.join("\n").matchAll(this.#frames)]
      .map(([, line, column]) => this.#placeAt(Number(line) - 1 - HEADER_LINES, Number(column) - 1))
      .find(Boolean);
  }

  #placeAt(line: number, column: number): string | undefined {
    return this.#origins.findLast((from) => from[0] < line || (from[0] === line && from[1] <= column))?.[2];
  }
}

/** Each job file's program, by its path. */
export function compilePrograms(sources: ProgramSource[]): Map<string, Program> {
  return new Map(
    sources.flatMap((source, index) => {
      const program = new Program(source, index);
      return source.paths.map((path) => [path, program] as const);
    }),
  );
}
