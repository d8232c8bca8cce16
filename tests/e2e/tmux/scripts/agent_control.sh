# An agent starts a program in a split, tags the pane with a user option, and prompts it.
worker='while printf "ready> " && read -r line; do [ "$line" = crash ] && exit 9; seq 60; echo "got $line"; done'
t display -p '#S:#W #D'
echo "$TMUX_PANE"
pane=$(tmux split-window -d -h -t "$TMUX_PANE" -P -F '#{pane_id}' "$worker")
t set -p -t "$pane" @codex_0d61e6 1 \; set -p -t "$pane" remain-on-exit failed
t list-panes -a -F '#{pane_id} #{@codex_0d61e6}'
t display -p -t "$pane" '#{pane_dead}'

wait_until has_output "$pane" 'ready>'
before=$(tmux capture-pane -t "$pane" -p -S -200)
t send-keys -t "$pane" -l -- '-a prompt; with Enter in it'
t send-keys -t "$pane" Enter
is_idle() { tmux capture-pane -t "$pane" -p -S -200 | tail -2 | tr '\n' ' ' | grep -q 'got.*ready>'; }
wait_until is_idle
tmux capture-pane -t "$pane" -p -S -200 | tail -n +"$(wc -l <<<"$before")"

t send-keys -t "$pane" crash Enter
wait_until has_format_value "$pane" '#{pane_dead}' 1
t respawn-pane -t "$pane"
wait_until has_format_value "$pane" '#{pane_dead}' 0
t kill-pane -t "$pane"

# The same in a window of a shared session, which is then joined to the window of the agent.
tmux has-session -t cc-codex 2>/dev/null || t new-session -d -s cc-codex -n home cat
t new-window -d -t cc-codex -n codex-0d61e6 "$worker"
t list-windows -t cc-codex -F '#{window_name}'
wait_until has_output cc-codex:codex-0d61e6 'ready>'
t join-pane -d -h -s cc-codex:codex-0d61e6 -t "$TMUX_PANE"
print_geometry "$TMUX_PANE"
t kill-session -t cc-codex
t display -p '#S'
