// The keys for a cluster's add-ons and autoscaler. Each is written only where sending it changes nothing.
import { ADD_ON, isOn, workspacesIn } from "../../model/azure/add-ons.ts";
import { AUTOSCALER_KEYS, autoscalerProfile, chosenIn } from "../../model/azure/autoscaler-profile.ts";
import { type Description, fieldOf } from "../../model/azure/azure-description.ts";
import type { Finding } from "../../model/findings.ts";
import { addOnKeys } from "../../model/stack/schema/add-ons.ts";
import { autoscalerSchema } from "../../model/stack/schema/autoscaler.ts";
import { finding } from "../result.ts";

/** ARM writes `scan-interval` where `az` writes `scanInterval`. */
const hyphenated = (key: string): string => key.replace(/[A-Z]/g, (capital) => `-${capital}`);

function autoscalerKeys(cluster: Description): object | undefined {
  const profile = fieldOf(cluster, "autoScalerProfile");
  const live = AUTOSCALER_KEYS.map((key) => [key, fieldOf(profile, key) ?? fieldOf(profile, hyphenated(key))]);
  const stated = Object.entries(chosenIn(Object.fromEntries(live))).flatMap(([key, value]) => {
    const { data } = autoscalerSchema.safeParse({ [key]: value });
    return data && fieldOf(autoscalerProfile(data), key) === value ? Object.entries(data) : [];
  });
  return stated.length > 0 ? Object.fromEntries(stated) : undefined;
}

export function addOnKeysOf(cluster: Description): Record<string, unknown> {
  const ifValid = (key: "defender" | "imageCleaner", value: object): unknown => addOnKeys[key].safeParse(value).data;
  const driver = fieldOf(cluster, "addonProfiles", ADD_ON.keyVault, "config");
  const rotates = fieldOf(driver, "enableSecretRotation") === "true" && fieldOf(driver, "rotationPollInterval");
  const intervalHours = fieldOf(cluster, "securityProfile", "imageCleaner", "intervalHours");
  const workspaceId = workspacesIn(cluster).Defender;
  return {
    ...(isOn(cluster, "the Key Vault CSI driver") && Boolean(rotates) && { keyVaultSecrets: true }),
    ...(isOn(cluster, "Azure Policy") && { azurePolicy: true }),
    ...(isOn(cluster, "Defender") && { defender: ifValid("defender", { workspaceId }) }),
    ...(isOn(cluster, "the image cleaner") && { imageCleaner: ifValid("imageCleaner", { intervalHours }) }),
    autoscaler: autoscalerKeys(cluster),
  };
}

export function addOnNotes(cluster: Description): Finding[] {
  if (!isOn(cluster, "Container Insights")) return [];
  const message =
    "Container Insights stays on, with its own workspace and rule. If you add cluster.logs, give it `containers: keep`.";
  return [finding("info", "not-managed", { name: String(cluster.name) }, message)];
}
