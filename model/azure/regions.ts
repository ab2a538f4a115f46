// Azure's public regions. https://learn.microsoft.com/azure/reliability/regions-list

export const LOCATION_KEY = "azure-native:location";

const words = (text: string): string[] => text.trim().split(/\s+/);

export const REGIONS_WITHOUT_ZONES = words(`
  australiacentral australiacentral2 australiasoutheast brazilsoutheast canadaeast francesouth germanynorth koreasouth
  northcentralus norwaywest southafricawest southindia switzerlandwest uaecentral ukwest westcentralus westindia westus
`);

export const REGIONS = [
  ...REGIONS_WITHOUT_ZONES,
  ...words(`
    australiaeast austriaeast belgiumcentral brazilsouth canadacentral centralindia centralus chilecentral denmarkeast
    eastasia eastus eastus2 francecentral germanywestcentral indonesiacentral israelcentral italynorth japaneast
    japanwest jioindiacentral jioindiawest koreacentral malaysiawest mexicocentral newzealandnorth northeurope
    norwayeast polandcentral qatarcentral southafricanorth southcentralus southeastasia spaincentral swedencentral
    swedensouth switzerlandnorth uaenorth uksouth westeurope westus2 westus3
  `),
];

/** The government and Chinese clouds have regions of their own, which we do not list. */
export const isSovereign = (region: string): boolean => /^(usgov|usdod|china)/.test(region);
