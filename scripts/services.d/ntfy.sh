# shellcheck shell=bash
# The push server. Each test starts its own, since ntfy limits a sender across all topics.

install_ntfy() {
  from_conda ntfy ntfy
}
