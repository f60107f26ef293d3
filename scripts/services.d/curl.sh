# shellcheck shell=bash
# A test pastes the command that the server prints on its first run.

install_curl() {
  command -v curl >/dev/null || from_debian curl
}
