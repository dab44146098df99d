// `edgekeeper/evm`, for Node and browsers.
export { executorAbi } from "../../contracts/evm/artifacts/executor-abi.ts";
export { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
export { wrappedCoinAbi } from "../../contracts/evm/artifacts/wrapped-coin-abi.ts";
export { encodePayload, encodePredicate } from "../../keeper/chains/evm/registry/payloads.ts";
export type { Plan } from "../plan.ts";
export { type Diagnosis, type Problem, type ProblemCode, Refusal } from "../problem.ts";
export type { Call } from "./calls.ts";
export { openRegistry, type RegistryClient } from "./client.ts";
export { planDeploy } from "./deploy.ts";
export type { Deposit, Withdrawal } from "./funds.ts";
export type { Task, TaskDetail, TaskReport } from "./inspect-task.ts";
export type { Token } from "./registry.ts";
export type { NewTask } from "./request.ts";
export type { SettingChanges, Settings } from "./settings.ts";
export type { EvmPlan, PlannedTransaction } from "./steps.ts";
export type { TaskChanges } from "./update.ts";
