import type { CodeAnswer, CodeRequest, RunCode } from "../../keeper/core/ports/code.ts";

/** What the Durable Object class offers when it serves as a job's object. */
export interface JobObject {
  runCode(network: string, request: CodeRequest): Promise<CodeAnswer>;
}

/**
 * Runs each job's code in a Durable Object of its own, which stores nothing. Cloudflare counts CPU time and requests
 * for each call to an object, so the code spends none of what the network's object needs for sending.
 */
export function inJobObjects(
  namespace: { getByName(name: string): unknown },
  owner: DurableObjectId,
  network: string,
): RunCode {
  return (request) => (namespace.getByName(`${owner}#${request.job}`) as JobObject).runCode(network, request);
}
