apiVersion: v2
name: skerry
description: What a host needs beside Skerry's Crossplane packages, which cannot carry RBAC or admission policies.
type: application
version: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
home: https://github.com/skerry-dev/skerry
