# Generated from karmada_py/api by `python -m karmada_py.api.crds crds`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: selector-namespace.karmada-py.io
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - propagationpolicies
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - overridepolicies
  validations:
  - expression: '!has(object.spec.resourceSelectors) || object.spec.resourceSelectors.all(s, !(''namespace'' in dyn(s)) ||
      dyn(s)[''namespace''] in ['''', request.namespace])'
    message: a namespaced policy cannot select objects in another namespace
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: selector-namespace.karmada-py.io
spec:
  policyName: selector-namespace.karmada-py.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: propagationpolicy-permanent-id.karmada-py.io
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - UPDATE
      resources:
      - propagationpolicies
  validations:
  - expression: '!oldObject.metadata.?labels[?''propagationpolicy.karmada.io/permanent-id''].hasValue() || !object.metadata.?labels[?''propagationpolicy.karmada.io/permanent-id''].hasValue()
      || object.metadata.?labels[?''propagationpolicy.karmada.io/permanent-id''] == oldObject.metadata.?labels[?''propagationpolicy.karmada.io/permanent-id'']'
    message: the label propagationpolicy.karmada.io/permanent-id cannot be changed
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: propagationpolicy-permanent-id.karmada-py.io
spec:
  policyName: propagationpolicy-permanent-id.karmada-py.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: clusterpropagationpolicy-permanent-id.karmada-py.io
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - UPDATE
      resources:
      - clusterpropagationpolicies
  validations:
  - expression: '!oldObject.metadata.?labels[?''clusterpropagationpolicy.karmada.io/permanent-id''].hasValue() || !object.metadata.?labels[?''clusterpropagationpolicy.karmada.io/permanent-id''].hasValue()
      || object.metadata.?labels[?''clusterpropagationpolicy.karmada.io/permanent-id''] == oldObject.metadata.?labels[?''clusterpropagationpolicy.karmada.io/permanent-id'']'
    message: the label clusterpropagationpolicy.karmada.io/permanent-id cannot be changed
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: clusterpropagationpolicy-permanent-id.karmada-py.io
spec:
  policyName: clusterpropagationpolicy-permanent-id.karmada-py.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: deletion-protection.karmada-py.io
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels:
        resourcetemplate.karmada.io/deletion-protected: Always
    resourceRules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - '*'
  validations:
  - expression: 'false'
    message: this object is protected from deletion; remove its label resourcetemplate.karmada.io/deletion-protected first
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: deletion-protection.karmada-py.io
spec:
  policyName: deletion-protection.karmada-py.io
  validationActions:
  - Deny
