import assert from "node:assert/strict";
import fc from "fast-check";
import { mayClose, tripReason, withBreaker, withNodes } from "../../coordinator/breaker.ts";
import { refusalOf, withAction } from "../../coordinator/limit-rules.ts";
import { nextSwing } from "../../coordinator/oscillation.ts";
import { HOUR, MINUTE } from "../../coordinator/time.ts";
import { readCoordinatorState } from "../../model/vpa/coordinator-state.ts";
import { MINIMAL, stackOf } from "../support/stacks.ts";

const SETTINGS = stackOf(MINIMAL, { vpa: {} }).vpa;
const nodesAre = (digest, drifting = false) =>
  new Map([
    ["apps", { digest, drifting }],
    ["spot", { digest: "same" }],
  ]);
const FRESH = withNodes(readCoordinatorState(undefined), nodesAre("a"), SETTINGS.breaker, 0);

function action(minute, { name = `app-${minute}`, namespace = "shop", cpu = [100, 100], ...rest } = {}) {
  const [from, to] = cpu.map((amount) => ({ cpu: amount, memory: 1 }));
  return {
    at: minute * MINUTE,
    kind: "eviction",
    namespace,
    pod: name,
    uid: `${name}-${minute}`,
    workload: `${namespace}/Deployment/${name}`,
    pool: "apps",
    from,
    to,
    confirmed: true,
    ...rest,
  };
}

const having = (actions, state = FRESH) => actions.reduce(withAction, state);
const ruleFor = (state, ...next) => refusalOf(state, action(...next), SETTINGS)?.rule;
const changed = (state, minute, drifting) =>
  withNodes(state, nodesAre(`changed at ${minute}`, drifting), SETTINGS.breaker, minute * MINUTE);
const trips = (state, minute) => tripReason(state, SETTINGS.breaker, minute * MINUTE);

describe("the rate limiter", () => {
  it("allows ten an hour in a namespace, and frees each as its hour ends", () => {
    const full = having(Array.from({ length: 10 }, (_, minute) => action(minute)));
    assert.deepEqual(
      [ruleFor(full, 59), ruleFor(full, 60), ruleFor(full, 59, { namespace: "other" })],
      ["namespace-limit", undefined, undefined],
    );
  });

  it("lets a workload finish its round, and then rests it for 30 minutes", () => {
    const state = having([action(0, { name: "web" }), action(0.5, { name: "web" })]);
    assert.deepEqual(
      [0.9, 1.2, 30.4, 30.5].map((minute) => ruleFor(state, minute, { name: "web" })),
      [undefined, "workload-rest", "workload-rest", undefined],
    );
  });

  it("pauses a pool for five minutes after a node change", () => {
    const state = changed(FRESH, 10);
    assert.deepEqual(
      [ruleFor(FRESH, 0), ruleFor(state, 14.9), ruleFor(state, 15), ruleFor(state, 11, { pool: "spot" })],
      [undefined, "node-change", undefined, undefined],
    );
  });

  it("refuses to reverse a change by more than 30% within the hour", () => {
    const grown = having([action(0, { name: "web", cpu: [100, 200] })]);
    const next = (minute, to) => ruleFor(grown, minute, { name: "web", cpu: [200, to] });
    assert.deepEqual(
      [next(40, 139), next(40, 140), next(40, 400), next(61, 100)],
      ["reversal", undefined, undefined, undefined],
    );
  });

  it("never evicts a StatefulSet's pod", () => {
    assert.equal(ruleFor(FRESH, 1, { workload: "shop/StatefulSet/db" }), "stateful-set");
  });

  it("never exceeds an hourly limit, whatever is asked", () => {
    const settings = { ...SETTINGS, limits: { ...SETTINGS.limits, perNamespacePerHour: 3, perClusterPerHour: 7 } };
    const property = fc.property(
      fc.array(fc.tuple(fc.nat(9), fc.constantFrom("a", "b", "c", "d")), { minLength: 40, maxLength: 120 }),
      (requests) => {
        let [state, minute, allowed] = [FRESH, 0, []];
        for (const [index, [gap, namespace]] of requests.entries()) {
          minute += gap;
          const next = action(minute, { namespace, name: `app-${index}` });
          if (refusalOf(state, next, settings)) continue;
          [state, allowed] = [withAction(state, next), [...allowed.filter(({ at }) => at > next.at - HOUR), next]];
          assert.ok(allowed.length <= 7 && allowed.filter((one) => one.namespace === namespace).length <= 3);
        }
        assert.ok(allowed.length > 0);
      },
    );
    fc.assert(property, { seed: 3 });
  });
});

