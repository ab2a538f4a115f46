import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { nodeArguments } from "../../local/package-files.ts";

const TYPE = { headers: 1, reset: 3, settings: 4 };
const END_HEADERS = 4;

function frame(type, flags, stream, payload = []) {
  return Buffer.from([0, 0, payload.length, type, flags, 0, 0, 0, stream, ...payload]);
}

/** Reads HTTP/2 frames until a stream is reset, and gives that stream's number. */
async function firstReset(socket) {
  let unread = Buffer.alloc(0);
  for await (const chunk of socket) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 9 && unread.length >= 9 + unread.readUIntBE(0, 3)) {
      if (unread[3] === TYPE.reset) return unread.readUInt32BE(5);
      unread = unread.subarray(9 + unread.readUIntBE(0, 3));
    }
  }
}

describe("a stand-in plugin", () => {
  let plugin;
  after(() => plugin?.kill());

  it("ends the engine's probe, which would otherwise wait for its deadline", async () => {
    plugin = spawn(process.execPath, nodeArguments("sandbox/standins/language-host"));
    const [port] = await once(plugin.stdout, "data");
    const socket = connect(Number(port), "127.0.0.1");
    // In HPACK: POST, http, an empty path, and the authority "x".
    const probe = [0x83, 0x86, 0x45, 0, 0x41, 1, 0x78];
    socket.write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    socket.write(frame(TYPE.settings, 0, 0));
    socket.write(frame(TYPE.headers, END_HEADERS, 1, probe));
    assert.equal(await firstReset(socket), 1);
  }).timeout(30_000);
});
