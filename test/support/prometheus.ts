import { writeFileSync } from "node:fs";
import { join } from "node:path";
import protobuf from "google-protobuf";
import { waitFor } from "../../kube/wait.ts";
import { freePort } from "../../local/ports.ts";
import { scratchFolder, startServer } from "../../local/process.ts";
import { toolPath } from "../../local/tools.ts";

/** Prometheus' WriteRequest: series of labels, and of samples as [milliseconds, value]. */
function writeRequest(series) {
  const writer = new protobuf.BinaryWriter();
  const message = (field, write) => writer.writeMessage(field, {}, write);
  for (const { labels, samples } of series) {
    message(1, () => {
      for (const [name, value] of Object.entries(labels).sort())
        message(1, () => [writer.writeString(1, name), writer.writeString(2, value)]);
      for (const [time, value] of samples) message(2, () => [writer.writeDouble(1, value), writer.writeInt64(2, time)]);
    });
  }
  return Buffer.from(writer.getResultBuffer());
}

/** A valid Snappy block that compresses nothing: the length as a varint, then one literal. */
function snappy(data) {
  const length = [];
  for (let rest = data.length; rest > 0; rest >>>= 7) length.push((rest & 127) | (rest > 127 ? 128 : 0));
  const literal = Buffer.alloc(5, 63 << 2);
  literal.writeUInt32LE(data.length - 1, 1);
  return Buffer.concat([Buffer.from(length), literal, data]);
}

export async function startPrometheus(config = {}, ruleGroups = []) {
  const [dir, port] = [scratchFolder(), await freePort()];
  writeFileSync(join(dir, "rules.yml"), JSON.stringify({ groups: ruleGroups }));
  writeFileSync(join(dir, "prometheus.yml"), JSON.stringify({ ...config, rule_files: ["rules.yml"] }));
  // One block for everything, so that months of samples can be written series by series.
  const storage = [
    "--storage.tsdb.min-block-duration=10y",
    "--storage.tsdb.max-block-duration=10y",
    "--storage.tsdb.retention.time=20y",
  ];
  const server = startServer(
    await toolPath("prometheus"),
    [`--web.listen-address=127.0.0.1:${port}`, "--web.enable-remote-write-receiver", ...storage],
    { cwd: dir },
  );
  const url = `http://127.0.0.1:${port}`;
  await waitFor(
    "Prometheus",
    async () => server.assertRunning() ?? (await fetch(`${url}/-/ready`).catch(() => undefined))?.ok,
  );
  const api = async (path, parameters) => {
    const { data, error } = await (
      await fetch(`${url}/api/v1/${path}`, parameters && { method: "POST", body: new URLSearchParams(parameters) })
    ).json();
    if (error) throw new Error(error);
    return data;
  };
  const write = async (series) => {
    const response = await fetch(`${url}/api/v1/write`, { method: "POST", body: snappy(writeRequest(series)) });
    if (!response.ok) throw new Error(await response.text());
  };
  return { url, api, write, stop: server.stop };
}

/** Series from `{ 'name{a="b"}': value or (step) => value }`, one sample a step up to `end`. `undefined` leaves a gap. */
export function seriesOf(definitions, { end, steps, stepMs }) {
  return Object.entries(definitions).map(([selector, value]) => {
    const labels = Object.fromEntries([
      ["__name__", selector.split("{")[0]],
      ...[...selector.matchAll(/(\w+)="([^"]*)"/g)].map((match) => match.slice(1)),
    ]);
    const samples = Array.from({ length: steps + 1 }, (_, step) => [
      end - (steps - step) * stepMs,
      typeof value === "function" ? value(step) : value,
    ]);
    return { labels, samples: samples.filter(([, sample]) => sample !== undefined) };
  });
}
