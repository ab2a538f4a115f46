import { after, test } from "node:test";
import { examplePod, startAdmission } from "aks-platform/testing";

// A real API server, with the policies of this stack file in force.
const cluster = await startAdmission("Pulumi.dev.yaml");
after(() => cluster.stop());

test("a privileged container is refused", async () => {
  await cluster.assertRefused(examplePod({ securityContext: { privileged: true } }), "no-privileged");
});

test("an ordinary pod is admitted", async () => {
  await cluster.assertAdmitted(examplePod());
});
