// An upgrade: a row for each wave, with a strip that shows how far the pool has got.
import { groupBy } from "../../../model/collections.ts";
import { listed, plural } from "../../../model/text.ts";
import type { PoolWaves, WaveRow } from "../../../operations/picture/picture.ts";
import { type Content, fold, html, type Section } from "./markup.ts";
import { unplacedList } from "./words.ts";

/** In a larger pool, all the nodes in one state share a cell. */
const MOST_CELLS = 24;
const QUIET_SHOWN = 6;

const STATES = {
  done: { sign: "✓", word: "upgraded" },
  draining: { sign: "↓", word: "being drained" },
  waiting: { sign: "", word: "not yet upgraded" },
  surge: { sign: "+", word: "surge node" },
};

function strip({ nodes, surge }: PoolWaves, { done, drained, endsSurge }: WaveRow): Content {
  const own = endsSurge ? 0 : drained.length;
  const runs = [
    ["done", done],
    ["draining", own],
    ["waiting", nodes - done - own],
    [endsSurge ? "draining" : "surge", surge],
  ] as const;
  const cells = runs.map(([state, count]) => {
    const cell = (width: number): Content => html`<i class="${state}" style="flex:${width}">${STATES[state].sign}</i>`;
    return nodes + surge > MOST_CELLS ? count > 0 && cell(count) : Array.from({ length: count }, () => cell(1));
  });
  return html`<span class="strip" role="img" aria-label="${done} of ${nodes} nodes upgraded">${cells}</span>`;
}

function waveLine(pool: PoolWaves, wave: WaveRow): Content {
  const { number, drained, endsSurge, evicted, harms } = wave;
  const names = listed(
    drained.map(({ name, zone }) => (zone ? `${name} (${zone})` : name)),
    3,
  );
  const what = endsSurge ? `Drains and deletes ${plural(drained.length, "surge node")}` : `Drains ${names}`;
  return html`<li><b>Wave ${number}</b>${strip(pool, wave)}<div>${what}: ${plural(evicted, "eviction")}.${unplacedList(harms)}</div></li>\n`;
}

function poolCard(pool: PoolWaves): Content {
  const { nodes, surge, waves } = pool;
  const harmful = waves.filter(({ harms }) => harms.length > 0);
  const list = (some: readonly WaveRow[]): Content =>
    html`<ol class="waves">${some.map((wave) => waveLine(pool, wave))}</ol>`;
  // A wave that does harm is never in a fold. The quiet ones between two such waves go together.
  const runs = groupBy(waves, (wave) =>
    wave.harms.length > 0 ? wave : harmful.findIndex(({ number }) => number > wave.number),
  );
  const rows = [...runs.values()].map((run) => {
    if (run.length <= QUIET_SHOWN) return list(run);
    const hidden = run.slice(2, -1);
    const title = `Waves ${hidden[0]?.number} to ${hidden.at(-1)?.number} do no harm`;
    return [list(run.slice(0, 2)), fold(title, list(hidden)), list(run.slice(-1))];
  });
  const state =
    harmful.length > 0
      ? html`<span class="tag stranded">✕ harm in ${plural(harmful.length, "wave")}</span>`
      : html`<span class="tag new">✓ no harm</span>`;
  const pace = `${plural(nodes, "node")} and ${plural(surge, "surge node")}, in ${plural(waves.length, "wave")}`;
  return html`<details class="card pool" open><summary><h3>${pool.pool}</h3> <small>${pace}</small> ${state}</summary>${rows}</details>\n`;
}

export function wavesSection(pools: readonly PoolWaves[]): Section {
  const keys = Object.entries(STATES).map(
    ([state, { sign, word }]) => html`<li><i class="${state}">${sign}</i>${word}</li>`,
  );
  return {
    title: "Waves",
    body: html`<div class="legend"><span>In the worst order that was tried</span><ul>${keys}</ul></div>${pools.map(poolCard)}`,
  };
}
