# Sourced by conformance/test: runs one function at a time beside the script, at the lowest priority.
background_log=$target/background.log
background_id=

start_in_background() {
  mkdir -p "$target"
  # With job control it has a process group of its own, which can be ended whole.
  set -m
  (
    renice --priority 19 --pid "$BASHPID" >/dev/null
    "$1"
  ) </dev/null >"$background_log" 2>&1 &
  background_id=$!
  set +m
}

# Prints what it wrote, and fails if it did.
finish_background() {
  local status=0
  wait "$background_id" || status=$?
  background_id=
  cat "$background_log"
  return "$status"
}

trap '[ -z "$background_id" ] || kill -- "-$background_id" 2>/dev/null || true' EXIT
