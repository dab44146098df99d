import { expect, test } from "vitest";
import { compileSolidity } from "../../scripts/solc.ts";

test("the prober's bytecode is what its source compiles to", async () => {
  const { Prober } = compileSolidity(["keeper/chains/evm/simulation/Prober.sol"]);
  const module = [
    "// The runtime code of Prober.sol. After changing that, run `npx vitest run -u test/evm/prober.test.ts`.",
    `export const proberBytecode: \`0x\${string}\` =\n  "${Prober.deployedBytecode}";\n`,
  ];
  await expect(module.join("\n")).toMatchFileSnapshot(
    "../../keeper/chains/evm/simulation/prober-bytecode.ts",
  );
});
