# RBAC cannot limit `create` to one type of Secret. Without this policy the controller could have
# a token issued for any ServiceAccount in kube-system, or mint one for another tool's group.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: machina-bootstrap-tokens
spec:
  failurePolicy: Fail
  # The defaults are spelt out: this is one value to server-side apply, and Helm could not otherwise take it over.
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: kube-system}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE, UPDATE, DELETE]
        scope: "*"
  matchConditions:
    - name: machina
      expression: request.userInfo.username == 'system:serviceaccount:unbounded-kube:machina'
  variables:
    - name: secret
      expression: "dyn(request.operation == 'DELETE' ? oldObject : object)"
    # A policy sees a Secret's values in base64 and has no decoder, so the next three variables are one.
    # Four digits make a number, and that makes three characters. Padding, and whatever cannot be
    # in a list of groups, becomes a question mark.
    - name: digits
      expression: "'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'"
    - name: numbers
      expression: >-
        string(variables.secret.?data[?'auth-extra-groups'].orValue('')).replace('=', 'A').findAll('....')
        .map(block, block.split('').map(digit, variables.digits.indexOf(digit)))
        .map(d, ((d[0] * 64 + d[1]) * 64 + d[2]) * 64 + d[3])
    - name: groups
      expression: >-
        variables.numbers.map(n, [n / 65536, n / 256 % 256, n % 256].map(c,
        c >= 44 && c <= 58 ? ',-??0123456789:'.charAt(c - 44) :
        c >= 97 && c <= 122 ? 'abcdefghijklmnopqrstuvwxyz'.charAt(c - 97) : '?').join()).join()
  validations:
    - expression: >-
        variables.secret.type == 'bootstrap.kubernetes.io/token' &&
        variables.secret.metadata.name.matches('^bootstrap-token-[a-z0-9]{6}$')
      reason: Forbidden
      message: in kube-system, machina may create and delete only the Secrets of bootstrap tokens
    - expression: >-
        request.operation == 'DELETE' || variables.groups == '' ||
        variables.groups.split(',').all(g, g.matches('^system:bootstrappers:machina[a-z0-9:-]*[?]{0,2}$'))
      reason: Forbidden
      message: the extra groups of machina's tokens must begin with system:bootstrappers:machina
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: machina-bootstrap-tokens
spec:
  policyName: machina-bootstrap-tokens
  validationActions: [Deny]
