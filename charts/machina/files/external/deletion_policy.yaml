# spec.deletionProtection. The API server enforces it, so it holds with no controller running.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: machina-deletion-protection
spec:
  failurePolicy: Fail
  # The defaults are spelt out: this is one value to server-side apply, and Helm could not otherwise take it over.
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
    resourceRules:
      - apiGroups: [unbounded-kube.io]
        apiVersions: ["*"]
        resources: [machines, machinepools]
        operations: [DELETE]
        scope: "*"
  validations:
    - expression: "!oldObject.spec.?deletionProtection.orValue(false)"
      reason: Forbidden
      message: it has spec.deletionProtection; unset that first
    - expression: "!dyn(oldObject).?status.?membership.?protected.orValue(false) || oldObject.spec.?deletionPolicy.orValue('') == 'Orphan'"
      reason: Forbidden
      message: >-
        its MachinePool has spec.deletionProtection; annotate it with unbounded-kube.io/remove-from-pool and scale the
        pool down, or set its spec.deletionPolicy to Orphan to leave its host as it is
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: machina-deletion-protection
spec:
  policyName: machina-deletion-protection
  validationActions: [Deny]
