import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GOLDEN_FOLDER, goldenFiles } from "./golden-policies.ts";

const files = goldenFiles();
rmSync(GOLDEN_FOLDER, { recursive: true, force: true });
mkdirSync(GOLDEN_FOLDER);
for (const [name, text] of files) writeFileSync(join(GOLDEN_FOLDER, name), text);
