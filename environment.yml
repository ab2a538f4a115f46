# The programs behind the sandbox and the tests. Deploying to Azure needs none of them.
name: aks-platform
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pulumi-core=3.125.0
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd=3.4.16
  - kyverno-cli=1.17.1
  - prometheus=2.34.0
  - actionlint=1.7.12
