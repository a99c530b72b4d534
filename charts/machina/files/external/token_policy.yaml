# RBAC cannot limit `create` to one type of Secret. Without this policy the controller could have
# a token issued for any ServiceAccount in kube-system, or mint one for another tool's group.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: machina-bootstrap-tokens
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: kube-system}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: machina
      expression: request.userInfo.username == 'system:serviceaccount:unbounded-kube:machina'
  variables:
    - name: secret
      expression: "dyn(request.operation == 'DELETE' ? oldObject : object)"
    - name: groups
      expression: variables.secret.?data[?'auth-extra-groups'].orValue('')
  validations:
    - expression: >-
        variables.secret.type == 'bootstrap.kubernetes.io/token' &&
        variables.secret.metadata.name.matches('^bootstrap-token-[a-z0-9]{6}$')
      reason: Forbidden
      message: in kube-system, machina may create and delete only the Secrets of bootstrap tokens
    # A policy sees the value in base64 and has no way to decode it. The first pattern is the prefix
    # system:bootstrappers:machina. The second is a comma, in any of the three places of a block.
    - expression: >-
        request.operation == 'DELETE' || variables.groups == '' ||
        (variables.groups.matches('^c3lzdGVtOmJvb3RzdHJhcHBlcnM6bWFjaGluY[Q-Za-f]') &&
        !variables.groups.matches('^(....)*(L[A-P]|.[CSiy][w-z]|..[AEIMQUYcgkosw048]s)'))
      reason: Forbidden
      message: machina's tokens may have one extra group, whose name begins with system:bootstrappers:machina
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: machina-bootstrap-tokens
spec:
  policyName: machina-bootstrap-tokens
  validationActions: [Deny]
