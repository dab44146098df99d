import { parseEventLogs, type TransactionReceipt } from "viem";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { encodePayload, encodePredicate } from "../../../keeper/chains/evm/registry/payloads.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { max } from "../../../keeper/core/bigints.ts";
import { describeSchedule } from "../../../keeper/core/schedule.ts";
import type { Row } from "../proposal.ts";
import { readSettings } from "./params.ts";
import { planFees, planGas } from "./provisions.ts";
import { completeRequest, type RegisterOptions, type Request, readWork } from "./request.ts";
import { openToSign, type Registry, registryCall } from "./session.ts";
import { propose, type Step } from "./steps.ts";
import { timeInWords } from "./words.ts";

/** About what a first registration takes, with the owner's executor. */
const REGISTRATION_GAS = 700_000n;
const GWEI = { symbol: "gwei", decimals: 9 };

export async function registerTask(options: RegisterOptions): Promise<void> {
  const work = readWork(options);
  const session = await openToSign(options);
  const { read, head, account, network } = session;
  const [settings, executor, cycle] = await Promise.all([
    readSettings(session),
    read.executorOf([account.address]),
    read.getCycleInfo(),
  ]);
  const request = await completeRequest(session, settings, executor, work, options);
  const startSecs = max(cycle[1] + cycle[2], head.timeSecs);
  const fees = options.system ? undefined : await planFees(session, settings, request, options);
  const gas = await planGas(session, settings, request, startSecs, options);
  const { schedule, expirySecs, gasPriceCap } = request;
  const isPricedOut = !options.system && gasPriceCap < head.baseFee;

  await propose(options, session, {
    title: `Register a ${options.system ? "system " : ""}task on ${network.name}`,
    rows: [
      ...describe(session, request, executor, startSecs),
      [
        "Gas price",
        !options.system && `it waits while the base fee is over ${formatAmount(gasPriceCap, GWEI)}`,
      ],
      ...(fees?.rows ?? []),
      ...gas.rows,
    ],
    facts: {
      ...{ registry: session.address, caller: executor, cron: schedule?.text ?? null, max_gas: request.gas },
      ...{ expiry_time: Number(expirySecs) || null, ...fees?.facts, ...gas.facts },
    },
    warnings: [request.warning, fees?.warning, isPricedOut && "the base fee is above the cap now"],
    // Gas is deposited first, so that no task is ever registered without it.
    steps: [
      ...(fees?.steps ?? []),
      ...gas.steps,
      registration(session, request, options, fees?.steps.length ? REGISTRATION_GAS : undefined),
    ],
    thrift: "lower --runs or --cycles",
    outcome: (receipt) => ({
      text: `Registered task ${idIn(session, receipt)}.`,
      facts: { id: idIn(session, receipt) },
    }),
  });
}

function describe({ network, head }: Registry, request: Request, executor: string, startSecs: bigint): Row[] {
  const { call, value, when, schedule, expirySecs, gas } = request;
  const payment = value > 0n ? `, with ${formatAmount(value, network.coin)}` : "";
  return [
    ["Calls", `${call.signature} on ${call.to}${payment}`],
    ["Caller", `${executor}, your executor: the target sees this address`],
    ["Schedule", schedule && `${schedule.text}: ${describeSchedule(schedule)}`],
    ["When", when && `${when.signature} on ${when.to} is true`],
    ["Starts", `with the next cycle, ${timeInWords(startSecs, head)}`],
    ["Expires", expirySecs > 0n ? timeInWords(expirySecs, head) : "never"],
    ["Gas", `up to ${gas} a run`],
  ];
}

function registration(
  registry: Registry,
  request: Request,
  options: RegisterOptions,
  gasIfBlocked?: bigint,
): Step {
  const { call, when, schedule, expirySecs, gas, gasPriceCap, feeCap } = request;
  const task = [
    encodePayload(call.to, call.data, request.value),
    when ? encodePredicate(when.to, when.data) : "0x",
    expirySecs,
    gas,
  ] as const;
  const label = "register the task";
  if (options.system) {
    const explanations = {
      UnauthorizedAccount:
        "this account may not register system tasks. The owner can run `edgekeeper registry authorize`",
    };
    return {
      label,
      explanations,
      ...registryCall(registry, "registerSystemTask", ...task, BigInt(options.priority ?? 0), []),
    };
  }
  if (schedule)
    return {
      label,
      gasIfBlocked,
      ...registryCall(registry, "registerCron", schedule.text, ...task, gasPriceCap, feeCap),
    };
  return { label, gasIfBlocked, ...registryCall(registry, "register", ...task, gasPriceCap, feeCap, 0n, []) };
}

function idIn({ address }: Registry, { logs }: TransactionReceipt): string {
  const own = logs.filter((log) => log.address.toLowerCase() === address.toLowerCase());
  const [event] = parseEventLogs({
    abi: registryAbi,
    logs: own,
    eventName: ["TaskRegistered", "SystemTaskRegistered"],
  });
  return String(event?.args.taskIndex);
}
