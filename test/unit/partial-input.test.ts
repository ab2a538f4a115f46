import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readSnapshot } from "../../kube/dump.ts";
import { toYaml } from "../../model/yaml.ts";
import { adopt } from "../../operations/adopt/adopt.ts";
import { readSavedPreview } from "../../operations/saved-preview.ts";
import { missingEssentials, requireWorthSaving } from "../../operations/snapshot/snapshot.ts";
import { loadStackFile } from "../../operations/stack-file.ts";
import { tempFile } from "../support/files.ts";
import { nodes, replicas } from "../support/objects.ts";
import { MINIMAL, SIZE, stackFile, stackText } from "../support/stacks.ts";

const NODES = nodes(2);
const PODS = replicas("web", 3, NODES, { cpu: "100m" });
const list = (items, kind = "List", metadata = {}) => ({ apiVersion: "v1", items, kind, metadata });
const json = (...values) => values.map((value) => `${JSON.stringify(value, undefined, 4)}\n`).join("");
const read = (...texts) => readSnapshot(texts.map((text) => tempFile("dump", text)));
const page = (index) =>
  list([PODS[index]], "PodList", {
    resourceVersion: "7",
    ...(index < 2 && { continue: "next", remainingItemCount: 2 - index }),
  });
const LOG = "logs for container a of pod b/c ====\n";
const log = (text) => `==== START ${LOG}${text}==== END ${LOG}`;

describe("a dump that shows that it is partial", () => {
  const FORBIDDEN = "Error from server (Forbidden): pods is forbidden\n";
  const whole = json(list([...NODES, ...PODS]));
  const partial = {
    "an error after its JSON": [whole + FORBIDDEN, /incomplete.*pods is forbidden/],
    "an error above its YAML": [FORBIDDEN + toYaml(list(NODES)), /incomplete.*pods is forbidden/],
    "an error as PowerShell words it": [`kubectl : ${FORBIDDEN}${whole}`, /incomplete/],
    "a lost connection": [`${whole}Unable to connect to the server: EOF\n`, /incomplete.*EOF/],
    "only an error": [FORBIDDEN, /incomplete/],
    "the API's refusal": [json({ kind: "Status", metadata: {}, message: "expired" }), /refusal.*expired/],
    "a first page": [json(list(NODES), page(0)), /further pages are missing/],
    "no middle page": [json(page(0), page(2)), /further pages are missing/],
    "no beginning": [whole.slice(whole.lastIndexOf("\n        {")), /outside its JSON values/],
    "YAML after its JSON": [json(list(NODES)) + toYaml(list(PODS)), /outside its JSON values/],
    "a typed list cut before its items": ["kind: PodList\napiVersion: v1\n", /cut off/],
    "a log with no end": [`${whole}==== START ${LOG}`, /cut off/],
  };
  for (const [title, [text, message]] of Object.entries(partial))
    it(`is refused with ${title}`, () => assert.rejects(read(text), message));

  const noise = `{'level': 1\n{"kind":"Pod"}\n${FORBIDDEN}no line end`;
  const sound = {
    "all its pages, in any order": [json(list(NODES), page(2)), json(page(0), page(1))],
    "a kind that the cluster lacks": [`${whole}error: the server doesn't have a resource type "vpa"\n`],
    "logs between JSON lists": [json(list(NODES)) + log(noise) + json(list(PODS))],
    "logs between YAML lists": [`${toYaml(list(NODES))}${log(noise)}---\n${toYaml(list(PODS))}`],
    "a byte order mark before each list": [`\ufeff${json(list(NODES))}\ufeff${json(list(PODS))}`],
  };
  for (const [title, texts] of Object.entries(sound)) {
    it(`is not one with ${title}`, async () => {
      const snapshot = await read(...texts);
      assert.deepEqual([snapshot.all("Node").length, snapshot.all("Pod").length], [2, 3]);
    });
  }
});

