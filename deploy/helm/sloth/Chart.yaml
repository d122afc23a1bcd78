apiVersion: v2
name: sloth
description: A control plane for Apache Flink jobs
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
