import type { Run } from "./jobs.ts";
import type { Failure } from "./work.ts";

/** A job's own storage. The values are encoded by whoever runs the code. */
export type JobStorage = Map<string, string>;

/** How a run's calls ended, for the code's `onSuccess` or `onFailure`. */
export type CallsResult =
  { kind: "success"; txIds: string[] } | { kind: "failure"; failure: Failure; calls: unknown[] };

export type CodeRequest = { job: string; run: Omit<Run, "job">; storage: JobStorage } & (
  | { kind: "decide" }
  | CallsResult
);

export interface Handlers {
  onSuccess: boolean;
  onFailure: boolean;
}

/** Its text is already redacted and bounded. `output` is what the code wrote to the console. */
export type CodeAnswer = { output: string[] } & (
  | { kind: "calls"; calls: unknown[]; storage: JobStorage; handlers: Handlers }
  | { kind: "skip"; note: string; storage: JobStorage }
  | { kind: "done"; storage: JobStorage }
  | { kind: "error"; message: string }
);

/** Runs a job's code somewhere else than in the pass. */
export type RunCode = (request: CodeRequest) => Promise<CodeAnswer>;
