import { numberToHex, toFunctionSelector } from "viem";

/** The address that the transfer with this id pays. */
export const payee = (id) => numberToHex(0xe0000n + BigInt(id), { size: 20 });

const allow = (to) => `allow = [{ to = "${to}", call = "mark(uint256)" }]`;

/** Each kind of action, as the keys that make a `Tally` at `to` mark `id`. The transfer pays `payee(id)` instead. */
export const ACTIONS = {
  call: (to, id) => `to = "${to}"\ncall = "mark(uint256)"\nargs = [${id}]\nwhen = { call = "isDue()" }`,
  calls: (to, id) =>
    `calls = [{ to = "${to}", call = "isDue()" }, { to = "${to}", call = "mark(uint256)", args = [${id}] }]`,
  transfer: (_to, id) => `transfer = { to = "${payee(id)}", amount = "1 wei" }`,
  upkeep: (to, id) => `upkeep = "${to}"\ncheck_data = "${numberToHex(id, { size: 32 })}"`,
  resolver: (to, id) =>
    `to = "${to}"\ncall = "mark(uint256)"\nresolver = { call = "checker(uint256)", args = [${id}] }`,
  run: (to, id) => `run = "mark.ts"\nparams = { to = "${to}", id = ${id} }\n${allow(to)}`,
  web3_function: (to, id) =>
    `web3_function = "mark/index.ts"\nparams = { to = "${to}", id = ${id} }\n${allow(to)}`,
};

const CALLDATA = `"${toFunctionSelector("mark(uint256)")}" + id.toString(16).padStart(64, "0")`;

/** The code that the last two actions run. */
export const CODE_FILES = {
  "mark.ts": `export default ({ params: { to, id }, address }) => {
    console.log("marking as", address);
    return { calls: [{ to, data: ${CALLDATA} }] };
  };`,
  "mark/index.ts": `import { Web3Function } from "@gelatonetwork/web3-functions-sdk";
    Web3Function.onRun(async ({ userArgs: { to, id } }) => ({
      canExec: true,
      callData: [{ to, data: ${CALLDATA} }],
    }));`,
  "mark/schema.json": JSON.stringify({
    web3FunctionVersion: "2.0.0",
    userArgs: { to: "string", id: "number" },
  }),
};
