# shellcheck shell=bash disable=SC2154
# What a job does under any scheduler. The scheduler's script has set these:
#
#   program, gpu_order, jobs    the site's settings
#   job_id, ranks               the job
#   task                        its index in an array, if it is in one
#   all_ranks, one_rank         the launcher's words for each
#   time_left                   prints [[D-]HH:]MM:SS or seconds; anything else means no limit
#   resubmit                    queues the same job again
#   nodes, launch_on_nodes      the job's nodes, and a function that sets `launch` to the launcher's
#                               words for the ranks of so many of them

say() { echo "job $job_id: $*" >&2; }
refuse() {
  say "$@"
  exit 2
}

# Sets `flags` to the flags for the program, and `device` and `output` to the values of those two.
read_flags() {
  flags=() device=gpu output=
  while (($#)); do
    case $1 in
    --overwrite*) refuse "--overwrite is refused: every job of a chain would erase the one before" ;;
    --device=* | --output=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --device) device=${2:-} && shift ;;
    --output) output=${2:-} && shift ;;
    *) flags+=("$1") ;;
    esac
    shift
  done
}

# Sets `solver` to what each rank starts. The program takes the GPU whose place among those visible
# is its rank within the node. All stay visible, since NCCL needs that to send by NVLink.
bind_gpus() {
  solver=("$program")
  if [[ -n $gpu_order ]]; then solver=(env "CUDA_VISIBLE_DEVICES=$gpu_order" "$program"); fi
}

# Sets `limit` to the override that ends the run before the scheduler does.
read_time_left() {
  local left
  left=$(time_left)
  case $left in
  '' | *[!0-9:-]*)
    limit=()
    say "the scheduler names no time limit, so only a signal or the deck's limit stops this job"
    ;;
  *:*:*) limit=(--set "time.wall_limit=\"$left\"") ;;
  *:*) limit=(--set "time.wall_limit=$((10#${left%:*} * 60 + 10#${left#*:}))") ;;
  *) limit=(--set "time.wall_limit=$left") ;;
  esac
}

# Runs a command and returns its status. The scheduler signals this shell, which takes traps only
# while it waits. TERM is passed on as USR1, because srun answers TERM by killing the ranks.
run_passing_signals() {
  local child status
  "$@" &
  child=$!
  trap 'signalled=yes; kill -USR1 $child 2>/dev/null' USR1
  trap 'signalled=yes cancelled=yes; kill -USR1 $child 2>/dev/null' TERM INT
  # A trap cuts a wait short; a wait for a child that has ended gives its status again.
  while kill -0 $child 2>/dev/null; do wait $child; done
  wait $child
  status=$?
  trap : USR1
  trap 'cancelled=yes' TERM INT
  return $status
}

read_timing() { cat "$output/timing.json" 2>/dev/null; }

# Returns the run's status, given timing.json as it was before the run. MPICH's mpiexec exits with 0
# once it has passed a signal on, whatever the ranks did.
status_from_timing() {
  local timing
  timing=$(read_timing)
  [[ $timing != "$1" ]] || return 1
  [[ $timing == *'"stopped_by": null'* ]] || return 75
}

# After status 75, timing.json is this job's.
why_not_resubmit() {
  if [[ -n $cancelled ]]; then
    echo "the job was cancelled"
  elif [[ -e $output/STOP ]]; then
    echo "$output/STOP exists"
  elif ! grep -q '^ *"steps": [1-9]' "$output/timing.json"; then
    echo "the job advanced no step; it needs more time"
  fi
}

run_in_chain() {
  local status reason earlier_timing signalled='' cancelled=''
  [[ -n $output ]] || refuse "give --output DIR, so that the job knows where to look for STOP"
  earlier_timing=$(read_timing)
  read_time_left
  # The limit comes first, so that one among the flags wins.
  run_passing_signals "${all_ranks[@]}" "${solver[@]}" run "${limit[@]}" "${flags[@]}" \
    --device "$device" --output "$output"
  status=$?
  if [[ $status == 0 && -n $signalled ]]; then
    status_from_timing "$earlier_timing"
    status=$?
  fi
  if ((status != 75)); then
    say "the run ended with status $status"
    return $status
  fi
  reason=$(why_not_resubmit)
  if [[ -n $reason ]]; then
    say "not resubmitted: $reason"
    return 75
  fi
  say "resubmitting"
  # Slurm ends a job that it requeues with TERM, which can reach scontrol before its answer does.
  resubmit || [[ -n $cancelled ]] || {
    say "not resubmitted: the scheduler did not take the job"
    return 1
  }
}

# Line N + 1 of the file has the arguments of task N, with tabs between them.
run_member() {
  local words
  [[ -n ${task:-} ]] || refuse "a member needs a task of an array, and this version's slurm.sh"
  IFS=$'\t' read -ra words < <(sed -n "$((task + 1))p" "$1") || refuse "$1 has no task $task"
  read_flags "${words[@]}"
  run_in_chain >>"$output.log" 2>&1
}

main() {
  read_flags "${@:2}"
  command -v "$program" >/dev/null || refuse "$program: no such program; see the site's settings"
  bind_gpus
  case ${1:-} in
  run) run_in_chain ;;
  member) run_member "${2:-}" ;;
  accept)
    # shellcheck source=jobs/acceptance.sh
    source "$jobs/acceptance.sh" && accept
    ;;
  *) refuse "the job is either \`accept\` or \`run DECK --output DIR\`, with flags of the run" ;;
  esac
}
