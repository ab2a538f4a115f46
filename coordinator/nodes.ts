import { createHash } from "node:crypto";
import { KIND, ref } from "../kube/paths.ts";
import { unless } from "../kube/transport.ts";
import { Mirror } from "../kube/watch.ts";
import { NO_POOL, poolLabelOf } from "../model/azure/node-pool.ts";
import { groupBy } from "../model/collections.ts";
import type { KubeObject, Node } from "../model/kubernetes/objects.ts";
import { LABEL } from "../model/well-known.ts";
import type { PoolNodes } from "./breaker.ts";
import type { Context } from "./context.ts";
import { MINUTE } from "./time.ts";

const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
/** Beside the annotation above when it is ours, so that we never lift someone else's. */
const HELD_BY_US = "aks-platform/held-by-breaker";

interface KeptNode {
  name: string;
  uid: string;
  pool: string;
  /** The NodePool, if NAP made the node. */
  napPool?: string;
  hold: "none" | "ours" | "theirs";
}

interface NodeClaim extends KubeObject {
  status?: { conditions?: { type: string; status: string }[] };
}

interface BlockedEvent extends KubeObject {
  involvedObject: { kind: string; name: string };
  message?: string;
  lastTimestamp?: string;
}

/** NAP gives the same reason for a node that is starting, going or awaiting a pod, so only the message tells. */
const BLOCK_MESSAGE: Record<string, RegExp> = {
  Node: /do-not-disrupt" annotation|prevents pod evictions|multiple PDBs/,
  // A budget that holds back only drift leaves consolidation free.
  NodePool: /No allowed disruptions (?!for disruption reason Drifted)/,
};

/** Follows nodes, whatever makes them, and what NAP says about its own. */
export class Nodes {
  readonly nodes: Mirror<Node, KeptNode>;
  readonly #context: Context;
  readonly #claims?: Mirror<NodeClaim, { pool: string; drifted: boolean }>;
  readonly #blocked?: Mirror<BlockedEvent, { about: string; blocks: boolean; at: number }>;
  readonly #driftSeenAt = new Map<string, number>();
  #listed = false;

  constructor(context: Context) {
    this.#context = context;
    const { client, settings, signal, onError } = context;
    this.nodes = new Mirror(client, KIND.node, {
      signal,
      onError,
      keep: (node) => this.#keep(node),
      onChange: (now, before) => this.#count(now, before),
    });
    void this.nodes.ready.then(() => {
      this.#listed = true;
    });
    if (!settings.nap) return;
    this.#claims = new Mirror(client, KIND.nodeClaim, {
      signal,
      onError,
      keep: ({ metadata, status }) => ({
        pool: metadata.labels?.[settings.poolLabel] ?? metadata.labels?.[LABEL.napPool] ?? NO_POOL,
        drifted:
          status?.conditions?.some((condition) => condition.type === "Drifted" && condition.status === "True") ?? false,
      }),
      onChange: (_, before) => before?.drifted && this.#driftSeenAt.set(before.pool, context.clock()),
    });
    this.#blocked = new Mirror(client, KIND.event, {
      signal,
      onError,
      fieldSelector: "reason=DisruptionBlocked,involvedObject.kind!=NodeClaim",
      keep: ({ involvedObject: { kind, name }, message = "", lastTimestamp, metadata }) => ({
        about: `${kind}/${name}`,
        blocks: BLOCK_MESSAGE[kind]?.test(message) ?? false,
        at: Date.parse(lastTimestamp ?? metadata.creationTimestamp ?? ""),
      }),
    });
  }

  #keep(node: Node): KeptNode {
    const { name, uid = "", labels = {}, annotations = {} } = node.metadata;
    const held = annotations[HELD_BY_US] ? "ours" : "theirs";
    const pool = poolLabelOf(node, this.#context.settings.poolLabel);
    return {
      name,
      uid,
      pool,
      napPool: labels[LABEL.napPool],
      hold: annotations[DO_NOT_DISRUPT] === "true" ? held : "none",
    };
  }

  #count(now: KeptNode | undefined, before: KeptNode | undefined): void {
    const pool = (now ?? before)?.pool ?? NO_POOL;
    this.#context.metrics.notePool(pool);
    if (!this.#listed || now?.uid === before?.uid) return;
    this.#context.metrics.nodeChanges.inc({ pool, reason: this.#isDrifting(pool) ? "drift" : "scaling" });
  }

  /** A claim can go just before its node does. */
  #isDrifting(pool: string): boolean {
    const lately = this.#context.clock() - (this.#driftSeenAt.get(pool) ?? Number.NEGATIVE_INFINITY) < MINUTE;
    return lately || [...(this.#claims?.items.values() ?? [])].some((claim) => claim.drifted && claim.pool === pool);
  }

  poolOf(nodeName: string | undefined): string {
    return this.nodes.items.get(nodeName ?? "")?.pool ?? NO_POOL;
  }

  byPool(): Map<string, PoolNodes> {
    const pools = [...groupBy(this.nodes.items.values(), ({ pool }) => pool)].map(
      ([pool, nodes]): [string, PoolNodes] => {
        const digest = createHash("sha256")
          .update(
            nodes
              .map(({ uid }) => uid)
              .sort()
              .join(),
          )
          .digest("hex")
          .slice(0, 16);
        return [pool, { digest, drifting: this.#isDrifting(pool) }];
      },
    );
    return new Map(pools);
  }

  /** NAP repeats its event while the block lasts. Our own hold is not counted. */
  blockedCount(): number {
    const recent = [...(this.#blocked?.items.values() ?? [])].filter(
      ({ blocks, at }) => blocks && this.#context.clock() - at < 5 * MINUTE,
    );
    const blocked = new Set(recent.map(({ about }) => about));
    return [...this.nodes.items.values()].filter(
      ({ name, napPool, hold }) =>
        hold !== "ours" && (blocked.has(`Node/${name}`) || blocked.has(`NodePool/${napPool}`)),
    ).length;
  }

  /** By node annotation, not by the NodePool's budgets, which the next `pulumi up` would put back. */
  async holdNap(held: boolean): Promise<void> {
    if (!this.#context.settings.nap) return;
    const value = held ? "true" : null;
    for (const { name, napPool, hold } of [...this.nodes.items.values()]) {
      if (!napPool || hold !== (held ? "none" : "ours")) continue;
      const patch = { metadata: { annotations: { [DO_NOT_DISRUPT]: value, [HELD_BY_US]: value } } };
      await unless([404], this.#context.client.patch(ref(KIND.node, name), patch));
    }
  }
}
