import { pad, stringToHex, toEventSelector } from "viem";
import { describe, expect, test } from "vitest";
import { EvmActions } from "../../keeper/chains/evm/jobs/actions.ts";
import { catalogue } from "../../keeper/chains/evm/jobs/catalogue.ts";
import { CONTRACT, EVM, EVM_JOB, load, refusal } from "./samples.ts";

const KEEPER = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8";
const SAFE = "0xe7f1725E7734CE288F8367e1Bb143E90bb3F0512";
const withVia = (keys) => `${EVM_JOB}call = "harvest()"\nvia = { ${keys} }`;
const actionsOf = (toml) =>
  new EvmActions(catalogue(load(toml).networks[0].jobs, KEEPER), {}, { heads: { account: KEEPER } });

test.each([
  ["", /via: give exactly one of: safe, roles, gelato_proxy/],
  [`safe = "${SAFE}", roles = "${SAFE}"`, /via: give exactly one/],
  [`roles = "${SAFE}"`, /via.role: missing/],
  [`roles = "${SAFE}", role = 1`, /via.role: write the role's name/],
  [`roles = "${SAFE}", role = "0x01"`, /via.role: write the role's name/],
  [`roles = "${SAFE}", role = "${"é".repeat(16)}"`, /up to 31 bytes/],
  [`safe = "${SAFE}", role = "a"`, /via.role: only `roles` has roles/],
  [`gelato_proxy = "${SAFE}", multi_send = "${SAFE}"`, /via.multi_send: .*Remove/],
  [`saef = "${SAFE}"`, /Did you mean safe/],
  ['safe = "0x12"', /via.safe: write an address/],
])("via = { %s } is refused", (keys, message) => {
  expect(refusal(withVia(keys))).toMatch(message);
});

test("a role is its name or its key", () => {
  const key = stringToHex("harvester", { size: 32 });
  for (const role of ["harvester", key]) {
    expect(load(withVia(`roles = "${SAFE}", role = "${role}"`)).networks[0].jobs[0].via.role).toBe(key);
  }
});

test("a new route is a new call, so that a flight on the old one is not resent", () => {
  const tomls = [
    `${EVM_JOB}call = "harvest()"`,
    withVia(`safe = "${SAFE}"`),
    withVia(`safe = "${CONTRACT}"`),
  ];
  expect(new Set(tomls.map((toml) => actionsOf(toml).describe("harvest").fingerprint)).size).toBe(3);
});

describe("a receipt", () => {
  const logOf = (outcome, address = SAFE) => ({
    address: address.toLowerCase(),
    topics: [toEventSelector(`ExecutionFromModule${outcome}(address)`), pad(KEEPER).toLowerCase()],
  });

  test("shows a failure only in the last such log of the job's own Safe", () => {
    const actions = actionsOf(withVia(`safe = "${SAFE}"`));
    const why = (...logs) => actions.whyProxyFailed(actions.describe("harvest").proxies, { logs });
    expect(why(logOf("Success", CONTRACT), logOf("Failure"))).toContain("inner call failed");
    expect(why(logOf("Failure"), logOf("Success"))).toBeUndefined();
    expect(why(logOf("Success"), logOf("Failure", CONTRACT))).toBeUndefined();
  });

  test("that no node had does not make a token be paid twice", () => {
    const transfer = `transfer = { token = "${CONTRACT}", to = "${SAFE}", amount = 1 }`;
    const actions = actionsOf(`${EVM}[networks.base.jobs.pay]\nevery = "1h"\n${transfer}`);
    expect(actions.whyIneffective("pay", 0, { logs: [] })).toContain("logged no transfer");
    expect(actions.whyIneffective("pay", 0, { logs: [], isPresumed: true })).toBeUndefined();
  });
});
