import { expect, test } from "vitest";
import { csvOf } from "../../cli/remote/history.ts";

test.each([
  ["=1+1", "'=1+1"],
  ["\t +cmd", "'+cmd"],
  ["-2", "'-2"],
  ["@SUM(A1)", "'@SUM(A1)"],
  ["a;=1+1", "a;'=1+1"],
  ["a\r\n=1", "a  =1"],
  ['no, "never"', '"no, ""never"""'],
  ["0xabc", "0xabc"],
])("%j is written as text", (reason, cell) => {
  expect(csvOf(["reason", "fee"], [{ reason, fee: "10" }])).toBe(`reason,fee\n${cell},10`);
});
