# shellcheck shell=sh disable=SC2016
# Checks how the user's interactive shell resolves the program $1. See user_shell.rs for the exit codes.

# A daemon that a startup file spawns would hold the pipes open.
exec </dev/null >/dev/null 2>&1

export WITTY_PROBE_NAME="$1"
WITTY_PROBE_PATH=$(command -v "$1")
export WITTY_PROBE_PATH
# WITTY_PROBE_SCRIPT runs as a child of the shell, so it inherits the shell's exported variables.
export WITTY_PROBE_SCRIPT='
command -v "$WITTY_PROBE_NAME" || exit 0
[ -n "$WITTY_PROBE_PATH" ] || exit 81
for name in $(env | sed -n "s/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p"); do
    case " $WITTY_PROBE_KNOWN " in *[[:space:]]"$name"[[:space:]]*) ;; *) exit 81 ;; esac
done'
# The variables that the caller has, and those that a shell exports by itself.
WITTY_PROBE_KNOWN="$(env | sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p')
WITTY_PROBE_KNOWN _ COLUMNS HOME LINES LOGNAME OLDPWD PATH PS1 PWD SHLVL TERM USER"
export WITTY_PROBE_KNOWN

case ${SHELL##*/} in
bash) query='case $(type -t "$WITTY_PROBE_NAME") in alias | function) exit 80 ;; esac' ;;
zsh) query='(( $+aliases[$WITTY_PROBE_NAME] || $+functions[$WITTY_PROBE_NAME] )) && exit 80' ;;
fish) query='functions --query $WITTY_PROBE_NAME; and exit 80' ;;
*) exit 0 ;;
esac
# In a new session, the shell cannot take control of the server's terminal.
exec setsid "$SHELL" -i -c "$query; exec sh -c \"\$WITTY_PROBE_SCRIPT\""
