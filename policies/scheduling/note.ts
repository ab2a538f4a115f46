import { add, type Cel, literal, pointer } from "../cel.ts";

/** The patch that records, under an annotation, a list of words that say what a mutation added. */
export function note(key: string, words: Cel): Cel {
  const beside = add(literal(`/metadata/annotations/${pointer(key)}`), "text");
  const alone = add('"/metadata/annotations"', `{${literal(key)}: text}`);
  return `[(${words}).join(" ")].map(text, has(object.metadata.annotations)\n? ${beside}\n: ${alone})`;
}
