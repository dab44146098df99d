import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compileSolidity } from "../../scripts/solc.ts";
import { publishedPackage } from "../support/published.ts";

/** Chainlink's own log upkeep (MIT), with only its compiler version changed. 1.4.0 is the last release to ship it. */
export function compileLogUpkeepCounter() {
  const folder = publishedPackage("@chainlink/contracts", "1.4.0");
  const path = `${folder}/src/v0.8/automation/testhelpers/LogUpkeepCounter.sol`;
  const file = join(import.meta.dirname, "../..", path);
  writeFileSync(file, readFileSync(file, "utf8").replace("solidity 0.8.6", "solidity ^0.8.6"));
  return compileSolidity([path]).LogUpkeepCounter;
}
