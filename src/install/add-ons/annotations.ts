// How an object asks cert-manager or OpenShift for a certificate, or for the authority that signed it.

export const SERVING_CERT = "service.beta.openshift.io/serving-cert-secret-name";
export const OLD_SERVING_CERT = "service.alpha.openshift.io/serving-cert-secret-name";
export const INJECT_CA_BUNDLE = "service.beta.openshift.io/inject-cabundle";
export const INJECT_CA_FROM = "cert-manager.io/inject-ca-from";
export const INJECT_CA_FROM_SECRET = "cert-manager.io/inject-ca-from-secret";
