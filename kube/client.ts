import type { KubeObject } from "../model/kubernetes/objects.ts";
import { collectionPath, type Kind, objectPath, type Ref } from "./paths.ts";
import { type Call, type Connection, notKubernetes, open, type Query, readJson, unless } from "./transport.ts";

export interface Scope {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Page<T> {
  items: T[];
  resourceVersion: string;
}

const PAGE_SIZE = 500;

/**
 * Plain JSON in and out, for any kind. The generated client rewrites objects into its own models and drops
 * the fields that it does not know, which a snapshot cannot afford.
 */
export class KubeClient {
  readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** For a caller that must answer quickly, or that polls anyway. */
  withoutRetries(): KubeClient {
    return new KubeClient({ ...this.connection, retries: 0 });
  }

  async send<T>(call: Call): Promise<T> {
    return readJson(this.connection, await open(this.connection, call));
  }

  /** `undefined` if there is no such object. */
  get<T extends KubeObject>(object: Ref): Promise<T | undefined> {
    return unless([404], this.send<T>({ path: objectPath(object) }));
  }

  async *pages<T extends KubeObject>(kind: Kind, { namespace, ...selectors }: Scope = {}): AsyncIterable<Page<T>> {
    let next: string | undefined;
    do {
      const page = await this.send<{ items?: T[]; metadata?: { continue?: string; resourceVersion: string } } | null>({
        path: collectionPath(kind, namespace),
        query: { ...selectors, limit: PAGE_SIZE, continue: next },
      });
      const { items, metadata } = page ?? {};
      if (!Array.isArray(items) || !metadata) throw notKubernetes(this.connection);
      yield { items: items.map((item) => ({ ...kind, ...item })), resourceVersion: metadata.resourceVersion };
      next = metadata.continue;
    } while (next);
  }

  async list<T extends KubeObject>(kind: Kind, scope?: Scope): Promise<T[]> {
    const all: T[] = [];
    for await (const { items } of this.pages<T>(kind, scope)) all.push(...items);
    return all;
  }

  create<T extends KubeObject>(object: T, query?: Query): Promise<T> {
    return this.send({ method: "POST", path: collectionPath(object, object.metadata.namespace), body: object, query });
  }

  /** Server-side apply: creates or updates, and leaves fields that others own. */
  apply<T extends KubeObject>(object: T, query?: Query): Promise<T> {
    return this.send({
      method: "PATCH",
      path: objectPath(object),
      body: object,
      contentType: "application/apply-patch+yaml",
      query: { fieldManager: "aks-platform", force: "true", fieldValidation: "Strict", ...query },
    });
  }

  /** A JSON merge patch, in which `null` removes a key. */
  patch<T extends KubeObject>(object: Ref, body: object, subresource?: string): Promise<T> {
    const contentType = "application/merge-patch+json";
    return this.send({ method: "PATCH", path: objectPath(object, subresource), body, contentType });
  }

  /** An object that is already gone counts as deleted. */
  async delete(object: Ref, options: object = {}): Promise<void> {
    await unless([404], this.send({ method: "DELETE", path: objectPath(object), body: options }));
  }

  /** Asks the Eviction API, which refuses with 429 while a disruption budget allows none. */
  async evict(pod: Ref & { metadata: { uid?: string } }, query?: Query): Promise<void> {
    const { name, namespace, uid } = pod.metadata;
    const deleteOptions = uid && { preconditions: { uid } };
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace }, deleteOptions };
    await this.send({ method: "POST", path: objectPath(pod, "eviction"), body, query });
  }
}
