apiVersion: v2
name: karmada-py-member
description: What karmada-py runs inside a member cluster - the node scheduler, the Pull agent and the extender
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.20.0-0"
