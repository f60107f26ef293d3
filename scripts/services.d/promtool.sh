# shellcheck shell=bash
# Prometheus's own check of the metrics. The package is only unpacked, as installing it would start
# a server.

install_promtool() {
  local folder=$TOOLS/prometheus
  if [[ ! -x $folder/usr/bin/promtool ]]; then
    mkdir -p "$folder"
    "${AS_ROOT[@]}" apt-get update -qq
    (cd "$folder" && apt-get download -qq prometheus && dpkg-deb --extract ./*.deb . && rm ./*.deb)
  fi
  add_to_path "$folder/usr/bin"
}
