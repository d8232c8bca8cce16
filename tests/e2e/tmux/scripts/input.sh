tmux new-session -d -s keys -x 100 -y 5 'stty raw -echo; printf ready; exec cat -vT'
wait_until has_output keys ready
t send-keys -t keys a Space b Enter Tab C-a M-x M-X Up BSpace Escape
t send-keys -t keys -l -- -n Enter 'é\;'
t send-keys -t keys -H 41 42
t send-keys -t keys -N 3 z
t set-buffer -b named $'one\ntwo' \; set-buffer -a -b named + \; show-buffer -b named
printf piped | t load-buffer -
printf 'from a file' >file
t load-buffer -b file file \; save-buffer -b file copy && cat copy
t list-buffers -F '#{buffer_name} #{buffer_size}'
t delete-buffer -b file
t paste-buffer -d -b named -t keys \; paste-buffer -p -t keys \; send-keys -t keys END-
t paste-buffer -b named -t keys
wait_until has_output keys END-
t capture-pane -p -t keys

tmux new-session -d -s rows -x 10 -y 5 'seq 12; echo wrapped-over-rows; exec cat'
wait_until has_output rows rows
for range in '' '-S -3' '-S -' '-S -200' '-S 1 -E 2' '-S -4 -E -2' '-S -200 -E -100' '-E 99' -J; do
    t capture-pane -p -t rows $range
done
t capture-pane -t rows -b shot \; show-buffer -b shot

t wait-for -S early \; wait-for early
t new-window -d 'tmux wait-for go; tmux wait-for -S back' \; wait-for -S go \; wait-for back
t wait-for -L lock \; wait-for -U lock
t wait-for -U lock
