tmux new-session -d -s s -n w cat
t set -g @where global \; display -p '#{@where}'
t set -t s @where session \; display -p '#{@where}'
t set -w -t s @where window \; display -p '#{@where}'
t set -p -t s @where 'the pane' \; display -p '#{@where}'
for flags in -g -v -w -p -pv; do t show-options $flags -t s @where; done
t show -p -t s
t set -pu -t s @where \; show -pA -t s @where
t set -a -t s @where +more \; show -v -t s @where
t set -o -t s @where again
t set -F @name '#S' \; show @name
t show -v @missing
t show -qv @missing
t set -p -t %999 @x y
t set remain-on-exit sometimes
t show -gv base-index \; show -Av default-shell \; show -gw remain-on-exit

for mode in on off failed; do
    for code in 0 3; do
        pane=$(tmux new-window -d -P -F '#D' "read; exit $code")
        t set -p -t "$pane" remain-on-exit $mode
        tmux send-keys -t "$pane" Enter
        case $mode$code in
            on* | failed3) wait_until has_format_value "$pane" '#{pane_dead}' 1 ;;
            *) wait_until is_pane_closed "$pane" ;;
        esac
        t list-panes -a -F '#D #{pane_dead}'
    done
done
t respawn-pane -t s:0
t respawn-pane -t "$pane" 'echo reborn; cat'
wait_until has_output "$pane" reborn
t display -p -t "$pane" '#{pane_dead} #{remain-on-exit}'

t new-window -n quick 'exit 7' \; set -w remain-on-exit on
wait_until has_format_value s:quick '#{pane_dead}' 1
t set -g remain-on-exit on \; new-window -d -n later 'exit 0'
wait_until has_format_value s:later '#{pane_dead}' 1

t new-session -d -s 'e#{l:x}' -n '#{l:y}' -e WORD=given -P -F '#S #W' cat
tmux new-window -t ex: 'echo "[$WORD]"; cat'
wait_until has_output ex: '\[given]'
t set-buffer -b buffer0 mine \; set-buffer other \; show-buffer -b buffer0
