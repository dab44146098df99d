import { messageOf } from "../../keeper/core/errors.ts";

export interface Finding {
  /** `fail` means that the keeper would not do its work if it were deployed like this. */
  status: "ok" | "warn" | "fail";
  /** What was looked at, such as `node 2` or `job harvest`. */
  check: string;
  text: string;
  fix?: string;
  network?: string;
  signer?: string;
  /** For a job: the address that its target sees as the caller. */
  caller?: string;
  next_runs?: string[];
  /** For events: what each interval between reads would cost. */
  choices?: string[];
}

export function ok(check: string, text: string): Finding {
  return { status: "ok", check, text };
}

export function warn(check: string, text: string, fix: string): Finding {
  return { status: "warn", check, text, fix };
}

export function fail(check: string, text: string, fix: string): Finding {
  return { status: "fail", check, text, fix };
}

/** A `catch` handler, for a check that a node failed to answer. */
export function unanswered(check: string): (error: unknown) => Finding[] {
  return (error) => [
    fail(
      check,
      `It could not be checked: ${messageOf(error)}`,
      "Check the nodes in rpc, and run doctor again.",
    ),
  ];
}
