// The engine probes a plugin with a request that has no path, and goes on once that request has failed. Older Nodes reset
// its stream. Node 24 only says GOAWAY, which leaves the engine waiting 10 seconds for each plugin. This adds the reset.
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { listenOnFreePort } from "../../local/ports.ts";

// Whole HTTP/2 frames, each a PROTOCOL_ERROR for stream 1: the probe is a connection's first request.
const GOAWAY = Buffer.from("0000080700000000000000000100000001", "hex");
const RESET = Buffer.from("00000403000000000100000001", "hex");

async function* withReset(replies: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of replies) {
    yield chunk;
    if (chunk.subarray(-GOAWAY.length).equals(GOAWAY)) yield RESET;
  }
}

/** Gives the loopback port on which the engine should reach the plugin at `pluginPort`. */
export function relayTo(pluginPort: number): Promise<number> {
  const relay = createServer({ noDelay: true }, (engine) => {
    const plugin = connect({ host: "127.0.0.1", port: pluginPort, noDelay: true });
    // The engine reports a broken connection itself.
    pipeline(engine, plugin, withReset, engine, () => plugin.destroy());
  });
  return listenOnFreePort(relay);
}
