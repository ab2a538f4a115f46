// The random and tls providers.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import forge from "node-forge";
import type { Properties, StandIn } from "./stand-in.ts";

const replacedByAnyInput = (_type: string, inputs: Properties): string[] => Object.keys(inputs);

export const random: StandIn = {
  replacedBy: replacedByAnyInput,
  async put(_type, inputs) {
    const result = randomBytes(64).toString("hex").slice(0, Number(inputs.length));
    return { id: result, outputs: { ...inputs, result } };
  },
};

function selfSigned(inputs: Properties): string {
  const request = inputs as {
    privateKeyPem: string;
    subject: { commonName: string };
    dnsNames: string[];
    ipAddresses: string[];
    validityPeriodHours: number;
  };
  const key = forge.pki.privateKeyFromPem(request.privateKeyPem);
  const certificate = forge.pki.createCertificate();
  const name = [{ name: "commonName", value: request.subject.commonName }];
  certificate.publicKey = forge.pki.setRsaPublicKey(key.n, key.e);
  certificate.serialNumber = "01";
  certificate.validity.notAfter = new Date(Date.now() + request.validityPeriodHours * 3_600_000);
  certificate.setSubject(name);
  certificate.setIssuer(name);
  const altNames = [
    ...request.dnsNames.map((value) => ({ type: 2, value })),
    ...request.ipAddresses.map((ip) => ({ type: 7, ip })),
  ];
  certificate.setExtensions([{ name: "subjectAltName", altNames }]);
  certificate.sign(key, forge.md.sha256.create());
  return forge.pki.certificateToPem(certificate);
}

export const tls: StandIn = {
  replacedBy: replacedByAnyInput,
  async put(type, inputs) {
    const id = randomBytes(8).toString("hex");
    if (type.endsWith(":SelfSignedCert")) return { id, outputs: { ...inputs, certPem: selfSigned(inputs) } };
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: Number(inputs.rsaBits) });
    return { id, outputs: { ...inputs, privateKeyPem: privateKey.export({ type: "pkcs1", format: "pem" }) } };
  },
};
