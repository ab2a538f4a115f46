import type { StackSettings } from "../stack/schema/stack-file.ts";
import type { UpdateMode } from "../stack/schema/vpa.ts";
import { minorOf } from "../version.ts";

type Settings = NonNullable<StackSettings["vpa"]>;

const withoutInPlace = (mode: UpdateMode): UpdateMode => (mode === "InPlaceOrRecreate" ? "Recreate" : mode);

function allWithoutInPlace<Entries extends Record<string, { maxMode: UpdateMode }>>(entries: Entries): Entries {
  const changed = Object.entries(entries).map(([key, one]) => [key, { ...one, maxMode: withoutInPlace(one.maxMode) }]);
  return Object.fromEntries(changed);
}

/** The settings in the modes that this version's add-on has. Below 1.34 it refuses InPlaceOrRecreate. */
export function withModesOf(kubernetesVersion: string, vpa: Settings): Settings {
  if (minorOf(kubernetesVersion) >= 34) return vpa;
  const premium = { ...vpa.tiers.premium, approvedMode: withoutInPlace(vpa.tiers.premium.approvedMode) };
  return { ...vpa, tiers: allWithoutInPlace({ ...vpa.tiers, premium }), classes: allWithoutInPlace(vpa.classes) };
}
