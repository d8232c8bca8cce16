# The commands that Claude Code sends to open an agent team in splits next to its own pane.
tmux() { command tmux -S "${TMUX%%,*}" "$@"; }
window=$(tmux display-message -t "$TMUX_PANE" -p '#{window_id}')
t show-options -Av default-shell
for name in one two three; do
    if [ $name = one ]; then split_options=(-t "$TMUX_PANE" -h -l 70%); else split_options=(-t "$pane" -v); fi
    pane=$(tmux split-window -d "${split_options[@]}" -P -F '#{pane_id}' -- cat)
    t list-panes -t "$window" -F '#D #{pane_left} #{pane_width} #{pane_active}'
    t set-option -p -t "$pane" window-style bg=default,fg=blue
    t set-option -p -t "$pane" pane-border-style fg=blue
    t set-option -p -t "$pane" pane-active-border-style fg=blue
    t select-pane -t "$pane" -T $name
    t set-option -p -t "$pane" pane-border-format '#[fg=blue,bold] #{pane_title} #[default]'
    t set-option -w -t "$window" pane-border-status off
    t select-layout -t "$window" main-vertical
    t resize-pane -t "$TMUX_PANE" -x 30%
    t set-option -p -t "$pane" remain-on-exit failed
    t respawn-pane -k -t "$pane" -- "cd / && env NAME=$name sh -c 'echo I am \$NAME; cat'"
    wait_until has_output "$pane" "I am $name"
    t display-message -t "$pane" -p '#{pane_title} #{pane_width}'
    t show-options -p -t "$pane" pane-border-format
done
t kill-pane -t "$pane"
t list-panes -t "$window" -F '#{pane_id}'
