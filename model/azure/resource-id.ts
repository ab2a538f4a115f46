// Azure's resource ids, in which case means nothing.

export const sameId = (left: string | undefined, right: string | undefined): boolean =>
  left?.toLowerCase() === right?.toLowerCase();

export const nameInId = (id: string): string => id.split("/").at(-1) ?? "";

export const groupInId = (id: string): string => id.split("/")[4] ?? "";

export const networkOfSubnet = (subnetId: string): string => subnetId.replace(/\/subnets\/[^/]+$/i, "");
