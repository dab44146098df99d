// `edgekeeper/algorand`, for Node and browsers.
import type { ABIContractParams } from "algosdk";
import artifact from "../../contracts/algorand/artifacts/Registry.arc56.json" with { type: "json" };

export type { Plan } from "../plan.ts";
export { type Diagnosis, type Problem, type ProblemCode, Refusal } from "../problem.ts";
export { type Asset, planOptIn, type Units } from "./bonus.ts";
export { openRegistry, type RegistryClient } from "./client.ts";
export type { Upkeep, UpkeepDetail, UpkeepReport } from "./inspect-upkeep.ts";
export { planDeploy } from "./owner.ts";
export type { NewUpkeep } from "./register.ts";
export { planDeployRelay, planRelayOptIn, planRelayWithdrawal, type RelayHolding } from "./relay.ts";
export type { Interval, MethodCall } from "./terms.ts";
export type { TopUp } from "./top-up.ts";
/** Unsigned transactions with their fees set, for a group of your own. */
export * as transactions from "./transactions.ts";

/** The registry's ARC-56 description, which algosdk's `ABIContract` and AlgoKit both take. */
export const registryArc56: ABIContractParams & Record<string, unknown> = artifact;
