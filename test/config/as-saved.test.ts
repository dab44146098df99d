import { inspect } from "node:util";
import * as fc from "fast-check";
import { parse, stringify } from "smol-toml";
import { describe, expect, test } from "vitest";
import { parseEnvFile } from "../../keeper/config/env-file.ts";
import { ConfigError } from "../../keeper/config/load.ts";
import {
  ALGORAND,
  CONTRACT,
  EVM_JOB,
  load,
  MNEMONIC,
  OTHER_ACCOUNT,
  PRIVATE_KEY,
  refusal,
} from "./samples.ts";

const TOML = `${ALGORAND}registry = 1234
sweep = { to = "${OTHER_ACCOUNT}", above = "10 ALGO" }
[networks.algo.jobs.draw]
cron = "0 12 * * 5"
to = 77
call = "draw(uint64,(bool,byte[]))void"
args = [1, [true, "0x01"]]
when = { call = "ready()bool" }
${EVM_JOB}catch_up = true
call = "harvest(uint256,(address,bytes)[])"
args = [7, [["${CONTRACT}", "0x"]]]
`;

/** Settings are compared as text, because they hold functions, which no two loads share. */
const settings = (toml, variables) => inspect(load(toml, variables).networks, { depth: null });

describe("keeper.toml works like a clean one", () => {
  test.each([
    ["with a byte-order mark", `\uFEFF${TOML}`],
    ["with CRLF", TOML.replaceAll("\n", "\r\n")],
    ["with stray spaces", TOML.replace(/= "(.*?)"/g, '=   " $1 "  ')],
    [
      "with numbers and booleans in quotes",
      TOML.replace(/= (\d+|true)$/gm, '= "$1"').replace("[7,", '["7",'),
    ],
    [
      "with addresses in lower case",
      TOML.replaceAll(CONTRACT, CONTRACT.toLowerCase()).replace(OTHER_ACCOUNT, OTHER_ACCOUNT.toLowerCase()),
    ],
    ["with names in capitals", TOML.replace('"evm"', '"EVM"').replace("localnet", "LocalNet")],
    ["with one node and no brackets", TOML.replace(/rpc = \[(.*)\]/g, "rpc = $1")],
    [
      "with spaced signatures",
      TOML.replace("uint64,(bool,", "uint64, (bool, ").replace(
        "harvest(uint256,",
        "function harvest( uint amount, ",
      ),
    ],
  ])("%s", (_how, toml) => {
    expect(settings(toml)).toEqual(settings(TOML));
  });
});

describe("an env file works like a clean one", () => {
  const wrapped = (separator) => MNEMONIC.replace(/((?:\w+ ){7}\w+) /g, `$1${separator}`);
  const file = (mnemonic, key = PRIVATE_KEY) => `KEEPER_MNEMONIC=${mnemonic}\nEVM_PRIVATE_KEY=${key}\n`;

  test.each([
    ["with a byte-order mark and CRLF", `\uFEFF${file(MNEMONIC).replaceAll("\n", "\r\n")}`],
    [
      "with export, quotes and comments",
      `# keys\nexport KEEPER_MNEMONIC="${MNEMONIC}" # hot\nexport EVM_PRIVATE_KEY='${PRIVATE_KEY}'`,
    ],
    [
      "with stray spaces",
      `  KEEPER_MNEMONIC =  ${MNEMONIC.replaceAll(" ", "  ")} \n\tEVM_PRIVATE_KEY= ${PRIVATE_KEY} `,
    ],
    ["with curly quotes", file(`“${MNEMONIC}”`)],
    ["in capitals", file(MNEMONIC.toUpperCase(), PRIVATE_KEY.toUpperCase())],
    ["with a key without 0x", file(MNEMONIC, PRIVATE_KEY.slice(2))],
    ["wrapped in quotes", file(`"${wrapped("\n")}"`)],
    ["wrapped without quotes", file(wrapped("\r\n  "))],
    ["wrapped with backslashes", file(wrapped(" \\\n"))],
    [
      "with numbered words",
      file(
        `"${MNEMONIC.split(" ")
          .map((word, index) => `${index + 1}. ${word}`)
          .join("\n")}"`,
      ),
    ],
  ])("%s", (_how, text) => {
    const variables = { KEEPER_MNEMONIC: "", EVM_PRIVATE_KEY: "", ...parseEnvFile(text) };
    expect(settings(TOML, variables)).toEqual(settings(TOML));
  });

  test("a stray word does not join the setting above it", () => {
    expect(parseEnvFile("ARCRON_NETWORK=testnet\nnotes\n")).toEqual({ ARCRON_NETWORK: "testnet" });
  });
});

test.each([
  [
    { KEEPER_MNEMONIC: MNEMONIC.replace(/ \w+$/, "") },
    "networks.algo.key: the secret KEEPER_MNEMONIC: an Algorand mnemonic has 25 words, and this has 24",
  ],
  [{ KEEPER_MNEMONIC: MNEMONIC.replace(/^\w+/, "zoo") }, "misspelt or out of order"],
  [
    { EVM_PRIVATE_KEY: PRIVATE_KEY.slice(0, -1) },
    "networks.base.key: the secret EVM_PRIVATE_KEY: an EVM private key is 64 hex digits",
  ],
  [{ EVM_PRIVATE_KEY: "f".repeat(64) }, "not a valid secp256k1 key"],
])("a damaged key is named: %#", (variables, message) => {
  expect(refusal(TOML, variables)).toContain(message);
});

describe("a damaged config gives a value or a ConfigError", () => {
  const SEEDED = { seed: 20_260_103, numRuns: 300 };
  const survives = (toml) => {
    try {
      expect(load(toml).networks.length).toBeGreaterThan(0);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      expect(error.message).not.toMatch(/undefined|\[object|Invalid input/);
    }
  };

  test("when its text is cut or spliced", async () => {
    const splices = fc.tuple(fc.nat(TOML.length), fc.nat(12), fc.string({ maxLength: 3 }));
    await fc.assert(
      fc.property(splices, ([at, cut, added]) => survives(TOML.slice(0, at) + added + TOML.slice(at + cut))),
      SEEDED,
    );
  });

  test("when any value is of another kind", async () => {
    const pathsIn = (value) =>
      typeof value === "object"
        ? Object.entries(value).flatMap(([key, item]) => [
            [key],
            ...pathsIn(item).map((path) => [key, ...path]),
          ])
        : [];
    const oddities = fc.oneof(
      fc.string(),
      fc.bigInt(),
      fc.double(),
      fc.constantFrom(true, [], {}, [[]], [{}], { constructor: 1 }, new Date(0)),
    );
    const replaced = (path, oddity) => {
      const document = parse(TOML);
      path.slice(0, -1).reduce((parent, key) => parent[key], document)[path.at(-1)] = oddity;
      return stringify(document);
    };
    await fc.assert(
      fc.property(fc.constantFrom(...pathsIn(parse(TOML))), oddities, (path, oddity) =>
        survives(replaced(path, oddity)),
      ),
      SEEDED,
    );
  });
});
