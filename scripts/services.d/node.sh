# shellcheck shell=bash
# The official TypeScript clients and MCP servers, and the linters for tests/interop.

install_node() {
  local project=$ROOT/tests/interop
  from_conda node nodejs=22
  when_changed "$project/package-lock.json" "$project/node_modules/.installed" \
    npm ci --prefix "$project" --no-audit --no-fund
}
