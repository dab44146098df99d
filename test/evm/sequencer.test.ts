import { expect, test } from "vitest";
import { compileSolidity } from "../../scripts/solc.ts";

test("the sequencer's bytecode is what its source compiles to", async () => {
  const { Sequencer } = compileSolidity(["keeper/chains/evm/simulation/Sequencer.sol"]);
  const module = [
    "// The runtime code of Sequencer.sol. After changing that, run `npx vitest run -u test/evm/sequencer.test.ts`.",
    `export const sequencerBytecode: \`0x\${string}\` =\n  "${Sequencer.deployedBytecode}";\n`,
  ];
  await expect(module.join("\n")).toMatchFileSnapshot(
    "../../keeper/chains/evm/simulation/sequencer-bytecode.ts",
  );
});
