[ "$4" = "$KILL_AT_ID" ] && kill -9 $PPID
awk -v a="$1" -v b="$2" -v load="$3" 'BEGIN {
    d = (b - 0.3 * load)^2; print "cost =", a^2 + d; print "risk =", (1 - a)^2 + d; print "heat =", a
}'
