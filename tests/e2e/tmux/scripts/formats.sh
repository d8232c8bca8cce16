tmux new-session -d -s work -n edit -c /usr/bin cat
tmux set -p @role 'a,b' \; set @zero 0
wait_until has_format_value work '#{pane_current_command}' cat
while read -r format; do t display -p "$format"; done <<'END'
#S #W #I #P #F ## #, #} # x #[bold]é
#{?pane_dead,dead,alive} #{?@role,yes,no} #{?@zero,yes,no} #{?@missing,yes,no} [#{nothing}]
#{?#{==:#S,work},#{?pane_active,a#,b,c},d}
#{==:#{@role},a#,b} #{!=:a,b} #{<:10,9} #{>:b,a} #{<=:a,a} #{>=:a,b}
#{&&:1,#{pane_dead}} #{||:0,#{pane_active}}
#{m:w*k,#S} #{m:w?k,#S} #{m:[a-f]dit,#W} #{m:e.it,#W} #{m/r:^e.i,#W}
#{=2:session_name} #{=-2:session_name} #{n:window_name} #{l:#S} #{b:pane_current_path}
#{pane_current_path} #{pane_start_command} #{cursor_x},#{cursor_y} #{history_size} #{alternate_on}
END
tmux new-window -d -n logs cat
t list-windows -f '#{==:#W,logs}' -F '#I'
t list-panes -a -f '#{@role}' -F '#W'
(($(date +%s) - $(tmux display -p '#{session_created}') < 100)) && echo recent
