import { readdirSync } from "node:fs";
import { join } from "node:path";

const root = process.env.CORPUS_DIR;

export const hasCorpus = Boolean(root);
export const corpusFile = (path) => join(root, path);
export const corpusFiles = (folder) => readdirSync(corpusFile(folder)).map((name) => corpusFile(`${folder}/${name}`));

/** A test that needs other projects' files. Without CORPUS_DIR it shows as skipped. */
export const corpusIt = (title, body) => (root ? it(title, body) : it(`${title} (needs CORPUS_DIR)`));
