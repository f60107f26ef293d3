#!/bin/sh
# An MCP server over stdio, in the older era. It notes its starts and requests in the folder $1.
# It and its descendants hold the pipe `lifeline` open, which shows whether any of them lives.
cd "$1" || exit
exec 3>lifeline
echo started >>starts
if [ -f delay ]; then sleep "$(cat delay)"; fi

reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() { reply '"result":{"content":[{"type":"text","text":"'"$1"'"}]}'; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }

while IFS= read -r line; do
  printf '%s\n' "$line" >>requests
  case $line in *'"id":'*) ;; *) continue ;; esac
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $line in
    *'"method":"initialize"'*)
      reply '"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}'
      ;;
    *'"method":"tools/list"'*)
      reply "\"result\":{\"tools\":[$(tool env),$(tool fork),$(tool chatter),$(tool hang),$(tool crash)]}"
      ;;
    *'"method":"ping"'*) reply '"result":{}' ;;
    *'"name":"env"'*) say "$(env | tr '\n"\134' '   ')" ;;
    *'"name":"fork"'*)
      (trap '' TERM HUP && exec sleep 90) >/dev/null 2>&1 &
      say forked
      ;;
    *'"name":"chatter"'*)
      echo 'Not JSON'
      echo '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"Heron"}}'
      say chattered
      ;;
    *'"path":"freeze"'*) exec sleep 90 ;;
    *'"name":"hang"'*) ;;
    *'"name":"crash"'*) exit 1 ;;
    *) reply '"error":{"code":-32601,"message":"No such method"}' ;;
  esac
done
