import { createHash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { PrivateKey, type PrivateKeyArgs, SelfSignedCert, type SelfSignedCertArgs } from "@pulumi/tls";
import * as objects from "../manifests/coordinator.ts";
import { UserError } from "../model/errors.ts";
import type { Stack } from "../model/stack/stack.ts";
import { policyManifests } from "../policies/forms.ts";
import { SWITCH_ANCHOR } from "../policies/vpa/breaker.ts";
import { coordinatorBundle } from "./coordinator-bundle.ts";
import { ManifestSet, type ManifestTransform } from "./manifests.ts";
import { type Transform, transformed } from "./transform.ts";

const YEAR_HOURS = 365 * 24;

export interface CoordinatorArgs {
  readonly stack: Stack;
  readonly transform?: {
    readonly object?: ManifestTransform;
    readonly key?: Transform<PrivateKeyArgs>;
    readonly certificate?: Transform<SelfSignedCertArgs>;
  };
}

/** The VPA-NAP coordinator, its rate-limiting webhook, and the ConfigMap that holds the breaker. */
export class Coordinator extends ManifestSet {
  readonly key: PrivateKey;
  readonly certificate: SelfSignedCert;

  constructor(name: string, args: CoordinatorArgs, options?: pulumi.ComponentResourceOptions) {
    super("Coordinator", name, args, options);
    const { stack, transform } = args;
    const { vpa } = stack;
    if (!vpa)
      throw new UserError("The coordinator needs VPA settings. Add the key aks-platform:vpa to the stack file.");

    this.key = new PrivateKey(
      ...transformed(transform?.key, name, { algorithm: "RSA", rsaBits: 2048 }, { parent: this }),
    );
    const request = {
      privateKeyPem: this.key.privateKeyPem,
      subject: { commonName: objects.COORDINATOR_HOST },
      dnsNames: [objects.COORDINATOR_HOST],
      // For calling the webhook through a forwarded port.
      ipAddresses: ["127.0.0.1"],
      allowedUses: ["digital_signature", "key_encipherment", "server_auth"],
      validityPeriodHours: 5 * YEAR_HOURS,
      earlyRenewalHours: YEAR_HOURS,
    };
    this.certificate = new SelfSignedCert(...transformed(transform?.certificate, name, request, { parent: this }));
    const { certPem } = this.certificate;

    const bundle = vpa.image ? undefined : coordinatorBundle();
    const checksum = certPem.apply((pem) =>
      createHash("sha256")
        .update(pem + bundle)
        .digest("hex"),
    );
    const secret = objects.coordinatorSecret(certPem, pulumi.secret(this.key.privateKeyPem));
    const prerequisites = this.deploy([...objects.coordinatorPrerequisites(stack, bundle), secret]);
    const workload = this.deploy(objects.coordinatorWorkload(stack, vpa, checksum), { dependsOn: prerequisites });
    const caBundle = certPem.apply((pem) => Buffer.from(pem).toString("base64"));
    this.deploy([objects.rateLimiterWebhook(vpa, caBundle)], { dependsOn: workload });
    this.deploy(policyManifests([SWITCH_ANCHOR], stack.cluster.kubernetesVersion), { retainOnDelete: true });
    this.registerOutputs();
  }
}
