// How a label gets from its pools to the best layout, and how firmly that layout holds.
import { type Host, hostName } from "../../model/kubernetes/hosts.ts";
import { LABEL } from "../../model/well-known.ts";
import { loseNodes } from "../../rehearsal/changes/lose.ts";
import { failuresOf } from "../../rehearsal/outcome.ts";
import { simulate } from "../../rehearsal/simulate.ts";
import { type Replica, replicasOn, type World } from "../../rehearsal/world.ts";
import { type Answer, losses } from "../fit/trial.ts";
import { type Asking, type Best, hostsOf, type Part } from "./best.ts";
import { asNewPool } from "./choices.ts";
import type { Subject } from "./subject.ts";

export type NamedPart = Part & { name: string };

export interface Move {
  /** A part with no `pool` is a new one. */
  parts: NamedPart[];
  /** The label's nodes afterwards, and its pods as the scheduler placed them. */
  hosts: Host[];
  replicas: Replica[];
  /** The pods that run today, and get another node. */
  moved: Replica[];
  /** When it would not hold, though the rehearsal that counts accepted it. */
  failsWhen?: string;
}

/** Such as `platformd8`. Azure takes 12 letters and digits. */
function freeName(label: string, vmSize: string, taken: Set<string>): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, "");
  const size = plain(/^(?:Standard_)?([A-Z]+\d+)/i.exec(vmSize)?.[1] ?? "").slice(0, 6);
  for (let repeat = 1; ; repeat++) {
    const end = repeat === 1 ? size : `${size}n${repeat}`;
    const name = (plain(label).replace(/^\d+/, "") || "pool").slice(0, 12 - end.length) + end;
    if (!taken.has(name) && taken.add(name)) return name;
  }
}

/** A rehearsal leaves a new node its model's pool name, so that pods which select that are still counted. */
function inPool(host: Host, pool: string, index: number): Host {
  const name = `aks-${pool}-new${index + 1}`;
  const own = { [LABEL.agentPool]: pool, [LABEL.legacyAgentPool]: pool, [LABEL.hostname]: name };
  return { ...host, node: { ...host.node, metadata: { name, labels: { ...host.node.metadata.labels, ...own } } } };
}

/** The pods of the nodes that stay can leave too little room, and `plan` tries both orders. */
async function inPlace({ trial }: Best, hosts: readonly Host[]): Promise<Answer | undefined> {
  const answer = await trial.staying(hosts);
  return answer.fits && (await trial.staying(hosts, "smallest first")).fits ? answer : undefined;
}

/** In an outage the pods on the other nodes stay, which is harder than placing all of them afresh. */
async function failsOutage({ lose, programs }: Asking, world: World, hosts: Host[]): Promise<boolean> {
  for (const { gone } of lose && hosts.length > 0 ? losses(hosts, lose, new Set()) : []) {
    const failures = failuresOf(await simulate(programs, world, [loseNodes(gone)]));
    if (failures.some(({ reason }) => "pools" in reason)) return true;
  }
  return false;
}

async function placed(
  subject: Subject,
  best: Best,
  asking: Asking,
): Promise<{ parts: Part[]; answer: Answer; isTight: boolean }> {
  const [{ trial, parts = [] }, hosts] = [best, hostsOf(best.parts ?? [])];
  if (parts.length === 0) return { parts, answer: best.answer, isTight: false };
  const isUnchanged = parts.every(({ pool, nodes }) => pool?.nodes === nodes);
  const kept = parts.some(({ pool }) => pool) ? await inPlace(best, hosts) : undefined;
  if (kept) return { parts, answer: kept, isTight: false };
  if (isUnchanged) return { parts, answer: best.answer, isTight: true };
  const fresh = parts.map(({ pool, ...part }) =>
    pool ? { ...part, hostsAt: asNewPool(asking.view, subject, part.vmSize) } : part,
  );
  const isKnown = !asking.lose && parts.every(({ pool }) => !pool);
  const answer = isKnown ? best.answer : await trial.staying(hostsOf(fresh));
  if (!answer.fits) return { parts, answer: best.answer, isTight: true };
  return { parts: fresh, answer, isTight: !(await trial.staying(hostsOf(fresh), "smallest first")).fits };
}

/** `taken` holds the pool names in use, and gains the new ones. */
export async function moveTo(subject: Subject, best: Best, asking: Asking, taken: Set<string>): Promise<Move> {
  const { parts, answer, isTight } = await placed(subject, best, asking);
  const rehearsed = hostsOf(parts);
  const isFrail = !isTight && (await failsOutage(asking, answer.world, rehearsed));
  const inOutage = isFrail ? `when a lost ${asking.lose}'s pods must fit around those that stay` : undefined;
  const named = parts.map((part) => ({
    ...part,
    name: part.pool?.name ?? freeName(subject.label, part.vmSize, taken),
  }));
  const hosts = named.flatMap(({ name, pool, hostsAt, nodes }) =>
    hostsAt(nodes).map((host, index) => (pool ? host : inPool(host, name, index))),
  );
  const names = new Map(rehearsed.map((host, index) => [hostName(host), hostName(hosts[index] ?? host)]));
  const replicas = replicasOn(answer.world, rehearsed).map((one) => ({ ...one, node: names.get(one.node ?? "") }));
  return {
    parts: named,
    hosts,
    replicas,
    moved: replicas.filter(({ origin, node }) => origin.spec.nodeName && origin.spec.nodeName !== node),
    failsWhen: isTight ? "when the smallest pods arrive first" : inOutage,
  };
}
