// The suites here share one deployment of prod. As files of their own, each test process would make another.
import { readdirSync } from "node:fs";
import { prodSandbox } from "../support/sandbox.ts";

const suites = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".suite.ts"));
for (const name of suites.sort()) await import(`./${name}`);

after(async () => (await prodSandbox()).sandbox.stop());
