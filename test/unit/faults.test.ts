import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { execa } from "execa";
import { waitFor } from "../../kube/wait.ts";
import { temporaryPrefix } from "../../local/leftovers.ts";
import { NODE_FLAGS, nodeArguments, packageFile } from "../../local/package-files.ts";
import { scratchFolder, startServer } from "../../local/process.ts";
import { recordedFailure, ServerGroup } from "../../local/server-group.ts";
import { findExecutable } from "../../local/tools.ts";
import { printable } from "../../model/text.ts";
import { writeWhole } from "../../operations/files.ts";
import { dumpFile, tempFile } from "../support/files.ts";
import { nodes, replicas } from "../support/objects.ts";

describe("an output file", () => {
  it("keeps its mode, and is written through a link", () => {
    const file = tempFile("real", "old");
    chmodSync(file, 0o660);
    symlinkSync("real", `${file}.link`);
    writeWhole(`${file}.link`, "new");
    assert.deepEqual(
      [readFileSync(file, "utf8"), statSync(file).mode & 0o777, lstatSync(`${file}.link`).isSymbolicLink()],
      ["new", 0o660, true],
    );
    assert.deepEqual(readdirSync(dirname(file)), ["real", "real.link"]);
  });

  it("is made where a dangling link points, and a loop of links is refused", () => {
    const dir = scratchFolder();
    symlinkSync("real", join(dir, "link"));
    symlinkSync("loop", join(dir, "loop"));
    writeWhole(join(dir, "link"), "new");
    assert.equal(readFileSync(join(dir, "real"), "utf8"), "new");
    assert.throws(() => writeWhole(join(dir, "loop"), "new"), /Cannot write .*ELOOP/);
  });

  it("gives exit 2 when it is stdout and takes only a part", async () => {
    const dump = dumpFile(nodes(1), replicas("web", 4000, nodes(1), { cpu: "1m" }));
    const command = [process.execPath, ...nodeArguments("cli/main"), "snapshot", "--from", dump];
    const script = ["-c", 'ulimit -f 1000; exec "$@" > "$0"', `${dump}.out`, ...command];
    const { exitCode, stderr } = await execa("/bin/sh", script, { reject: false });
    assert.equal(exitCode, 2);
    assert.match(stderr, /^Cannot write the output: EFBIG[^\n]*$/);
  });
});

describe("a scratch folder", () => {
  it("goes when its process is killed", async () => {
    const program = `import { scratchFolder } from ${JSON.stringify(packageFile("local/process.ts"))};
      console.log(scratchFolder()); process.stdin.resume();`;
    const child = execa(process.execPath, [...NODE_FLAGS, tempFile("a.mjs", program)], { reject: false });
    const folder = String((await once(child.stdout, "data"))[0]).trim();
    assert.ok(existsSync(folder));
    child.kill("SIGKILL");
    await waitFor("the folder to go", () => !existsSync(folder), { timeoutMs: 10_000 });
  });

  it("of a dead run goes with the next run, and a live run's or another host's stays", () => {
    const [, place] = basename(temporaryPrefix(scratchFolder(), "x-")).split("-");
    const [dir, dead] = [scratchFolder(), 2 ** 22 + 1];
    const kept = [`x-${place}-${process.pid}-a`, `x-elsewhere-${dead}-a`];
    for (const name of [...kept, `x-${place}-${dead}-a`]) mkdirSync(join(dir, name));
    temporaryPrefix(dir, "x-");
    assert.deepEqual(readdirSync(dir).sort(), kept.sort());
  });
});

describe("a group of servers", () => {
  const start = (cwd, name, script) => startServer("/bin/sh", ["-c", script], { cwd, name });
  const FOREVER = "exec /usr/bin/tail -f /dev/null";

  it("stops when one dies, and tells other processes its last words", async () => {
    const dir = scratchFolder();
    const group = new ServerGroup(dir);
    const healthy = group.add(start(dir, "healthy", FOREVER));
    group.add(start(dir, "frail", "echo no room; exit 1"));
    await assert.rejects(group.whileRunning(new Promise(() => undefined)), /frail stopped. Its last words:\nno room/);
    await waitFor("the other server to stop", () => !healthy.running);
    assert.throws(() => healthy.assertRunning(), /frail stopped/);
    assert.match(recordedFailure(dir).message, /^frail stopped/);
  });

  it("does not take a stop that was asked for as a death", async () => {
    const dir = scratchFolder();
    const [group, server] = [new ServerGroup(dir), start(dir, "a", FOREVER)];
    group.add(server);
    await server.stop();
    assert.equal(group.failure, undefined);
  });
});

it("a folder is not taken for a program", () => assert.equal(findExecutable(scratchFolder()), undefined));

it("a refusal spells out the control characters that it quotes", () => {
  assert.equal(printable("a\u001b[2J\u0007\u009b\r\n\tb\r"), "a\\x1b[2J\\x07\\x9b\n\tb\\x0d");
});
