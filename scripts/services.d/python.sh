# shellcheck shell=bash
# The official Python client, the reference git and fetch servers, the Standard Webhooks library, and the linters.

install_python() {
  local venv=$TOOLS/python requirements=$ROOT/tests/interop/requirements.txt
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  when_changed "$requirements" "$venv/installed" \
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
  add_to_path "$venv/bin"

  # They need another version of the SDK than the client does.
  venv=$TOOLS/reference-servers requirements=$ROOT/tests/interop/requirements-servers.txt
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  when_changed "$requirements" "$venv/installed" \
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
  provide TEST_GIT_SERVER "$venv/bin/mcp-server-git"
  provide TEST_FETCH_SERVER "$venv/bin/mcp-server-fetch"
}
