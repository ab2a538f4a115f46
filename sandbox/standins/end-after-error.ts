// Pulumi's loader reports an uncaught error and then waits for Node to run out of work, which an open socket or a timer
// prevents for ever. Loaded ahead of it, this ends such a program. The loader still sets the exit code.

/** Time for the error, and the resources that are on their way, to reach the engine. */
const GRACE_MS = 10_000;

const endSoon = (): unknown => setTimeout(() => process.exit(), GRACE_MS).unref();

process.once("uncaughtExceptionMonitor", endSoon);
process.once("unhandledRejection", endSoon);
