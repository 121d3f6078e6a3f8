# Runs a compiler for an application: MEMORY_KIB WORKSPACE PROGRAM ARGUMENT...
# Standard input is a socket to the application, which gets the exit status there.
ulimit -S -n "$(ulimit -H -n)"
ulimit -S -d "$1" 2>/dev/null
ulimit -S -c 0
workspace=$2
shift 2
exec 3<&0 </dev/null

# The socket closes if the application dies, however it does. Then the whole group goes too.
{
    read -r _ <&3
    command -p rm -rf "$workspace"
    kill -s KILL 0
} &
watcher=$!

"$@" 3<&-
status=$?
kill -s KILL $watcher
wait $watcher 2>/dev/null
echo $status >&3
