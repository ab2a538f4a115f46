import type { IncomingMessage, RequestListener } from "node:http";
import { isRecord } from "../model/collections.ts";
import { messageOf } from "../model/errors.ts";
import type { Pod } from "../model/kubernetes/objects.ts";

/** Room for a resize, which carries the pod twice, at the largest size that etcd stores. */
const MAX_BYTES = 4 * 2 ** 20;

export interface AdmissionRequest {
  uid: string;
  name: string;
  namespace: string;
  subResource?: string;
  dryRun?: boolean;
  userInfo?: { username?: string };
  object?: Partial<Pod> & { deleteOptions?: { dryRun?: string[] } };
  oldObject?: Pod | null;
}

export interface Denial {
  message: string;
}

class BadRequest extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

async function readRequest(incoming: IncomingMessage): Promise<AdmissionRequest> {
  if (incoming.method !== "POST" || !incoming.url?.startsWith("/review"))
    throw new BadRequest(404, "POST an AdmissionReview to /review.");
  const chunks: Buffer[] = [];
  let size = 0;
  // Read to the end even when it is too much, or the caller would see a reset and not the answer.
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BYTES) throw new BadRequest(413, `An AdmissionReview may have at most ${MAX_BYTES} bytes.`);
  let review: unknown;
  try {
    review = JSON.parse(Buffer.concat(chunks).toString());
  } catch (cause) {
    throw new BadRequest(400, `The body is not JSON: ${messageOf(cause)}.`);
  }
  const request = isRecord(review) ? review.request : undefined;
  if (isRecord(request) && ["uid", "name", "namespace"].every((field) => typeof request[field] === "string")) {
    return request as unknown as AdmissionRequest;
  }
  throw new BadRequest(
    400,
    "The body is not an AdmissionReview: it needs request.uid, request.name and request.namespace.",
  );
}

/**
 * The 429 goes inside the review: as the HTTP status it would reach the caller as a 500. It has no Retry-After,
 * on which the updater's client would sleep and hold up every other pod.
 */
function reviewOf(uid: string, denial: Denial | undefined): object {
  const status = denial && { code: 429, reason: "TooManyRequests", message: denial.message };
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: { uid, allowed: !denial, status } };
}

export function reviewHandler(decide: (request: AdmissionRequest) => Promise<Denial | undefined>): RequestListener {
  return async (incoming, response) => {
    try {
      const request = await readRequest(incoming);
      const denial = await decide(request).catch((cause: unknown) => ({
        message: `the rate limiter cannot decide now: ${messageOf(cause)}`,
      }));
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify(reviewOf(request.uid, denial)));
    } catch (error) {
      response
        .writeHead(error instanceof BadRequest ? error.status : 400, { "content-type": "text/plain" })
        .end(`${messageOf(error)}\n`);
    }
  };
}
