// What `init --template` adds to a project: a job that pushes a price, and its test.
import manifest from "../../package.json" with { type: "json" };

type Chain = "algorand" | "evm";

/** No contract is at either, so nothing is sent until the user names their own. */
const PLACEHOLDERS = { evm: "0x000000000000000000000000000000000000dEaD", algorand: "1" };

const WORDING = {
  evm: {
    pair: "ETH-USD",
    signature: "update(uint256)",
    imports: 'import { parseAbi, parseUnits } from "viem";',
    constants: 'const abi = parseAbi(["function update(uint256 price)"]);\n',
    call: '{ to: params.to, abi, functionName: "update", args: [price] }',
    kind: "",
    testOptions: "",
    testTarget: '"0x1111111111111111111111111111111111111111"',
    testImports: 'import { numberToHex } from "viem";\n',
    testCall: "data: expect.stringContaining(numberToHex(2000_00000000n, { size: 32 }).slice(2))",
  },
  algorand: {
    pair: "ALGO-USD",
    signature: "update(uint64)void",
    imports: 'import { parseUnits } from "viem";',
    constants: "",
    call: '{ to: params.to, call: "update(uint64)void", args: [price] }',
    kind: '<"algorand">',
    testOptions: 'chain: "algorand", ',
    testTarget: "1234",
    testImports: "",
    testCall: "args: [2000_00000000n]",
  },
};

export const TEMPLATE_PACKAGES = {
  dependencies: { viem: manifest.dependencies.viem },
  devDependencies: { vitest: manifest.devDependencies.vitest },
};

/** The job's table. `schedule` is one line of TOML. */
export function priceJobToml(network: string, chain: Chain, schedule: string, target?: string): string {
  const { pair, signature } = WORDING[chain];
  const to = target ?? PLACEHOLDERS[chain];
  const written = /^\d+$/.test(to) ? to : JSON.stringify(to);
  const advice = target ? "" : "# Put your own contract in both `to` keys.\n";
  return `${advice}[networks.${network}.jobs.price]
${schedule}
run = "jobs/price.ts"
params = { to = ${written}, url = "https://api.coinbase.com/v2/prices/${pair}/spot" }
allow = [{ to = ${written}, call = "${signature}" }]`;
}

export function priceJobFiles(chain: Chain): [path: string, text: string][] {
  return [
    ["jobs/price.ts", job(chain)],
    ["jobs/price.test.ts", jobTest(chain)],
  ];
}

function job(chain: Chain): string {
  const { imports, constants, call, kind } = WORDING[chain];
  return `import { defineJob, type OnFailure } from "edgekeeper/jobs";
${imports}

${constants}const DECIMALS = 8;
/** Push when the price has moved by half a percent, and at least once an hour. */
const MIN_MOVE_BPS = 50n;
const MAX_AGE_MS = 60 * 60 * 1000;

export default defineJob${kind}(async ({ params, storage, trigger, signal }) => {
  const response = await fetch(params.url, { signal });
  if (!response.ok) throw new Error(\`the price API answered \${response.status}\`);
  const { data } = (await response.json()) as { data: { amount: string } };
  const price = parseUnits(data.amount, DECIMALS);
  if (price <= 0n) throw new Error(\`the price API gave \${data.amount}\`);

  const last = await storage.get<{ price: bigint; atMs: number }>("last");
  if (last && trigger.dueMs - last.atMs < MAX_AGE_MS) {
    const move = price > last.price ? price - last.price : last.price - price;
    if (move * 10_000n < last.price * MIN_MOVE_BPS) return { skip: \`\${data.amount} is close to the last price\` };
  }
  await storage.set("last", { price, atMs: trigger.dueMs });
  return { calls: [${call}] };
});

/** The price did not reach the contract, so the next run should push whatever it finds. */
export const onFailure: OnFailure${kind} = ({ storage }) => storage.delete("last");
`;
}

function jobTest(chain: Chain): string {
  const { testOptions, testTarget, testImports, testCall } = WORDING[chain];
  return `import { testJob } from "edgekeeper/testing";
${testImports}import { expect, test } from "vitest";
import * as price from "./price.ts";

const params = { to: ${testTarget}, url: "https://prices.example/spot" };

/** The job, with an API that gives these prices in turn. */
function jobSeeing(...amounts: string[]) {
  return testJob(price, { ${testOptions}params, fetch: () => Response.json({ data: { amount: amounts.shift() } }) });
}

test("pushes the first price", async () => {
  const { calls } = await jobSeeing("2000").run();
  expect(calls).toMatchObject([{ to: params.to, ${testCall} }]);
});

test("skips a small move, and pushes a large one", async () => {
  const job = jobSeeing("2000", "2009", "2010");
  await job.run();
  expect((await job.run()).skip).toContain("close to the last price");
  expect((await job.run()).calls).toHaveLength(1);
});

test("pushes the same price again after an hour", async () => {
  const job = jobSeeing("2000", "2000");
  await job.run({ dueMs: 0 });
  expect((await job.run({ dueMs: 60 * 60 * 1000 })).calls).toHaveLength(1);
});

test("pushes the same price again after a failure", async () => {
  const job = jobSeeing("2000", "2000");
  await job.run();
  await job.fail();
  expect((await job.run()).calls).toHaveLength(1);
});
`;
}
