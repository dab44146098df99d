// Deploys a registry as the first release did, from that release's bytecode and with its defaults.
import { concat, encodeDeployData, pad, parseEther, parseGwei } from "viem";
import { deployContract } from "../../devnet/evm-registry.ts";
import release from "./fixtures/release-1.json" with { type: "json" };

const CONFIG = {
  registryMaxGasCap: 80_000_000n,
  sysRegistryMaxGasCap: 2_000_000n,
  automationBaseFeeWeiPerSec: 1_714_530_600_000n,
  flatRegistrationFeeWei: 21_431_633_000_000n,
  congestionBaseFeeWeiPerSec: 1_714_530_600_000n,
  taskDurationCapSecs: 604_800n,
  sysTaskDurationCapSecs: 2_626_560n,
  cycleDurationSecs: 600n,
  taskCapacity: 400,
  sysTaskCapacity: 40,
  congestionThresholdPercentage: 50,
  congestionExponent: 6,
  maxCongestionExponent: 6,
};
const LIMITS = { txGasLimitCap: 15_000_000, minGasPrice: 0n };
const TERMS = {
  maxTipWei: parseGwei("2"),
  premiumBps: 2_000,
  flatPremiumWei: 0n,
  predicateGasCap: 200_000,
  brokenGraceSecs: 3_600,
  maxRewardPerTask: parseEther("0.001"),
  maxRewardPerCycle: parseEther("0.1"),
};

/** Takes the `config` and `terms` of `deployRegistry`, and returns what that does. */
export async function deployFirstRelease(wallet, { config = {}, terms = {} } = {}) {
  const token = await deployContract(wallet, release.wrappedCoinBytecode);
  let module = await deployContract(wallet, release.viewModuleBytecode);
  for (const name of ["admin", "registration", "removal", "keeperView", "cycle"]) {
    module = await deployContract(wallet, concat([release[`${name}ModuleBytecode`], pad(module)]));
  }
  const settings = [{ ...CONFIG, ...config }, LIMITS, { ...TERMS, ...terms }];
  const creation = encodeDeployData({
    abi: release.registryAbi,
    bytecode: release.automationRegistryBytecode,
    args: [module, wallet.account.address, token, true, ...settings],
  });
  return { registry: await deployContract(wallet, creation), token };
}
