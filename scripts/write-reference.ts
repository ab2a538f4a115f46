import { readFileSync, writeFileSync } from "node:fs";
import { packageFile } from "../local/package-files.ts";
import { GENERATED_PAGES, regenerated } from "./reference.ts";

for (const [page, generate] of Object.entries(GENERATED_PAGES)) {
  writeFileSync(packageFile(page), regenerated(readFileSync(packageFile(page), "utf8"), generate));
}
