# send.sh EFFECT REF [stop]. Only `tags` drops a repeat: any other second call is a second effect.
if [ "$3" = stop ]; then
  kill -STOP "$PPID"
  sleep 0.3 # long enough to outlive a worker that is killed meanwhile
fi
if [ "$1" = tags ]; then mkdir "$REREAD_DEDUP_KEY" 2>/dev/null || exit 0; fi
printf '{"ref": "%s", "by": "repair"}\n' "$2" >>"$1.jsonl"
