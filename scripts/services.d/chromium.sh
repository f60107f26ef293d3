# shellcheck shell=bash
# The browser in which the console is tested.

install_chromium() {
  command -v chromium >/dev/null || from_debian chromium
}
