import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { packageFile } from "../../local/package-files.ts";
import { hasExamples, PAGES, withOutputs } from "../../scripts/worked-examples.ts";

describe("the manual's worked examples", () => {
  for (const page of PAGES) {
    const text = readFileSync(packageFile(page), "utf8");
    if (hasExamples(text))
      it(`print what ${page} shows`, async () => assert.equal(text, await withOutputs(text), "Run `npm run docs`."));
  }
});
