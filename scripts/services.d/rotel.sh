# shellcheck shell=bash
# An OTLP receiver. Each test starts its own.

install_rotel() {
  local agent=$TOOLS/rotel-package/rotel/rotel-agent
  [[ -x $agent ]] || python3 -m pip install --quiet --disable-pip-version-check --pre \
    --target "$TOOLS/rotel-package" rotel
  provide TEST_ROTEL "$agent"
}
