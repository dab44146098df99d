import { getApplicationAddress } from "algosdk";
import { Refusal } from "../problem.ts";
import type { Connection } from "./connection.ts";
import { type App, findApp } from "./node.ts";

export interface Registry extends Connection {
  id: bigint;
  address: string;
  app: App;
  nextId: bigint;
}

export async function readRegistry(connection: Connection, id: bigint): Promise<Registry> {
  const app = await findApp(connection.algod, id);
  const nextId = app?.globals.get("next_upkeep_id");
  if (!app || nextId === undefined) {
    const flaw = app ? "is not an Arcron registry" : "does not exist";
    throw new Refusal(
      "NotARegistry",
      `app ${id} ${flaw} on ${connection.params.genesisId}. Check the registry's id and the network`,
    );
  }
  return { ...connection, id, app, nextId, address: getApplicationAddress(id).toString() };
}
