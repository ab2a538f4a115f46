export type Severity = "error" | "warning" | "info";

export interface Finding {
  rule: string;
  severity: Severity;
  namespace?: string;
  name?: string;
  message: string;
}
