# shellcheck shell=bash
# The benchmark's load, and the linter for its script.

install_wrk() {
  command -v wrk >/dev/null || from_debian wrk
  command -v luacheck >/dev/null || from_debian lua-check
}
