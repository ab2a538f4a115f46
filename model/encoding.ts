import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Decodes a file as editors and PowerShell save it: UTF-8, or UTF-16 behind a byte order mark. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes);

/** The first line of `text` that was not decoded as written: it has a NUL, or a U+FFFD that `bytes` did not spell. */
export function garbledLine(bytes: Uint8Array, text: string): number | undefined {
  const isSpelled = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes("\ufffd");
  const at = text.search(isSpelled ? /\0/ : /[\0\ufffd]/);
  return at < 0 ? undefined : text.slice(0, at).split("\n").length;
}
