import type { Figure } from "./measure.ts";
import { overSchedulerAlone } from "./whole-command.ts";

export const benchOutage = (): Promise<Figure[]> => overSchedulerAlone("`rehearse outage`", 6, ["rehearse", "outage"]);
