# The programs that the tests and the demo run. `make tools` installs them under target/tools.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - python=3.12
  - pip
