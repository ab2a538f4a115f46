import assert from "node:assert/strict";
import { collectionPath } from "../../kube/paths.ts";
import { waitFor } from "../../kube/wait.ts";
import { kyvernoValues } from "../../manifests/kyverno-values.ts";
import { kyvernoForm } from "../../policies/forms.ts";
import { vpaPolicies } from "../../policies/vpa/index.ts";
import { actingAs, allow, apiServer } from "../support/plane.ts";
import { shipped, stackOf } from "../support/stacks.ts";

const STACK = stackOf(shipped("dev"));
const VALUES = kyvernoValues(STACK);
const POLICIES = vpaPolicies(STACK).flatMap((policy) => kyvernoForm(policy, "Ignore"));

/** The chart's own rules for the kinds that our policies touch. It also binds each controller to `view`. */
const FROM_THE_CHART = {
  admissionController: [],
  reportsController: [],
  backgroundController: [
    { apiGroups: ["rbac.authorization.k8s.io"], resources: ["roles"], verbs: ["create", "update", "patch", "delete"] },
  ],
};

const matches = (kind, pattern) =>
  POLICIES.filter((policy) => policy.kind === kind).flatMap(({ spec }) => [
    ...JSON.stringify(spec).replaceAll("\\n", " ").replaceAll("\\", "").matchAll(pattern),
  ]);
const lookups = (kind) =>
  matches(kind, /resource\.(Get|List)\("([^"]+)", "(\w+)"/g).map(([, verb, api, plural]) => [
    verb.toLowerCase(),
    api,
    plural,
  ]);

/** Kyverno gets each target before it creates it, and gives up on any answer but "not found". */
const generated = matches("GeneratingPolicy", /"apiVersion": dyn\("([^"]+)"\), "kind": dyn\("(\w+)"\)/g).flatMap(
  ([, apiVersion, kind]) =>
    ["get", "create"].map((verb) => [verb, apiVersion, collectionPath({ apiVersion, kind }).split("/").at(-1)]),
);

const NEEDS = {
  admissionController: lookups("ValidatingPolicy"),
  backgroundController: [...lookups("GeneratingPolicy"), ...generated],
};

describe("Kyverno's controllers, with the chart's rights and ours", () => {
  for (const [controller, needs] of Object.entries(NEEDS)) {
    it(`let the ${controller} do all that the policies ask of it`, async () => {
      const [plane, user] = [await apiServer(), `kyverno-${controller.toLowerCase()}`];
      const view = await plane.client.send({
        path: "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:aggregate-to-view",
      });
      const extra = VALUES[controller].rbac.clusterRole.extraResources;
      await allow(plane.client, user, [...view.rules, ...FROM_THE_CHART[controller], ...extra]);
      const may = async ([verb, apiVersion, resource]) => {
        const group = apiVersion.includes("/") ? apiVersion.split("/")[0] : "";
        const { status } = await actingAs(plane, user).send({
          method: "POST",
          path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
          body: { spec: { resourceAttributes: { verb, group, resource, namespace: "shop" } } },
        });
        return status.allowed;
      };
      await waitFor("the role to take effect", () => may(["get", "v1", "pods"]));
      const denied = [];
      for (const need of needs) if (!(await may(need))) denied.push(need.join(" "));
      assert.deepEqual([needs.length > 3, denied], [true, []]);
    });
  }

  it("are known to generate VPAs, budgets and roles", () => {
    assert.deepEqual(
      [...new Set(generated.map(([, , plural]) => plural))],
      ["verticalpodautoscalers", "poddisruptionbudgets", "roles"],
    );
  });
});
