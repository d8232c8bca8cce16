# A mock agent that numbers its lines and reports. It never forks, so hundreds can run at once.
history=$1 padding=$2 lines=0 reports=0
states=(done working) base64=({A..Z} {a..z} {0..9} + /)

sleep_briefly() { read -rt "$((2 + RANDOM % 3)).$RANDOM"; }

# The message is the report's number, as six digits.
send_report() {
    local digits bits offset message=
    printf -v digits %06d $((++reports))
    for offset in 0 3; do
        bits=$((0x3${digits:offset:1}3${digits:offset+1:1}3${digits:offset+2:1}))
        message+=${base64[bits >> 18]}${base64[bits >> 12 & 63]}
        message+=${base64[bits >> 6 & 63]}${base64[bits & 63]}
    done
    printf '\e]7501;state=%s:msg=%s\a' "${states[reports % 2]}" "$message"
}

# Fill the scrollback first, so that its growth is not mistaken for a leak.
for ((row = 0; row < 2 * history; row++)); do echo "line 0 $padding"; done
echo ready
until [[ -e go ]]; do sleep_briefly; done

until [[ -e stop ]]; do
    send_report
    for _ in 1 2 3; do echo "line $((++lines)) $padding"; done
    # Some turns end as soon as they start.
    ((RANDOM % 4)) && sleep_briefly
done
echo "end $lines"
echo $reports >"reports-$WITTY_PANE"
printf '\e]7501;state=blocked\a'
while :; do sleep_briefly; done
