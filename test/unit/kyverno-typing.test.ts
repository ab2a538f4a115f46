import assert from "node:assert/strict";
import { withDynamicDefaults } from "../support/kyverno-typing.ts";

describe("the tests' copy of Kyverno's typing", () => {
  for (const [written, typed] of [
    ['[a.?b[?"c)"].orValue(""), "d"]', '[dyn(a.?b[?"c)"].orValue("")), "d"]'],
    ['x in {"a": [1]}[?k].orValue([]).map(v, v)', 'x in dyn({"a": [1]}[?k].orValue([])).map(v, v)'],
    ["c ? f(a).?b.orValue(d.?e.orValue(1)) : 2", "c ? dyn(f(a).?b.orValue(dyn(d.?e.orValue(1)))) : 2"],
    ["!(a).?b.orValue(c).?d.orValue(true)", "!dyn(dyn((a).?b.orValue(c)).?d.orValue(true))"],
    ['"a.orValue(b)"', '"a.orValue(b)"'],
  ])
    it(`reads ${written}`, () => assert.equal(withDynamicDefaults(written), typed));
});
