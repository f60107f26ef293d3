# shellcheck shell=bash
# The last release, built from this repository's history, for the tests of an upgrade.

RELEASED_COMMIT=86657a0

install_released() {
  local home=$TOOLS/released-$RELEASED_COMMIT
  if [[ ! -x $home/doorward ]]; then
    mkdir -p "$home/source"
    git -C "$ROOT" archive "$RELEASED_COMMIT" | tar -x -C "$home/source"
    cargo build --locked --manifest-path "$home/source/Cargo.toml" --target-dir "$home/target"
    mv "$home/target/debug/doorward" "$home/doorward"
    rm -r "$home/source" "$home/target"
  fi
  provide TEST_RELEASED_BINARY "$home/doorward"
}
