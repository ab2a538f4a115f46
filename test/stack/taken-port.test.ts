import assert from "node:assert/strict";
import { Server } from "node:http";
import { createServer } from "node:net";
import { mock } from "node:test";
import { ControlPlane } from "../../local/control-plane.ts";
import { scratchFolder } from "../../local/process.ts";
import { recordedFailure } from "../../local/server-group.ts";

describe("a control plane whose port is taken before it listens", () => {
  it("starts on another", async () => {
    const [dir, squatter] = [scratchFolder(), createServer((socket) => socket.destroy()).unref()];
    const close = mock.method(Server.prototype, "close", function () {
      close.mock.restore();
      const { port } = this.address();
      return this.close(() => squatter.listen(port, "127.0.0.1"));
    });
    const plane = await ControlPlane.start(dir);
    await plane.stop();
    assert.notEqual(new URL(plane.access.server).port, String(squatter.address().port));
    assert.equal(recordedFailure(dir), undefined);
    squatter.close();
  });
});
