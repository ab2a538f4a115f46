import { dependsOnOtherPods } from "../../model/kubernetes/pods.ts";
import type { Change } from "../outcome.ts";
import type { Replica } from "../world.ts";
import { inWaves } from "./order.ts";

function restartEach(isAmong: (replica: Replica) => boolean): Change {
  return (before) =>
    inWaves(
      [...before.replicas.values()].filter(
        (replica) => replica.node && replica.workload.kind !== "DaemonSet" && isAmong(replica),
      ),
    ).map((wave) => (world) => ({
      world,
      restarted: wave.flatMap(({ id }) => world.replicas.get(id) ?? []).filter(({ node }) => node),
    }));
}

/** Every running pod is made again, one replica of a workload at a time. Those that need others go once more at the end. */
export const restartAll: Change = () => [restartEach(() => true), restartEach(({ pod }) => dependsOnOtherPods(pod))];
