import type { Pod } from "./objects.ts";

/** The claims that a pod mounts. Kubernetes names an ephemeral volume's claim after the pod and the volume. */
export function claimsOf({ metadata, spec }: Pod): string[] {
  return (spec.volumes ?? []).flatMap(
    ({ name, persistentVolumeClaim, ephemeral }) =>
      persistentVolumeClaim?.claimName ?? (ephemeral ? `${metadata.name}-${name}` : []),
  );
}
