# The programs that the tests and the demo run. `make tools` installs them under target/tools.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - prometheus=2.34.0
  - lua=5.5.0
  - actionlint=1.7.12
  - cargo-deny=0.19.0
  - python=3.12
  - pip
