# shellcheck shell=bash
# A real proxy that ends TLS. The tests start it themselves.

install_caddy() {
  from_conda caddy caddy
}
