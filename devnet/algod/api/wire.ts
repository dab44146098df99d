import { Buffer } from "node:buffer";
import { type Encodable, msgpackRawEncode, stringifyJSON } from "algosdk";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Applied } from "../applied.ts";

/** Answers in the format that the request asks for. Bytes become base64 in JSON, and `undefined` is left out. */
export function reply(context: Context, body: object, status = 200): Response {
  const isMsgpack = /^msgp(ack)?$/.test(context.req.query("format") ?? "");
  const wire = toWire(body, isMsgpack);
  const headers = { "content-type": isMsgpack ? "application/msgpack" : "application/json" };
  return new Response(isMsgpack ? Buffer.from(msgpackRawEncode(wire)) : stringifyJSON(wire), {
    status,
    headers,
  });
}

export function fail(status: 400 | 401 | 404, message: string): never {
  throw new HTTPException(status, { message });
}

/** A transaction as `pending` and `simulate` show it. */
export function describe({ signed, logs, inners, createdApp, createdAsset }: Applied): object {
  return {
    txn: signed,
    "pool-error": "",
    "application-index": createdApp,
    "asset-index": createdAsset,
    logs: logs.length > 0 ? logs : undefined,
    "inner-txns": inners.length > 0 ? inners.map(describe) : undefined,
  };
}

function toWire(value: unknown, isMsgpack: boolean): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return isMsgpack ? value : Buffer.from(value).toString("base64");
  if (Array.isArray(value)) return value.map((item) => toWire(item, isMsgpack));
  if (isEncodable(value)) {
    const [schema, data] = [value.getEncodingSchema(), value.toEncodingData()];
    return isMsgpack
      ? schema.prepareMsgpack(data)
      : schema.prepareJSON(data, { lossyBinaryStringConversion: true });
  }
  const present = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(present.map(([key, item]) => [key, toWire(item, isMsgpack)]));
}

function isEncodable(value: object): value is Encodable {
  return "toEncodingData" in value;
}
