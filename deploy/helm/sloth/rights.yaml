# The rules of the roles. A test keeps them equal to sloth/drivers/kubernetes/rights.py.

inEachNamespace:
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/proxy], verbs: [get, create, update, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  - {apiGroups: [authorization.k8s.io], resources: [localsubjectaccessreviews], verbs: [create]}

inTheCluster:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}

onNodeLeases:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}

ofAJob:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, delete]}
  - {apiGroups: [apps], resources: [deployments/finalizers], verbs: [update]}