describe("a snapshot that lacks nodes or pods", () => {
  it("answers nothing and is not saved when it has neither, whatever its lists vouch for", async () => {
    const empty = await read(json(list([], "NodeList"), list([], "PodList")));
    assert.match(missingEssentials(empty), /no nodes and no pods/);
    assert.throws(() => requireWorthSaving(empty, undefined), /nothing was saved/);
  });

  it("may be saved as a new file, but not over an old one", async () => {
    const [part, old] = [await read(json(list(NODES))), tempFile("snapshot.json", "good")];
    requireWorthSaving(part, `${old}.new`);
    assert.throws(() => requireWorthSaving(part, old), /no pods, so .* is left as it is/);
  });
});

describe("a preview from a file", () => {
  const step = ({ op = "update", stack = "test", project = "aks-platform", resourceName = "test" } = {}) => ({
    op,
    urn: `urn:pulumi:${stack}::${project}::azure-native:containerservice:AgentPool::apps`,
    newState: { inputs: { resourceName } },
  });
  const of = (...steps) => json({ steps });
  const preview = (text, path = stackFile(MINIMAL)) => readSavedPreview(tempFile("p.json", text), loadStackFile(path));
  const refused = {
    "is of another project": [of(step({ op: "same", project: "site" })), /project site, not aks-platform/],
    "is of another stack": [of(step(), step({ stack: "dev" })), /stack dev, not test/],
    "has an unknown step": [of(step({ op: "Delete" })), /unknown kind "Delete"/],
    "lacks a step that it counts": [json({ steps: [step()], changeSummary: { delete: 1 } }), /counts 1 to delete/],
    "is followed by another": [of(step()) + of(), /several previews/],
  };
  for (const [title, [text, message]] of Object.entries(refused))
    it(`is refused when it ${title}`, () => assert.rejects(preview(text), message));

  it("is told by its cluster when the stack file's name gives no stack", async () => {
    const path = tempFile("head.yaml", stackText(MINIMAL));
    assert.equal((await preview(of(step({ stack: "any" })), path)).changes.length, 1);
    await assert.rejects(preview(of(step({ resourceName: "other" })), path), /cluster other, not test/);
  });

  it("may be of the project beside the stack file", async () => {
    const path = stackFile(MINIMAL);
    writeFileSync(join(dirname(path), "Pulumi.yaml"), "name: site\n");
    assert.equal((await preview(of(step({ project: "site" })), path)).changes.length, 1);
  });

  it("has failed if Pulumi says so beside it", async () => {
    assert.deepEqual((await preview(`${of()}error: preview failed\n`)).errors, ["error: preview failed"]);
  });
});

describe("a description for adopt", () => {
  const pool = { name: "sys", mode: "System", vmSize: SIZE, count: 3 };
  const cluster = (more) => json({ name: "a", location: "westeurope", kubernetesVersion: "1.36", ...more });
  const withPool = (more) => cluster({ agentPoolProfiles: [{ ...pool, ...more }] });
  const refused = {
    "pools that are a number": [cluster({ agentPoolProfiles: 3 }), /agentPoolProfiles of the cluster must be a list/],
    "a pool that is null": [cluster({ agentPoolProfiles: [null] }), /agentPoolProfiles of the cluster/],
    "a size that is a number": [withPool({ vmSize: 3 }), /vmSize of pool sys must be text, and is 3/],
    "taints that are text": [withPool({ nodeTaints: "a=b:NoSchedule" }), /nodeTaints of pool sys/],
    "a first page of pools": [withPool() + json({ value: [pool], nextLink: "next" }), /further pages/],
    "tags in Windows-1252": [Buffer.from(cluster({ tags: { owner: "José" } }), "latin1"), /not UTF-8 at line 6/],
  };
  for (const [title, [content, message]] of Object.entries(refused))
    it(`is refused with ${title}`, () => assert.rejects(adopt([tempFile("aks.json", content)]), message));
});
