# shellcheck shell=bash
# Each test makes a repository of its own, as the user `owner`, whose token is TEST_GITEA_TOKEN.

install_gitea() {
  # Its package has a git and a curl of its own, which should not replace the system's.
  (from_conda gitea gitea 3>/dev/null)
  command -v git >/dev/null || from_debian git
  install_curl
}

start_gitea() {
  local port user home=$PWD/gitea
  port=$(free_port)
  user=$("${UNPRIVILEGED[@]}" id -un)
  "${UNPRIVILEGED[@]}" mkdir "$home"
  # The unprivileged user may not be able to enter the folder of tools.
  cp "$TOOLS/gitea/bin/gitea" "$home/gitea"
  "${UNPRIVILEGED[@]}" tee "$home/app.ini" >/dev/null <<EOF
RUN_USER = $user
WORK_PATH = $home
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = http://127.0.0.1:$port/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = $home/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
EOF
  local gitea=(env "HOME=$home" "USER=$user" "$home/gitea" --config "$home/app.ini")
  "${UNPRIVILEGED[@]}" "${gitea[@]}" migrate >/dev/null
  "${UNPRIVILEGED[@]}" "${gitea[@]}" admin user create --username owner --email owner@example.org \
    --random-password --must-change-password=false >/dev/null
  provide TEST_GITEA_TOKEN "$("${UNPRIVILEGED[@]}" "${gitea[@]}" admin user generate-access-token \
    --username owner --scopes write:repository,write:user --raw | tail -n 1)"
  launch gitea TERM "${gitea[@]}" web
  await gitea curl --fail "http://127.0.0.1:$port/api/healthz"
  provide TEST_GITEA_URL "http://127.0.0.1:$port"
}
