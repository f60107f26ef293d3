# shellcheck shell=bash

install_shellcheck() {
  command -v shellcheck >/dev/null || from_debian shellcheck
}
