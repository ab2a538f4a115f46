import { Agent } from "node:https";
import { KubeClient } from "./client.ts";

export interface TokenAccess {
  server: string;
  ca: string;
  token: string | (() => Promise<string>);
}

export function connectWithToken({ server, ca, token }: TokenAccess, headers: Record<string, string> = {}): KubeClient {
  const agent = new Agent({ ca, keepAlive: true });
  const bearer = async (): Promise<string> => `Bearer ${typeof token === "string" ? token : await token()}`;
  return new KubeClient({
    server,
    options: async () => ({ agent, headers: { ...headers, authorization: await bearer() } }),
  });
}