describe("the breaker", () => {
  const three = having([action(1), action(2), action(3)]);

  it("opens on three evictions that a node change follows within five minutes", () => {
    assert.match(trips(changed(three, 6), 6), /^3 VPA evictions were followed/);
    assert.deepEqual([trips(changed(three, 6.1), 7), trips(changed(three, 6), 21.1)], [undefined, undefined]);
    assert.equal(ruleFor(changed(three, 6), 12, { pool: "spot" }), "breaker");
  });

  it("blames VPA for no drift, no other pool, and no eviction that a budget refused", () => {
    for (const other of [{ pool: "spot" }, { confirmed: false }, { kind: "resize" }]) {
      assert.equal(trips(changed(having([action(1), action(2), action(3, other)]), 4), 4), undefined);
    }
    assert.equal(trips(changed(three, 4, true), 4), undefined);
  });

  it("opens on twenty evictions in ten minutes", () => {
    const burst = having(Array.from({ length: 20 }, (_, index) => action(1 + index / 4)));
    assert.deepEqual([trips(burst, 10), trips(burst, 11)], ["20 VPA evictions in 10 minutes", undefined]);
  });

  it("closes after fifteen quiet minutes, unless a person opened it, and then stays closed", () => {
    const open = withBreaker(changed(three, 4), true, 4 * MINUTE);
    const closes = (openedAt, minute) => mayClose(open, openedAt, SETTINGS.breaker, minute * MINUTE);
    assert.deepEqual([closes(4 * MINUTE, 18.9), closes(4 * MINUTE, 19), closes(undefined, 999)], [false, true, false]);
    assert.equal(trips(withBreaker(open, false, 5 * MINUTE), 6), undefined);
  });
});

describe("the coordinator's state", () => {
  const stored = (text) => ({ metadata: { name: "state" }, data: { "state.json": text } });

  it("opens as version 1 wrote it", () => {
    const text =
      '{"version":1,"actions":[{"at":60000,"kind":"eviction","namespace":"shop","pod":"web-1","uid":"u","workload":"shop/Deployment/web","pool":"apps","from":{"cpu":1,"memory":1},"to":{"cpu":2,"memory":1},"confirmed":true}],"pools":{"apps":{"nodes":"a"}},"breakerOpen":false}';
    assert.equal(ruleFor(readCoordinatorState(stored(text)), 10, { name: "web" }), "workload-rest");
  });

  it("is never started afresh because it cannot be read", () => {
    for (const text of ["{", "null", '{"version":2}'])
      assert.throws(() => readCoordinatorState(stored(text)), /damaged, or was written by a later release/);
  });
});

describe("a recommendation", () => {
  it("oscillates when it swings back by over 30% within the hour", () => {
    const swings = (...levels) => {
      let swing;
      return levels.filter(([minute, level]) => {
        const next = nextSwing(swing, level, 30, minute * MINUTE);
        swing = next.swing;
        return next.oscillates;
      }).length;
    };
    assert.deepEqual(
      [
        swings([0, 100], [5, 200], [9, 100], [20, 200]),
        swings([0, 100], [5, 200], [9, 400]),
        swings([0, 100], [5, 200], [70, 100]),
        swings([0, 100], [1, 120], [2, 100]),
      ],
      [2, 0, 0, 0],
    );
  });
});
