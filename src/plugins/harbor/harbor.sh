#!/bin/sh
# Runs Harbor through the launcher that "harbor setup" writes, or from PATH if there is no launcher.
harbor=${XDG_DATA_HOME:-$HOME/.local/share}/harbor/harbor
[ -x "$harbor" ] || harbor=harbor
[ "$1" = hook ] || exec "$harbor" "$@"

# A hook must exit 0, even if Harbor is not installed or "harbor" is a different program.
"$harbor" "$@" 2>/dev/null
exit 0
