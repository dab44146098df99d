// Safe, Zodiac Roles and Gelato's proxy, deployed from the bytecode that their makers publish.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  concatHex,
  encodeFunctionData,
  getAddress,
  pad,
  parseEventLogs,
  slice,
  stringToHex,
  toFunctionSelector,
  zeroAddress,
} from "viem";
import { publishedPackage } from "../support/published.ts";

const read = (folder, path) => readFileSync(join(import.meta.dirname, "../..", folder, path), "utf8");

const SAFE_PACKAGE = publishedPackage("@safe-global/safe-contracts", "1.4.1");
const safeArtifact = (folder, name) =>
  JSON.parse(read(SAFE_PACKAGE, `build/artifacts/contracts/${folder}/${name}.sol/${name}.json`));
const SAFE = safeArtifact(".", "Safe");
const SAFE_PROXY = safeArtifact("proxies", "SafeProxy");
export const MULTI_SEND_CALL_ONLY = safeArtifact("libraries", "MultiSendCallOnly");
/** This one also lets a batch delegatecall. */
export const MULTI_SEND = safeArtifact("libraries", "MultiSend");

/** Takes a contract out of the module that TypeChain wrote for it, which cannot be imported without ethers. */
function fromTypeChain(source, name) {
  const module = source.slice(0, source.search(new RegExp(`(var|class) ${name}__factory\\b`)));
  const abi = module.slice(module.lastIndexOf("const _abi"));
  return {
    abi: new Function(`return ${/= (\[.*?\]);\n/s.exec(abi)[1]}`)(),
    bytecode: /const _bytecode\S* = "(.*?)"/.exec(abi)[1],
  };
}

const ROLES_SOURCE = read(publishedPackage("zodiac-roles-sdk", "3.4.8"), "build/typechain-DbZObkkl.mjs");
const rolesArtifact = (name) => fromTypeChain(ROLES_SOURCE, name);

const GELATO_PACKAGE = publishedPackage("@gelatonetwork/automate-sdk", "3.1.0");
const gelatoArtifact = (name) =>
  fromTypeChain(read(GELATO_PACKAGE, `dist/contracts/types/factories/${name}__factory.js`), name);

export const ROLE = stringToHex("keeper", { size: 32 });
export const MULTI_SEND_ADDRESS = "0x9641d764fc13c8B624c04430C7356C1C7C8102e2";

const ROLES = rolesArtifact("Roles");
const [ROLES_ADDRESS, INTEGRITY, PACKER] = ["a1", "a2", "a3"].map((byte) => `0x${byte.repeat(20)}`);
const linkedRoles = ROLES.bytecode
  .replaceAll("__$2cd9b773a3c3e0b461f7ad54b09f46e6ae$__", INTEGRITY.slice(2))
  .replaceAll("__$1416e18a31f8412bde5440018f19e21267$__", PACKER.slice(2));
/** Solidity ends a constructor with RETURN and INVALID, and the contract's own code follows. */
const runtimeOf = (bytecode) => ({ code: `0x${bytecode.slice(bytecode.indexOf("f3fe") + 4)}` });

/** For geth's genesis block. The SDK's build of Roles is 710 bytes over the size that a transaction may deploy. */
export const GENESIS_ACCOUNTS = {
  [MULTI_SEND_ADDRESS]: { code: MULTI_SEND_CALL_ONLY.deployedBytecode },
  [ROLES_ADDRESS]: runtimeOf(linkedRoles),
  [INTEGRITY]: runtimeOf(rolesArtifact("Integrity").bytecode),
  [PACKER]: runtimeOf(rolesArtifact("Packer").bytecode),
};

/**
 * Deploys what all Safes, modifiers and proxies share. The result has a function for each kind of `via`, which
 * returns the job's key, the account that targets will see, and the contracts.
 */
export async function deployViaContracts(world) {
  const owner = world.client.account.address;
  const singleton = await world.deploy(SAFE);
  const unwrapper = await world.deploy(rolesArtifact("MultiSendUnwrapper"));
  const moduleFactory = await world.deploy(rolesArtifact("ModuleProxyFactory"));
  const proxyCode = await world.deploy(gelatoArtifact("AutomateProxy"), zeroAddress);
  const factoryArtifact = gelatoArtifact("AutomateProxyFactory");
  const factory = await world.deploy(factoryArtifact, zeroAddress, proxyCode.address);

  async function newSafe() {
    const safe = world.at(getAddress((await world.deploy(SAFE_PROXY, singleton.address)).address), SAFE.abi);
    await safe.write("setup", [owner], 1, zeroAddress, "0x", zeroAddress, zeroAddress, 0, zeroAddress);
    // A Safe takes this in place of a signature from the owner that sends the transaction.
    const approval = concatHex([pad(owner), pad("0x"), "0x01"]);
    const enable = (module) => {
      const data = encodeFunctionData({ abi: SAFE.abi, functionName: "enableModule", args: [module] });
      return safe.write(
        "execTransaction",
        safe.address,
        0,
        data,
        0,
        0,
        0,
        0,
        zeroAddress,
        zeroAddress,
        approval,
      );
    };
    return { ...safe, enable };
  }

  return {
    async safe({ keeper = world.address } = {}) {
      const safe = await newSafe();
      await safe.enable(keeper);
      return { via: `via = { safe = "${safe.address}" }`, caller: safe.address };
    },

    /** The role may call any function of `targets`, with coin. */
    async roles({ keeper = world.address, targets = [], isEnabled = true, unwraps = true } = {}) {
      const safe = await newSafe();
      const setUp = encodeFunctionData({
        abi: ROLES.abi,
        functionName: "setUp",
        args: [concatHex([owner, safe.address, safe.address].map((address) => pad(address)))],
      });
      const { logs } = await moduleFactory.write("deployModule", ROLES_ADDRESS, setUp, 0);
      const roles = world.at(getAddress(slice(logs.at(-1).topics[1], 12)), ROLES.abi);
      if (isEnabled) await safe.enable(roles.address);
      await roles.write("assignRoles", keeper, [ROLE], [true]);
      for (const target of targets) await roles.write("allowTarget", ROLE, target, 1);
      const selector = toFunctionSelector("multiSend(bytes)");
      if (unwraps)
        await roles.write("setTransactionUnwrapper", MULTI_SEND_ADDRESS, selector, unwrapper.address);
      return { via: `via = { roles = "${roles.address}", role = "keeper" }`, caller: safe.address, roles };
    },

    async gelato_proxy({ keeper = world.address } = {}) {
      const { logs } = await factory.write("deployFor", keeper);
      const [{ args }] = parseEventLogs({ abi: factoryArtifact.abi, logs });
      return { via: `via = { gelato_proxy = "${args.proxy}" }`, caller: args.proxy };
    },
  };
}
