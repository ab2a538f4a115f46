// Run by a sandbox's `pulumi` when the stack file that it follows has changed.
import { messageOf } from "../model/errors.ts";
import { copyFollowedFile } from "./project.ts";

try {
  copyFollowedFile(process.argv[2] ?? "");
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 2;
}
