// What a project's tests can import from "aks-platform/testing".
export { type Admitter, examplePod, startAdmission, type Verdict } from "./operations/testing/admitter.ts";
