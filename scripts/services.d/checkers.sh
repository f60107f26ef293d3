# shellcheck shell=bash
# What checks deploy/ and the dependencies. kubernetes-validate comes with the Python tools.

install_checkers() {
  from_conda kustomize kustomize
  from_conda docker-compose docker-compose
  from_conda cargo-deny cargo-deny
  command -v systemd-analyze >/dev/null || from_debian systemd
}
