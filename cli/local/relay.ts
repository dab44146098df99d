import { Buffer } from "node:buffer";
import { proxy } from "hono/proxy";
import { MAX_REPLY_BYTES } from "../../keeper/chains/http.ts";
import { messageOf } from "../../keeper/core/errors.ts";

/** Passes a request on as it is. A connection that fails becomes a 502 that names its cause. */
export async function relay(url: string, request: Request): Promise<Response> {
  try {
    const reply = await proxy(url, { raw: request, redirect: "manual" });
    // The body is read here, because miniflare leaves its caller hanging when a stream breaks.
    return new Response(reply.body && (await readPastLimit(reply.body)), reply);
  } catch (error) {
    return new Response(messageOf((error as Error).cause ?? error), { status: 502 });
  }
}

/** Reads the whole body, or just enough of it for the keeper to refuse it as too large. */
async function readPastLimit(body: ReadableStream<Uint8Array>): Promise<Buffer<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) break;
  }
  return Buffer.concat(chunks);
}
