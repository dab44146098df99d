import type { ProjectBundle } from "../../keeper/code/bundle.ts";
import type { Operation } from "../../worker/src/operation.ts";

/** What the command tells its runtime process to start. */
export interface Setup {
  bundlePath: string;
  stateDir: string;
  variables: Record<string, string>;
  project: ProjectBundle;
}

export type ToRuntime = { id: number } & ({ setup: Setup } | { operation: Operation });

export type FromRuntime = { line: string } | { id: number; result: unknown } | { id: number; error: string };
