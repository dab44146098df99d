import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";

export type FetchHandler = (request: Request) => Response | Promise<Response>;

export interface Listening {
  url: string;
  port: number;
  stop(): Promise<void>;
}

/** What `fetch` throws when a connection dies. Behind a socket, the socket is closed instead. */
export class ConnectionLost extends TypeError {
  constructor(cause?: unknown) {
    super("fetch failed", { cause });
  }
}

/** Serves a fetch handler on loopback, on a free port unless one is given. */
export async function serveOnLoopback(handler: FetchHandler, port = 0): Promise<Listening> {
  const listener = getRequestListener(
    async (request, { incoming }) => {
      try {
        return await handler(request);
      } catch (error) {
        if (!(error instanceof ConnectionLost)) return new Response(String(error), { status: 500 });
        incoming.socket.destroy();
        return new Response(null, { status: 502 });
      }
    },
    { overrideGlobalObjects: false },
  );
  // Idle connections stay open, since closing one just as a client reuses it would look like a fault.
  const server = createServer({ keepAliveTimeout: 0 }, listener).listen(port, "127.0.0.1");
  await once(server, "listening");
  const bound = (server.address() as AddressInfo).port;
  return {
    url: `http://127.0.0.1:${bound}`,
    port: bound,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
