#!/bin/sh
# Usage: credentials.sh NATS_FOLDER STAGES_FOLDER
#
# Writes what nats.conf includes, and the stages' config file, from the tokens
# in $MCPX_DATA. It makes the passwords on its first run, and keeps them.
set -eu
umask 077
nats=$1 stages=$2

# save FILE COMMAND... keeps the command's output only if it succeeds.
save() {
  file=$1
  shift
  "$@" >"$file.new"
  mv "$file.new" "$file"
}

routes() {
  password=route_$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "authorization { user: route, password: \"$password\" }"
  echo "routes: ["
  for node in nats-1:6222 nats-2:6222 nats-3:6222; do
    echo "  \"nats://route:$password@$node\""
  done
  echo "]"
}

stage_token() {
  mcpx token revoke stages 2>/dev/null || true # one whose secret was lost
  mcpx token create stages --role service
}

stage_config() {
  echo "nats_url = ["
  for node in nats-1:4222 nats-2:4222 nats-3:4222; do
    echo "  \"nats://stages:$(cat "$stages/token")@$node\","
  done
  echo "]"
  cat "$(dirname "$0")/mcpx.toml"
}

[ -s "$nats/routes.conf" ] || save "$nats/routes.conf" routes
if [ ! -s "$stages/token" ] || ! mcpx token list -o csv | grep -q '^stages,'; then
  save "$stages/token" stage_token
fi
save "$stages/mcpx.toml" stage_config
save "$nats/users.conf" mcpx token permissions
