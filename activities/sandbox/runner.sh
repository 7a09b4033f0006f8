# The process that stays warm in a sandbox. It needs only bash 3.2, dd, wc and mv, so that it runs in any image.
#
#   usage: bash runner.sh SPOOL IDLE_SECONDS PROCESS_LIMIT
#
# Requests arrive on standard input, one a line:
#
#   run ID MILLISECONDS   start the command, unless it was started before; without a timeout, only check on it
#   kill ID               kill all that it started
#   rest SECONDS          leave after this long with nothing running
#   renew                 leave now, unless a command has left something running
#   ping                  answer
#
# Any byte on standard output means "look at the spool", whose files spool.py describes. What ends a command uses
# builtins only, because it must work when no process can be started.

spool=$1 idle_limit=$2 process_limit=$3
part_bytes=4000000
tick=$((idle_limit < 5 ? idle_limit : 5))
old_bash=$((BASH_VERSINFO[0] < 4)) # macOS's: it waits whole seconds, and cannot tell a timeout from the end of input

# Copies a command's output to files. It keeps the first part and the last two, so the disk never fills.
keep_output() {
    local file=$job.out size dropped=0 previous=0 reads lost=
    local PATH=/usr/bin:/bin:$PATH # the user's own may lead into the workspace
    # dd passes on each read at once, where head would hold it back.
    while :; do
        if ! LC_ALL=C dd bs=65536 count=64 >>"$file" 2>|"$job.reads"; then
            # The disk is full. The command must not die of a closed pipe, so its output is dropped meanwhile.
            [[ $lost ]] || echo lost >&5
            lost=yes
            IFS= read -r -n 65536 _ && continue
            return
        fi
        IFS= read -r -d '' reads <"$job.reads"
        [[ $reads =~ ([0-9]+)\+([0-9]+) ]] && ((BASH_REMATCH[1] + BASH_REMATCH[2] == 64)) || return
        size=$(wc -c <"$file")
        ((size > part_bytes)) || continue
        if [[ $file == *.new ]]; then
            mv -f "$file" "$job.old"
            dropped=$((dropped + previous)) previous=$((size))
            echo "$dropped" >|"$job.dropped"
        fi
        file=$job.new
    done
}

# Sets `found` to the command's live processes: its group, those that carry its mark, and their descendants.
find_processes() {
    local process stat entry
    found=' '
    for process in /proc/[0-9]*; do
        [[ $process != "/proc/$$" ]] && read -r stat <"$process/stat" || continue
        set -- ${stat##*) }
        [[ $1 == Z ]] && continue
        if [[ $3 != "$group" && $found != *" $2 "* ]]; then
            entry=
            while IFS= read -r -d '' entry && [[ $entry != "$mark" ]]; do :; done <"$process/environ"
            [[ $entry == "$mark" ]] || continue
        fi
        found="$found${process#/proc/} "
    done
    [[ $found != ' ' ]]
}

kill_processes() {
    local round
    [[ $group ]] || local group=none
    kill -STOP -- "-$group" # so that none starts another, or orphans one, during the search
    for ((round = 0; round < 20; round++)); do
        find_processes || break
        kill -KILL $found
    done
    kill -KILL -- "-$group"
}

count_memory_kills() {
    local file name count
    memory_kills=0
    [[ $$ == 1 ]] || return
    for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        [[ -e $file ]] && while read -r name count; do
            [[ $name == oom_kill ]] && memory_kills=$count
        done <"$file"
    done
}

# Whether the sandbox is nearly out of processes, and this command has most of them.
greedy() {
    ((process_limit)) || return
    set -- /proc/[0-9]*
    local all=$#
    ((all > process_limit * 9 / 10)) && find_processes && set -- $found && (($# > all / 2))
}

become_command() {
    local folder input=/dev/null
    exec 3<"$job.run"
    IFS= read -r -d '' -u 3 folder
    [[ -e $job.in ]] && input=$job.in
    [[ -e $job.keys ]] && export VAMP_KEYS=$job.keys
    if ((process_limit)); then
        echo 1000 >|/proc/self/oom_score_adj # when memory runs out, the command goes and the runner stays
        [[ $VAMP_ULIMIT ]] && ulimit -u "$VAMP_ULIMIT"
    fi
    [[ -e $job.env ]] && . "$job.env"
    exec <"$input" 2>&1 4>&- 9>&-
    cd -- "$folder" 2>/dev/null || { echo "No such folder: $folder"; exit 1; }
    VAMP_COMMAND=$id exec "$BASH" -c 'echo "group $$" >&5; IFS= read -rd "" -u 3; exec 3<&- 5>&-; eval "$REPLY"' bash
}

# Reports on descriptor 5: the command's process group, then its exit status and "drained" in either order.
launch() {
    exec 5>&1
    exec > >(keep_output; echo drained >&5)
    set -m
    become_command &
    exec >&-
    wait $!
    echo "status $?" >&5
}

# Waits this many milliseconds at most. Returns 1 if they pass, and 2 if no report can come any more.
next_report() {
    local seconds=1 piece outcome
    ((old_bash)) || printf -v seconds %d.%03d $(($1 / 1000)) $(($1 % 1000))
    IFS= read -r -t "$seconds" -u 4 piece
    outcome=$? report=$report$piece
    ((outcome == 0)) || return $((outcome > 128 || old_bash ? 1 : 2))
    case $report in
    group*) group=${report#* } ;;
    status*) status=${report#* } ;;
    drained) drained=yes ;;
    lost) lost=yes ;;
    esac
    report=
}

# Gives them a moment to clean up first, or git would leave its lock behind.
end_processes() {
    local first round
    find_processes
    first=$found
    kill -TERM -- "-${group:-none}" $first
    for ((round = 0; round < (old_bash ? 1 : 20); round++)); do
        find_processes || kill -0 -- "-${group:-none}" || break
        next_report 25
    done
    kill -KILL $first
    kill_processes
}

attend() {
    local report= group= status= drained= lost= ending= left=$timeout memory_kills kills_before round
    count_memory_kills
    kills_before=$memory_kills
    exec </dev/null 4< <(launch)
    until [[ $status$ending ]]; do
        next_report $((left < 1000 ? left : 1000))
        case $? in
        0) [[ $status ]] || echo "$group" >>"$job.claim" ;;
        1) (((left -= 1000) > 0)) || ending=timeout ;;
        2) ending=killed ;;
        esac
        [[ -e $job.stop ]] && ending=stopped
        greedy && ending=processes
    done
    if [[ $ending ]]; then
        end_processes
    elif ((status)); then
        count_memory_kills
        ((memory_kills > kills_before)) && ending=memory
    fi
    # A process that the command left running may hold the output open for ever.
    for ((round = 0; round < 25; round++)); do
        [[ $drained ]] && break
        next_report 200 || ! { kill -0 -- "-$group" || find_processes; } || break
    done
    [[ $lost ]] && patiently note_lost_output
    patiently finish "${ending:-exited}" "$status"
}

