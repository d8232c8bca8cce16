# Traces a tmux command: prints its arguments, stdout, exit code and stderr.
t() {
    echo "> $*"
    tmux "$@" 2>~/stderr
    echo "exit $? $(cat ~/stderr)"
}

# Like `t`, but omits stderr, for errors whose text differs between tmux releases.
trace_exit_code() {
    echo "> $*"
    tmux "$@" 2>/dev/null
    echo "exit $?"
}

# Polls a condition, because tmux has no events for it.
wait_until() {
    for _ in $(seq 600); do "$@" && return; sleep 0.05; done
    echo "timed out waiting for: $*" >&2
}
has_output() { tmux capture-pane -p -t "$1" | grep -qE -- "$2"; }
has_format_value() { [ "$(tmux display -p -t "$1" "$2")" = "$3" ]; }
is_pane_closed() {
    # tmux can miss SIGCHLD, and then never reads the exit code of the pane.
    kill -CHLD "$(tmux display -p '#{pid}')"
    ! tmux list-panes -a -F '#D' | grep -qx -- "$1"
}

print_geometry() {
    t list-panes -t "$1" -F '#P #D #{pane_left},#{pane_top} #{pane_width}x#{pane_height} #{pane_active}'
}

# Runs a script in a pane.
run_in_pane() {
    tmux new-session -d -s main -n lead -x 200 -y 50 \
        "bash $SCRIPTS/$1 >transcript 2>&1; tmux wait-for -S over; exec cat"
    tmux wait-for over
    cat transcript
}

stop_servers() {
    tmux kill-server
    [ -e ~/private ] && tmux -L private kill-server
    true
} 2>/dev/null
