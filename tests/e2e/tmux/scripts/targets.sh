trace_exit_code has-session -t build
trace_exit_code list-sessions
t new-session -d -s build -n one -P cat
t new-session -d -s build cat
t new -d -s builder -n first -P -F '#{session_id} #{window_id} #D #{window_width}x#{window_height}' cat
t new -d -s a.b:c -n w -P cat
for target in build builde bui =builde =build: 'b*r' nothing build:one build:9 build:0.4 %999 @999 '$999'; do
    t has-session -t "$target"
done
t new-window -d -t build -n two -P cat
t neww -t build: -n three -P cat
t neww -d -t build:7 -n seven -P cat
t neww -d -t build:7 cat
t kill-window -t build:1
t list-windows -t build -F '#I #W #{window_active} #{window_panes}'
t neww -d -t build -n again -P cat
t neww -d -a -t build:0 -n after -P cat
t lsw -a -F '#S:#I #W'
t split-window -d -t build:seven -P cat
for target in build build:7 build:sev build:=seven build:7.1 'build:$' 'build:^' build:+ build:-; do
    t display -p -t "$target" '#S:#I.#P'
done
for id in '#{session_id}' '#{window_id}' '#D' '#{window_id}.0' '#{session_id}:1'; do
    t display -p -t "$(tmux display -p -t build:7.1 "$id")" '#S:#I.#P'
done
t display -p -t %999 '[#D]'
t send-keys -t nothing x
t send-keys -t build:nothing x
t select-window -t build:0 \; display -p -t build '#W'
t rename-window -t build:0 'new name' \; rename-session -t builder other
t rename-session -t other build
t list-panes -s -t build -F '#I.#P #W'
t list-s -F '#S #{session_windows} #{session_attached}'
t kill
t frobnicate
t attach -t build
t display -p 'one;' display -p 'two\;' \; has -t nothing \; display -p three
t kill-session -t =other:
t kill-session -t other
t kill-window -a -t build:7
t kill-pane -t build:7.0
t lsp -a -F '#S:#I.#P'
