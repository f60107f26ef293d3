# shellcheck shell=bash
# With TEST_POSTGRES_URL set, every test runs on Postgres. A test that stops the database or needs
# TLS makes a cluster of its own with the programs in TEST_POSTGRES_BIN.

debian_postgres() {
  compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1
}

install_postgres() {
  if [[ -z ${TEST_POSTGRES_BIN:-} ]]; then
    debian_postgres >/dev/null || from_debian postgresql
    provide TEST_POSTGRES_BIN "$(dirname "$(debian_postgres)")"
  fi
  command -v openssl >/dev/null || from_debian openssl
  [[ -x /usr/sbin/pgbouncer ]] || from_debian pgbouncer
}

start_postgres() {
  local port
  port=$(free_port)
  # Most real databases sort by language rather than by byte, so this one does too.
  "${UNPRIVILEGED[@]}" "$TEST_POSTGRES_BIN/initdb" --pgdata=postgres --username=postgres \
    --auth=trust --no-sync --encoding=UTF8 --locale=C.UTF-8 \
    --locale-provider=icu --icu-locale=en >/dev/null
  launch postgres INT "$TEST_POSTGRES_BIN/postgres" -D postgres -h 127.0.0.1 -p "$port" -k '' \
    -c fsync="${TEST_POSTGRES_FSYNC:-off}" -c max_connections=500
  await postgres "$TEST_POSTGRES_BIN/pg_isready" -h 127.0.0.1 -p "$port" -U postgres
  provide TEST_POSTGRES_URL "postgres://postgres@127.0.0.1:$port/postgres"
  pool_postgres "$port"
}

# PgBouncer, in session mode and with its default settings.
pool_postgres() {
  local port
  port=$(free_port)
  echo '"postgres" ""' >pgbouncer.users
  cat >pgbouncer.ini <<EOF
[databases]
* = host=127.0.0.1 port=$1
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
auth_type = trust
auth_file = pgbouncer.users
default_pool_size = 50
EOF
  launch pgbouncer QUIT /usr/sbin/pgbouncer pgbouncer.ini
  await pgbouncer "$TEST_POSTGRES_BIN/pg_isready" -h 127.0.0.1 -p "$port" -U postgres
  provide TEST_PGBOUNCER_URL "postgres://postgres@127.0.0.1:$port"
}
