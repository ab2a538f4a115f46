import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { GOLDEN_FOLDER, goldenFiles } from "../../scripts/golden-policies.ts";

describe("the golden files of the policies (`npm run golden` rewrites them)", () => {
  const files = goldenFiles();

  it("are one for each policy", () => {
    assert.deepEqual(readdirSync(GOLDEN_FOLDER).sort(), [...files.keys()].sort());
  });

  for (const [name, text] of files)
    it(`hold ${name} as it is rendered`, () => assert.equal(text, readFileSync(join(GOLDEN_FOLDER, name), "utf8")));
});
