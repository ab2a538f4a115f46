import { add, type Cel, literal, pointer } from "../cel.ts";

/** The patch that records, under an annotation, a list of words that say what a mutation added. */
export function note(key: string, words: Cel): Cel {
  const text = `(${words}).join(" ")`;
  const beside = add(literal(`/metadata/annotations/${pointer(key)}`), text);
  return `[has(object.metadata.annotations) ? ${beside} : ${add('"/metadata/annotations"', `{${literal(key)}: ${text}}`)}]`;
}
