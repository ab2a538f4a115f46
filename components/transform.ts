import type * as pulumi from "@pulumi/pulumi";

/** Edits a child's arguments and options in place, just before it is created. */
export type Transform<Args> = (args: Args, options: pulumi.CustomResourceOptions, name: string) => void;

/** The arguments of a resource's constructor, after the caller's transform. */
export function transformed<Args>(
  transform: Transform<Args> | undefined,
  name: string,
  args: NoInfer<Args>,
  options: pulumi.CustomResourceOptions,
): [name: string, args: Args, options: pulumi.CustomResourceOptions] {
  transform?.(args, options, name);
  return [name, args, options];
}
