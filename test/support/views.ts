import { Snapshot } from "../../model/kubernetes/snapshot.ts";
import { ClusterView } from "../../operations/cluster-view.ts";

export const snapshotOf = (...objects) => new Snapshot(objects.flat(3));
export const viewOf = (objects, stack) => new ClusterView(snapshotOf(objects), stack);
