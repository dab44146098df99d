import { Algodv2 } from "algosdk";
import type { NetworkAccess } from "../program.ts";

export function openClient({ url }: NetworkAccess): Algodv2 {
  return new Algodv2("", url);
}
