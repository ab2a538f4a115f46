// The browser in which the page is tested, measured and photographed.
import { type Browser, chromium } from "playwright-core";
import { findExecutable } from "../local/tools.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

/** Without these it calls its maker's servers at every start. */
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function browserPath(chosen = process.env.AKS_PLATFORM_CHROMIUM): string {
  const path = (chosen ? [chosen] : NAMES).map((name) => findExecutable(name)).find(Boolean);
  if (path) return path;
  const cause = chosen ? `AKS_PLATFORM_CHROMIUM names ${chosen}, which is no program` : "No Chromium is on PATH";
  throw new Error(
    `${cause}. Install one with \`sudo apt-get install chromium\`, or set AKS_PLATFORM_CHROMIUM to the path of Chromium or Chrome.`,
  );
}

export const startBrowser = (): Promise<Browser> => chromium.launch({ executablePath: browserPath(), args: OFFLINE });