# Outlasts a full disk. It gives up on a spool that is gone, or that a command has spoiled.
patiently() {
    local PATH=/usr/bin:/bin:$PATH
    until "$@"; do
        [[ -w $spool && -e $job.run && ! -s $job.end && (! -e $job.end || -f $job.end) ]] || return
        [[ -f $job.end ]] && set +C # over the empty file that the last try left
        sleep 0.2 || return
    done
}

note_lost_output() {
    local file=$job.out
    [[ -e $job.new ]] && file=$job.new
    [[ -e $file && ! (-f $file && -w $file) ]] ||
        printf '\n[%s]\n' "The disk that holds VAMP_HOME was full, so some output may be missing." >>"$file"
}

finish() {
    [[ -e $job.stop ]] && set -- stopped
    [[ $1 == exited || $1 == memory ]] || set -- "$1"
    echo "$1 $2" >"$job.end" && echo
}

# Claims a command and starts it, or makes sure that whoever did is still there.
see_to() {
    local attendant=attendant_$id
    if [[ ! ${!attendant} && $timeout ]] && : >"$job.claim"; then
        attend &
        printf -v "$attendant" %s $!
    elif [[ ! -e $job.end ]] && ! kill -CONT "${!attendant}"; then
        [[ ${!attendant} ]] && read -r group <"$job.claim" && kill_processes
        finish unknown
    fi
}

# The attendant of a running command does the rest, when it sees ID.stop.
interrupt() {
    if [[ -e $job.end ]]; then
        kill_processes
    elif read -r group <"$job.claim"; then
        kill -TERM -- "-$group"
    fi
}

# A command that has ended may have left a server running.
leftovers() {
    mark=VAMP_SANDBOX=$VAMP_SANDBOX group=
    [[ $$ == 1 ]] || { find_processes; return; }
    set -- /proc/[0-9]*
    (($# > 1))
}

# The last command's helpers may take a moment to go.
deserted() {
    local round PATH=/usr/bin:/bin:$PATH
    for ((round = 0; round < 25; round++)); do
        leftovers || return 0
        sleep 0.01
    done
    return 1
}

serve() {
    local request id timeout job mark group idle=0 patience=$idle_limit
    set -m -C # without job control, commands would inherit an ignored SIGINT; -C makes a claim exclusive
    exec 2>/dev/null
    [[ -e $spool/git ]] && type -P git >/dev/null && PATH=/usr/bin:/bin:$PATH chmod +x "$spool/git" && PATH=$spool:$PATH
    exec 9<>"$spool/alive" # the network's gateway stays for as long as this is held
    while [[ -e $spool/runner.sh ]] && ((idle < idle_limit)); do
        if read -r -t "$tick" request id timeout; then
            [[ $id == *[!0-9a-f]* ]] && continue
            job=$spool/$id mark=VAMP_COMMAND=$id group= idle=0
            case $request in
            run) patience=$idle_limit && see_to ;;
            kill) interrupt ;;
            rest) patience=$id ;;
            renew) deserted && break ;;
            ping) echo ;;
            esac
        elif (($? <= 128 && !old_bash)); then
            wait # input has closed
            break
        elif jobs >/dev/null && ! jobs %% >/dev/null; then
            idle=$((idle + tick)) # counted, because the clock jumps when a laptop wakes
            ((idle >= patience)) && ! leftovers && break
        fi
    done
    # As the first process of a namespace, the runner takes all others with it. Elsewhere it must find them.
    [[ $$ == 1 ]] || ! leftovers || kill_processes
    exit
}

serve
