// What kubectl, az and pulumi print around their JSON or YAML.

/** Windows PowerShell puts the program's name before a line of its stderr. */
const FAILURE =
  /^(?:[\w.]+ : )?(?:Error from server|error: |ERROR: |Unable to connect to the server|The connection to the server |Unexpected error when reading|F\d{4} ).*$/gm;

/** A kind that the cluster lacks leaves nothing out: it stays unknown, and results say so. */
const NO_SUCH_KIND = /doesn't have a resource type|Metrics API not available/;

const NOTICE = /^(?:Warning:|WARNING:|No resources found|Cluster info dumped to|[IWE]\d{4} ).*$/gm;

/** The lines that say that a call failed, so that its part of the file is missing. */
export const failuresIn = (text: string): string[] =>
  (text.match(FAILURE) ?? []).filter((line) => !NO_SUCH_KIND.test(line));

export const withoutChatter = (text: string): string => text.replace(FAILURE, "").replace(NOTICE, "");

const DATA = /^[ \t]*[\]}].*|"(?:apiVersion|kind|items)"\s*:.*|^(?:apiVersion|kind|items):.*|^NAME(?:SPACE)? {2}.*/m;

/** A line between JSON values that is data and no remark: the end of a cut value, YAML, or a table. */
export const strayData = (between: string): string | undefined => DATA.exec(between)?.[0].trim();

/** `kubectl cluster-info dump` puts each container's log between its lists, and a log can hold anything. */
export function withoutLogs(text: string): string {
  if (!text.includes("==== START logs for ")) return text;
  const starts = /^==== START (logs for .* ====)/gm;
  const kept: string[] = [];
  let from = 0;
  for (let start = starts.exec(text); start; start = starts.exec(text)) {
    // A log need not end its last line, so the closing mark may stand anywhere.
    const mark = `==== END ${start[1]}`;
    const end = text.indexOf(mark, start.index);
    if (end < 0) throw new Error("it ends in the middle of a container's log, so it was cut off");
    kept.push(text.slice(from, start.index));
    from = end + mark.length;
    starts.lastIndex = from;
  }
  return [...kept, text.slice(from)].join("");
}
