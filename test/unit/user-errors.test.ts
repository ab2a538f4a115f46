import assert from "node:assert/strict";
import { inspect } from "node:util";
import { RunError } from "@pulumi/pulumi";
import { refuse } from "../../components/gate.ts";
import { asRunError } from "../../components/user-errors.ts";
import { UserError } from "../../model/errors.ts";

describe("errors in the Pulumi program", () => {
  const sources = {
    "a refusal": async () => refuse([{ rule: "pool-replaced", severity: "error", name: "apps", message: "Undo it." }]),
    "bad input": () => asRunError(() => Promise.reject(new UserError("Undo it."))),
  };
  for (const [name, raise] of Object.entries(sources)) {
    it(`shows ${name} as its message alone, whatever Pulumi attaches to it`, async () => {
      const error = await raise().catch((thrown) => thrown);
      assert.ok(RunError.isInstance(error));
      assert.match(error.message, /Undo it\.$/);
      assert.equal(inspect(Object.assign(error, { promise: Promise.resolve("every resource") })), error.message);
    });
  }
});
