tmux new-session -d -s s -x 181 -y 50 cat
t split-window -h cat && print_geometry s
t split-window -d -l 10 cat && print_geometry s
t split-window -t s:0.0 -v -l 30% cat && print_geometry s
t split-window -d -h -l 20 -t s:0.0 cat && print_geometry s
for layout in even-horizontal even-vertical main-vertical main-horizontal tiled; do
    t select-layout -t s $layout
    t list-panes -F '#P #{pane_at_left}#{pane_at_top}#{pane_at_right}#{pane_at_bottom}'
done
t kill-pane -a -t s:0.0
t split-window -h cat
t resize-pane -t s:0.0 -x 30% && print_geometry s
t resize-pane -t s:0.0 -R 5 && print_geometry s
t resize-pane -t s:0.1 -L && print_geometry s
t resize-pane -t s:0.1 -y 10 && print_geometry s
t resize-pane -Z \; display -p '#F #{pane_width}' \; resize-pane -Z
t select-pane -L && print_geometry s
t select-pane -t s:0.1 -T 'a title' \; display -p -t s:0.1 '#T #{pane_active}'
t swap-pane -s s:0.0 -t s:0.1 && print_geometry s
t break-pane -d -s s:0.1 -n apart -P -F '#I #W'
t join-pane -v -s s:apart -t s:0.0 && print_geometry s
t list-windows -F '#I #{window_panes}'
t new-session -d -s tiny -x 10 -y 2 cat
trace_exit_code split-window -t tiny cat
