import assert from "node:assert/strict";
import fc from "fast-check";
import { podRequest } from "../../model/kubernetes/pods.ts";
import { cpuQuantity, memoryQuantity, parseMillicores, parseUnits } from "../../model/kubernetes/quantity.ts";
import { container } from "../support/objects.ts";

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1 });

describe("quantities", () => {
  it("are read exactly, and rounded up", () => {
    assert.deepEqual(
      ["1.1", "250m", ".5", 2, "1e-1", "123456789n", "0.0001"].map(parseMillicores),
      [1100, 250, 500, 2000, 100, 124, 1],
    );
    assert.deepEqual(
      ["1.5Gi", "129M", "1e3", "1E", "100m", "5Ki"].map(parseUnits),
      [1610612736, 129e6, 1000, 1e18, 1, 5120],
    );
  });

  it("that are malformed get a message", () => {
    for (const text of ["", "1,5", "1 Gi", "Gi", "1GB", "1ki", "."])
      assert.throws(() => parseUnits(text), /is not a Kubernetes quantity/);
  });

  it("survive being written and read", () => {
    check(
      fc.nat(),
      fc.nat(20),
      (count, shift) =>
        parseMillicores(cpuQuantity(count)) === count &&
        parseUnits(memoryQuantity(count * 2 ** shift)) === count * 2 ** shift,
    );
  });

  it("mean the same in every notation", () => {
    check(fc.nat(10 ** 7), (millis) =>
      [(millis / 1000).toFixed(3), `${millis}e-3`, `${millis * 1000}u`].every(
        (text) => parseMillicores(text) === millis,
      ),
    );
  });
});

describe("a pod's request", () => {
  const cpu = (amount, more) => container({ cpu: `${amount}m` }, more);
  const sidecar = (amount) => cpu(amount, { restartPolicy: "Always" });
  const cases = {
    "adds its containers": [{ containers: [cpu(100), cpu(200)] }, 300],
    "takes a larger init container": [{ containers: [cpu(100)], initContainers: [cpu(500), cpu(300)] }, 500],
    "adds a sidecar to what starts after it": [
      { containers: [cpu(100)], initContainers: [cpu(420), sidecar(50), cpu(400)] },
      450,
    ],
    "adds a sidecar to the containers": [{ containers: [cpu(100)], initContainers: [sidecar(50)] }, 150],
    "lets a limit stand in": [{ containers: [{ resources: { limits: { cpu: "1" } } }] }, 1000],
    "keeps a request of zero": [{ containers: [{ resources: { requests: { cpu: "0" }, limits: { cpu: "1" } } }] }, 0],
    "prefers the pod's own, and adds overhead": [
      { containers: [cpu(100)], resources: { requests: { cpu: "2" } }, overhead: { cpu: "250m" } },
      2250,
    ],
    "lets the pod's limit stand in only where no container asks": [
      { containers: [cpu(100)], resources: { limits: { cpu: "2" } } },
      100,
    ],
  };
  for (const [title, [spec, expected]] of Object.entries(cases))
    it(title, () => assert.equal(podRequest(spec, "cpu"), expected));
});
