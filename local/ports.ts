import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Server } from "node:net";

const LOOPBACK = "127.0.0.1";

export async function listenOnFreePort(server: Server): Promise<number> {
  await once(server.listen(0, LOOPBACK), "listening");
  return (server.address() as AddressInfo).port;
}

/** The port of a program that comes and goes. While it is away we listen there, or the system might hand the port out. */
export interface ReservedPort {
  readonly number: number;
  hold(): Promise<void>;
  release(): Promise<void>;
}

export async function reservePort(): Promise<ReservedPort> {
  const placeholder = createServer((_, response) => response.writeHead(503).end())
    .on("clientError", (_, socket) => socket.destroy())
    .unref();
  const number = await listenOnFreePort(placeholder);
  return {
    number,
    async hold() {
      if (!placeholder.listening) await once(placeholder.listen(number, LOOPBACK), "listening");
    },
    async release() {
      if (!placeholder.listening) return;
      placeholder.close().closeAllConnections();
      await once(placeholder, "close");
    },
  };
}

/** For a program that starts at once, and stays. */
export async function freePort(): Promise<number> {
  const port = await reservePort();
  await port.release();
  return port.number;
}
