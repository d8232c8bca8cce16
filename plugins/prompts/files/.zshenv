# Restore ZDOTDIR. zsh reads it again for each startup file, so the user's files are loaded next.
if (( $+WITTY_OWN_ZDOTDIR )); then
    ZDOTDIR=$WITTY_OWN_ZDOTDIR
else
    unset ZDOTDIR
fi
unset WITTY_OWN_ZDOTDIR
[[ ! -r ${ZDOTDIR-$HOME}/.zshenv ]] || source "${ZDOTDIR-$HOME}/.zshenv"

# Reports the logical working directory (OSC 7) and marks a command's end and the prompt (OSC 133).
__witty_mark() {
    emulate -L zsh
    # Some widgets run the precmd hooks to redraw the prompt, when no command has ended.
    zle || printf '\e]133;D\a'
    printf '\e]7;file://%s%s\a\e]133;A\a' "$HOST" "${${PWD//\%/%25}//[[:cntrl:]]}"
}
precmd_functions+=(__witty_mark)
