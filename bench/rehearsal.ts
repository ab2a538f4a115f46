import pMap from "p-map";
import { KIND } from "../kube/paths.ts";
import { waitFor } from "../kube/wait.ts";
import { Mirror } from "../kube/watch.ts";
import { ensureNamespace } from "../local/admission.ts";
import { ControlPlane } from "../local/control-plane.ts";
import { scratchFolder } from "../local/process.ts";
import { unique } from "../model/collections.ts";
import { hostOf } from "../model/kubernetes/hosts.ts";
import type { KubeObject, Pod } from "../model/kubernetes/objects.ts";
import { Snapshot } from "../model/kubernetes/snapshot.ts";
import { CONCURRENT_REQUESTS, Rehearsal, SNAPSHOT_ADMISSION_OFF } from "../rehearsal/rehearsal.ts";
import { loadablePod } from "../rehearsal/scene.ts";
import { syntheticCluster } from "./cluster.ts";
import { type Figure, interleaved, timeRatio } from "./measure.ts";

/** Starts a control plane, creates the same stripped pods, and waits until all are bound. */
async function bare(snapshot: Snapshot, pods: readonly Pod[]): Promise<void> {
  const plane = await ControlPlane.start(scratchFolder(), { withoutAdmission: SNAPSHOT_ADMISSION_OFF });
  const watching = new AbortController();
  const create = (objects: readonly KubeObject[]): Promise<unknown> =>
    pMap(objects, (object) => plane.client.create(object), { concurrency: CONCURRENT_REQUESTS });
  try {
    await plane.startScheduler();
    for (const name of unique(pods.map(({ metadata }) => metadata.namespace ?? "")))
      await ensureNamespace(plane.client, name);
    await create(snapshot.all("Node"));
    const bound = new Mirror(plane.client, KIND.pod, {
      signal: watching.signal,
      fieldSelector: "spec.nodeName!=",
      keep: () => true,
    });
    await create(pods);
    await waitFor("every pod to be bound", () => bound.items.size === pods.length, {
      timeoutMs: 600_000,
      intervalMs: 25,
    });
  } finally {
    watching.abort();
    await plane.stop();
  }
}

async function rehearse(snapshot: Snapshot): Promise<void> {
  const scene = { hosts: snapshot.all("Node").map((node) => hostOf(snapshot, node)), moving: snapshot.all("Pod") };
  const { leftOver } = await Rehearsal.run(snapshot, (rehearsal) => rehearsal.place(scene));
  if (leftOver.size > 0) throw new Error("The benchmark's pods did not all fit.");
}

export async function benchRehearsal(): Promise<Figure[]> {
  const { nodes, pods } = syntheticCluster(5000);
  const snapshot = new Snapshot([...nodes, ...pods]);
  const unbound = pods.map((pod) => loadablePod({ ...pod, spec: { ...pod.spec, nodeName: undefined } }, snapshot));
  const [ours, baseline] = await interleaved(1, [() => rehearse(snapshot), () => bare(snapshot, unbound)]);
  return [timeRatio("Rehearsal of 5,000 pods on 100 nodes, over bare scheduling", 1.5, ours, baseline)];
}
