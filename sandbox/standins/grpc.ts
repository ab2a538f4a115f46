import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { messageOf } from "../../model/errors.ts";
import { relayTo } from "./probe-relay.ts";

type Handler = (request: never, call: grpc.ServerUnaryCall<unknown, unknown>) => unknown;

/** An error with details in the reply's trailers. */
export class DetailedError extends Error {
  readonly metadata = new grpc.Metadata();
}

/** Serves unary methods on a free loopback port. Those that are left out answer "unimplemented". */
export async function serve(service: grpc.ServiceDefinition, handlers: Record<string, Handler>): Promise<number> {
  const server = new grpc.Server({ "grpc.max_receive_message_length": 2 ** 28 });
  const methods = Object.entries(handlers).map(([name, handler]): [string, grpc.handleUnaryCall<unknown, unknown>] => [
    name,
    async (call, reply) => {
      try {
        reply(null, await handler(call.request as never, call));
      } catch (error) {
        const trailers = error instanceof DetailedError && { metadata: error.metadata };
        reply({ code: grpc.status.UNKNOWN, details: messageOf(error), ...trailers });
      }
    },
  ]);
  server.addService(service, Object.fromEntries(methods));
  const bind = promisify(server.bindAsync.bind(server));
  return relayTo(await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure()));
}
