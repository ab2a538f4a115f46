import type { IncomingMessage } from "node:http";
import { type RequestOptions, request } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../model/errors.ts";

/** How to reach an API server. `options` is asked for each request, since tokens expire. */
export interface Connection {
  server: string;
  options(): Promise<RequestOptions>;
  /** How often a busy server is asked again. */
  retries?: number;
}

export type Query = Record<string, string | number | undefined>;

export interface Call {
  method?: string;
  path: string;
  query?: Query;
  body?: unknown;
  contentType?: string;
  signal?: AbortSignal;
  /** How long the server may stay silent. */
  timeoutMs?: number;
}

/** The API server answered, and said no. */
export class ApiError extends UserError {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Turns the named refusals into `undefined`. */
export async function unless<T>(statuses: number[], pending: Promise<T>): Promise<T | undefined> {
  try {
    return await pending;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}

function refusal(status: number, body: string): ApiError {
  const remedy = status === 401 ? ["(the cluster refused the kubeconfig's credentials; sign in again)"] : [];
  try {
    const { message, details } = JSON.parse(body) as { message: string; details?: { causes?: { message?: string }[] } };
    const causes = (details?.causes ?? [])
      .map((cause) => cause.message ?? "")
      .filter((cause) => !message.includes(cause));
    if (message) return new ApiError(status, [message, ...causes, ...remedy].join(" "));
  } catch {
    // Not Kubernetes' own refusal, but that of a proxy, say.
  }
  const said = body.trim().slice(0, 500) || "nothing more";
  return new ApiError(status, [`The kubeconfig's server answered HTTP ${status}: ${said}`, ...remedy].join(" "));
}

function unreachable({ server }: Connection, cause: unknown): UserError {
  const remedy = "Check the kubeconfig, and that this machine can reach the cluster";
  return new UserError(`Cannot reach the Kubernetes API at ${new URL(server).host}: ${messageOf(cause)}. ${remedy}.`);
}

export function notKubernetes({ server }: Connection): UserError {
  return new UserError(
    `${new URL(server).host} does not answer like a Kubernetes API. Check the kubeconfig's server, and any proxy before it.`,
  );
}

function bodyOf(connection: Connection, response: IncomingMessage): Promise<string> {
  return text(response).catch((cause: unknown) => {
    throw unreachable(connection, cause);
  });
}

export async function readJson<T>(connection: Connection, response: IncomingMessage): Promise<T> {
  const body = await bodyOf(connection, response);
  try {
    return JSON.parse(body) as T;
  } catch {
    throw notKubernetes(connection);
  }
}

async function exchange(connection: Connection, call: Call): Promise<IncomingMessage> {
  const url = new URL(connection.server.replace(/\/$/, "") + call.path);
  for (const [key, value] of Object.entries(call.query ?? {}))
    if (value !== undefined) url.searchParams.set(key, `${value}`);
  const options = await connection.options();
  const body = call.body === undefined ? undefined : JSON.stringify(call.body);
  const headers = {
    ...options.headers,
    accept: "application/json",
    "user-agent": "aks-platform",
    ...(body
      ? { "content-type": call.contentType ?? "application/json", "content-length": Buffer.byteLength(body) }
      : {}),
  };
  return new Promise<IncomingMessage>((resolve, reject) => {
    const { method, signal, timeoutMs: timeout = 70_000 } = call;
    try {
      const sent = request(url, { ...options, method, headers, signal, timeout }, resolve);
      sent.on("timeout", () => sent.destroy(new Error("no answer in time")));
      sent.on("error", (cause) => reject(unreachable(connection, cause)));
      sent.end(body);
    } catch (cause) {
      // Node checks the token, the certificate and the key before it connects.
      const remedy = "Fetch them again with `az aks get-credentials`";
      reject(new UserError(`The kubeconfig's credentials cannot be used: ${messageOf(cause)}. ${remedy}.`));
    }
  });
}

const RETRIES = 4;
const MOST_WAIT_SECONDS = 20;

/** The seconds that a busy server asks for. A 429 is a verdict on an eviction, and on a change if it names no wait. */
function busyFor({ statusCode, headers }: IncomingMessage, { method = "GET", path }: Call): number | undefined {
  if (statusCode !== 429 || (method === "POST" && path.endsWith("/eviction"))) return undefined;
  const asked = headers["retry-after"] ?? "";
  if (/^\d+$/.test(asked)) return Number(asked);
  return method === "GET" ? 1 : undefined;
}

/** A mutating policy needs the schema of a new kind, which the API server looks for only every five seconds. */
const lacksSchema = ({ status, message }: ApiError): boolean =>
  status === 503 && message.includes("delay between when CustomResourceDefinitions are created");

/** Sends a request and returns the successful response unread, so that a watch can stream it. */
export async function open(connection: Connection, call: Call): Promise<IncomingMessage> {
  for (let [left, waited] = [connection.retries ?? RETRIES, 0]; ; ) {
    const response = await exchange(connection, call);
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const error = refusal(status, await bodyOf(connection, response));
    const seconds = lacksSchema(error) ? 0.5 : busyFor(response, call);
    if (seconds === undefined || left === 0 || waited + seconds > MOST_WAIT_SECONDS) throw error;
    if (!lacksSchema(error)) left--;
    waited += seconds;
    await sleep(seconds * 1000, undefined, { signal: call.signal });
  }
}
