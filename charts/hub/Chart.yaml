apiVersion: v2
name: karmada-py-hub
description: A karmada-py hub, with an API server of its own or an external one
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.20.0-0"
