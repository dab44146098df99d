import { expect, test } from "vitest";
import { planRetry } from "../../../keeper/core/jobs/retries.ts";

const NOW = 1_000_000_000;
const REVERT = { kind: "simulation_reverted", cause: "target" };
const PAID = { kind: "reverted", cause: "target" };
const HELD = { kind: "not_sent", cause: "keeper" };
const THROWN = { kind: "check_failed", cause: "task" };
const counts = (failures, paidFailures = 0, holds = 0) => ({ failures, paidFailures, holds });

test.each([
  ["a first revert", REVERT, counts(1), {}, [false, 2, 2]],
  ["a fourth revert", REVERT, counts(4), {}, [false, 16, 16]],
  ["a long streak", REVERT, counts(20), {}, [false, 60, 60]],
  ["a revert just before the next tick", REVERT, counts(20), { nextTickMs: NOW + 5_000 }, [false, 5, 5]],
  ["a revert just before expiry", REVERT, counts(20), { expiresMs: NOW + 6_999 }, [false, 7, 7]],
  [
    "a revert while the chain's clock is about to reach the next tick",
    REVERT,
    counts(20),
    { nextTickMs: NOW - 1 },
    [false, 1, 1],
  ],
  ["the keeper's own trouble", HELD, counts(0, 0, 9), {}, [false, 4, 4]],
  ["a second paid revert", PAID, counts(2, 2), {}, [false, 4, 4]],
  ["a third paid revert", PAID, counts(3, 3), {}, [true, 3_600, 3_600]],
  ["the next tick's paid revert", PAID, counts(1, 1), { job: counts(4, 4) }, [true, 7_200, 7_200]],
  ["paid reverts without end", PAID, counts(1, 1), { job: counts(99, 99) }, [true, 86_400, 86_400]],
  [
    "a third paid revert of a 10 s job",
    PAID,
    counts(1, 1),
    { job: counts(3, 3), nextTickMs: NOW + 10_000 },
    [true, 60, 60],
  ],
  ["a run that may have landed", { kind: "dropped", cause: "race" }, counts(0), {}, [true, 0, 0]],
  ["a failing condition", THROWN, counts(1), {}, [false, 2, 2]],
  ["code that throws", THROWN, counts(1), { isFromCode: true }, [true, 0, 0]],
  ["code's call that reverts a third time", REVERT, counts(3), { isFromCode: true }, [true, 0, 0]],
  ["a queued run's revert", REVERT, counts(5), { isQueued: true }, [false, 32, 0]],
  ["a queued run's tenth revert", REVERT, counts(10), { isQueued: true }, [true, 600, 0]],
  ["a queued run's third paid revert", PAID, counts(3, 3), { isQueued: true }, [true, 8, 0]],
  ["a queue's ninth paid revert", PAID, counts(1, 1), { isQueued: true, job: counts(9, 9) }, [false, 2, 60]],
])("%s", (_name, failure, run, more, expected) => {
  const failed = {
    failure,
    run,
    job: run,
    dueMs: NOW,
    expiresMs: NOW + 600_000,
    nextTickMs: NOW + 3_600_000,
    ...more,
  };
  const { isFinal, runAtMs, jobAtMs } = planRetry(failed, NOW);
  expect([isFinal, (runAtMs - NOW) / 1_000, (jobAtMs - NOW) / 1_000]).toEqual(expected);
});
