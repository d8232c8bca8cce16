# The commands that Claude Code sends for an agent team when it runs outside tmux.
touch private
tmux() { command tmux -L private "$@"; }
trace_exit_code has-session -t claude-swarm
t new-session -d -s claude-swarm -n swarm-view -P -F '#{pane_id}' -- cat
t list-windows -t claude-swarm -F '#{window_name}'
t set-option -w -t claude-swarm:swarm-view pane-border-status top
for way in -v -h -v; do
    t split-window -d -t claude-swarm:swarm-view $way -P -F '#{pane_id}' -- cat
    t select-layout -t claude-swarm:swarm-view tiled
done
t list-panes -t claude-swarm:swarm-view -F '#{pane_id} #{pane_left}'
command tmux has-session -t claude-swarm 2>/dev/null || echo 'not on the usual server'
t kill-server
rm private
