import type { Stack } from "../model/stack/stack.ts";

/** As container runtimes read it: a first part with no dot or port is a Docker Hub account. */
function hostAndPath(image: string): [host: string, path: string] {
  const [first = "", ...rest] = image.split("/");
  const hasHost = rest.length > 0 && /[.:]|^localhost$/.test(first);
  const [host, path] = hasHost ? [first, rest.join("/")] : ["docker.io", image];
  return [host, host === "docker.io" && !path.includes("/") ? `library/${path}` : path];
}

/** The mirror takes the place of the image's host. An image that is on the mirror's host already stays. */
export function mirrored({ imageRegistry }: Stack, image: string): string {
  const [host, path] = hostAndPath(image);
  return imageRegistry && imageRegistry.split("/")[0] !== host ? `${imageRegistry}/${path}` : image;
}
