import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../model/errors.ts";
import type { Server } from "./process.ts";

const failureFile = (dir: string): string => join(dir, "failure.txt");

/** Why the servers in a folder stopped, for a process other than the one that started them. */
export function recordedFailure(dir: string): UserError | undefined {
  const message = existsSync(failureFile(dir)) && readFileSync(failureFile(dir), "utf8");
  return message ? new UserError(message) : undefined;
}

export const forgetFailure = (dir: string): void => rmSync(failureFile(dir), { force: true });

/** Servers that need each other. When one dies the rest are stopped, so that no request is left waiting. */
export class ServerGroup {
  readonly #dir: string;
  readonly #servers: Server[] = [];
  readonly #waiting = new Set<(failure: UserError) => void>();
  #failure?: UserError;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** The last words of the first server that died. */
  get failure(): UserError | undefined {
    return this.#failure;
  }

  /** Gives the server as a member: once the group has stopped it, it blames the one that died. */
  add(server: Server): Server {
    this.#servers.push(server);
    void server.died.then((failure) => this.#fail(failure));
    return {
      died: server.died,
      get running() {
        return server.running;
      },
      assertRunning: () => {
        if (this.#failure) throw this.#failure;
        server.assertRunning();
      },
      stop: () => server.stop(),
    };
  }

  async #fail(failure: UserError): Promise<void> {
    if (this.#failure) return;
    this.#failure = failure;
    try {
      writeFileSync(failureFile(this.#dir), failure.message);
    } catch {
      // A full disk may be what killed it.
    }
    for (const reject of this.#waiting) reject(failure);
    await this.stop();
  }

  /** Settles as `work` does, unless a server dies first. */
  whileRunning<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#failure) reject(this.#failure);
      this.#waiting.add(reject);
      void work.then(resolve, reject).finally(() => this.#waiting.delete(reject));
    });
  }

  async stop(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.stop()));
  }
}
