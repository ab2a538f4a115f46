import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import yaml from "js-yaml";
import { scratchFolder } from "../../local/process.ts";
import { toolPath } from "../../local/tools.ts";
import { typedAsByKyverno } from "./kyverno-typing.ts";

const documents = (objects) => objects.map((object) => JSON.stringify(object)).join("\n---\n");
const sideFile = (kind, body) => ({ apiVersion: "cli.kyverno.io/v1alpha1", kind, metadata: { name: "test" }, ...body });

/**
 * Runs the real Kyverno CLI on resources with distinct names. It exits 0 on many failures, so callers assert on
 * `results`; an evaluation error, or a run with no report, fails here.
 */
export async function kyverno(policies, resources, { namespaces = [], context, user } = {}) {
  const dir = scratchFolder();
  const write = (name, ...objects) => {
    writeFileSync(join(dir, name), documents(objects));
    return name;
  };
  const labelled = namespaces.map(({ metadata: { name, labels }, ...rest }) => ({
    ...rest,
    metadata: { name, labels: { ...labels, "kubernetes.io/metadata.name": name } },
  }));
  const args = [
    ...[
      "apply",
      write("policies.yaml", ...policies.map(typedAsByKyverno)),
      "-r",
      write("resources.yaml", ...resources.map(({ status, ...rest }) => rest)),
    ],
    ...[
      "-f",
      write("values.yaml", sideFile("Values", { namespaces: labelled })),
      "-o",
      "out",
      "-p",
      "--output-format",
      "json",
    ],
    ...(context
      ? ["--context-file", write("context.yaml", sideFile("Context", { spec: { resources: context } }))]
      : []),
    ...(user ? ["-u", write("user.yaml", sideFile("UserInfo", { userInfo: user }))] : []),
  ];
  const { all } = await execa(await toolPath("kyverno"), args, {
    cwd: dir,
    reject: false,
    all: true,
    env: { GOGC: "400" },
  });
  const report = /\{"kind":"ClusterReport".*/.exec(all)?.[0];
  assert.ok(report, `Kyverno gave no report:\n${all.match(/ERROR: .*/)?.[0] ?? all.slice(0, 1000)}`);
  const results = (JSON.parse(report).results ?? []).map(({ policy, result, message, resources: [{ name }] }) => ({
    policy,
    result,
    message,
    name,
  }));
  assert.deepEqual(
    results.filter(({ result }) => result === "error"),
    [],
  );
  const output = (suffix) =>
    (existsSync(join(dir, "out")) ? readdirSync(join(dir, "out")) : [])
      .filter((file) => file.endsWith(suffix))
      .flatMap((file) => yaml.loadAll(readFileSync(join(dir, "out", file), "utf8")).filter(Boolean));
  return {
    results,
    mutated: new Map(output("-mutated.yaml").map((object) => [object.metadata.name, object])),
    generated: output("-generated.yaml"),
    refusals: (name) =>
      results.filter((one) => one.name === name && one.result === "fail").map(({ message }) => message),
  };
}
