/** Bad input, or a question that cannot be answered. The message names the cause and the remedy; no stack is shown. */
export class UserError extends Error {
  override name = "UserError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
