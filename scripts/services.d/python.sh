# shellcheck shell=bash
# The official Python client, the Standard Webhooks library, and the linters for their drivers.

install_python() {
  local venv=$TOOLS/python requirements=$ROOT/tests/interop/requirements.txt
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  when_changed "$requirements" "$venv/installed" \
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
  add_to_path "$venv/bin"
}
