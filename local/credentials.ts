import { generateKeyPairSync, randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { toYaml } from "../model/yaml.ts";

/** The deployer starts with no rights, as on AKS, until the stack's role assignment takes effect. */
export const DEPLOYER_ID = "00000000-0000-0000-0000-00000000d0d0";

const USERS = {
  admin: "admin,admin,system:masters",
  // In system:masters, so that API priority and fairness never holds a rehearsal back.
  scheduler: "system:kube-scheduler,scheduler,system:masters",
  controllers: "system:kube-controller-manager,controllers",
  deployer: `${DEPLOYER_ID},deployer`,
};

export type Tokens = Record<keyof typeof USERS, string>;

/** Writes a fresh token file and service account key for an API server. */
export async function writeCredentials(dir: string): Promise<Tokens> {
  const fresh = (): string => randomBytes(24).toString("hex");
  const tokens: Tokens = { admin: fresh(), scheduler: fresh(), controllers: fresh(), deployer: fresh() };
  const lines = (Object.keys(USERS) as (keyof Tokens)[]).map((user) => `${tokens[user]},${USERS[user]}\n`);
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  await writeFile(join(dir, "tokens.csv"), lines.join(""), { mode: 0o600 });
  await writeFile(join(dir, "service-account.key"), privateKey.export({ type: "sec1", format: "pem" }), {
    mode: 0o600,
  });
  return tokens;
}

export function kubeconfigText({ server, ca }: { server: string; ca: string }, user: object): string {
  const name = "sandbox";
  return toYaml({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority-data": Buffer.from(ca).toString("base64") } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}
