# shellcheck shell=bash disable=SC2154
# What the acceptance job measures: the time model's figures and the link, a weak-scaling series
# under each scheme, and the rate at which a checkpoint is written.

refine=8 # as in scaling.toml

# Takes `points`, the side of a rank's cube of the scalar, out of `flags`. Of the others, only those
# that describe the machine apply to the timed runs, and they go into `machine_flags`.
read_measuring_flags() {
  points=512 machine_flags=() transport=auto staging=auto
  if [[ $device == cpu ]]; then points=128; fi
  set -- "${flags[@]}"
  flags=()
  while (($#)); do
    case $1 in
    --points=* | --set=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --points) points=${2:-} && shift ;;
    --set) flags+=("$1" "${2:-}") && keep_if_for_machine "${2:-}" && shift ;;
    *) flags+=("$1") ;;
    esac
    shift
  done
  if ! [[ $points =~ ^[1-9][0-9]{1,4}$ ]] || ((points < 4 * refine || points % (2 * refine))); then
    refuse "--points must be a multiple of $((2 * refine)), and at least $((4 * refine))"
  fi
}

keep_if_for_machine() {
  case $1 in
  parallel.layout* | parallel.flow_ranks*) ;; # they suit only one number of ranks
  parallel.* | checkpoint.mpi_hints* | checkpoint.host_copy*) machine_flags+=(--set "$1") ;;
  esac
  if [[ $1 =~ ^parallel\.transport\ *=[\ \"\']*([a-z]+) ]]; then transport=${BASH_REMATCH[1]}; fi
  if [[ $1 =~ ^parallel\.staging\ *=[\ \"\']*([a-z]+) ]]; then staging=${BASH_REMATCH[1]}; fi
}

calibrate() {
  "${all_ranks[@]}" "${solver[@]}" bench --calibrate --points "$points" --device "$device" \
    --transport "$transport" --staging "$staging" | tee "$output/calibration.txt"
  ((PIPESTATUS[0] == 0)) && calibrated_figures | grep -q link_bandwidth
}

# One rank, then 1, 2, 4, ... whole nodes, and all ranks.
rank_counts() {
  local count
  echo 1
  if ((ranks % nodes == 0)); then
    for ((count = ranks / nodes; count < ranks; count *= 2)); do ((count == 1)) || echo $count; done
  fi
  ((ranks == 1)) || echo "$ranks"
}

# grown_case RANKS SCHEME: prints the overrides that make the box a cube for each rank.
# The largest prime factor goes first, to the shortest side. The step is fixed, since one that adapts
# would shorten in a larger box. A long step is as long as 12 of the others.
grown_case() {
  LC_ALL=C awk -v ranks="$1" -v scheme="$2" -v points="$points" -v refine=$refine 'BEGIN {
    for (p = 2; ranks > 1; p++) for (; ranks % p == 0; ranks /= p) primes[++count] = p
    for (x = y = z = 1; count; count--) {
      if (z <= y && z <= x) z *= primes[count]
      else if (y <= x) y *= primes[count]
      else x *= primes[count]
    }
    side = points / refine
    turn = 2 * atan2(0, -1)
    printf "grid.points=[%d, %d, %d]\n", x * side, y * side, z * side
    printf "grid.length=[%.17g, %.17g, %.17g]\n", x * turn, y * turn, z * turn
    print "flow.viscosity=" 1.5 / side
    print "time.dt=" (scheme == "semi-lagrangian" ? 0.75 / side : 0.5 / points)
    print "scalars.dye.scheme=" scheme
  }'
}

# time_case SCHEME RANKS: only the run on all ranks writes a checkpoint, which is not kept.
time_case() {
  local name=$1-$2 launch=() overrides=() override status
  case $2 in
  "$ranks") launch=("${all_ranks[@]}") ;;
  1) launch=("${one_rank[@]}") ;;
  *) launch_on_nodes $(($2 * nodes / ranks)) ;;
  esac
  while read -r override; do overrides+=(--set "$override"); done < <(grown_case "$2" "$1")
  (($2 == ranks)) || overrides+=(--set checkpoint.enabled=false)
  "${launch[@]}" "${solver[@]}" run "$jobs/scaling.toml" "${machine_flags[@]}" "${overrides[@]}" \
    --device "$device" --output "$output/$name"
  status=$?
  rm -rf "$output/$name/checkpoints"
  ((status == 0)) && reports "$name" ranks "$2" && reports "$name" stopped_by null &&
    timed+=("$name")
}

# time_series SCHEME: a case that fails does not stop the others.
time_series() {
  local count status=0
  for count in $(rank_counts); do time_case "$1" "$count" || status=1; done
  return $status
}

# Prints a row of JSON for each case timed. Efficiency is relative to the scheme's run on one rank.
scaling_rows() {
  local name
  for name in "${timed[@]}"; do
    LC_ALL=C awk -v scheme="${name%-*}" -v alone="$(timing_entry "${name%-*}-1" seconds_per_step)" '
      { sub(/,$/, "") }
      /^  "(ranks|transport|seconds_per_step)"|^    "nodes"/ { row = row ", " $1 " " $2 }
      /^  "seconds_per_step"/ { seconds = $2 + 0 }
      END {
        efficiency = alone + 0 && seconds ? sprintf("%.4g", alone / seconds) : "null"
        print "{\"scheme\": \"" scheme "\"" row ", \"efficiency\": " efficiency "}"
      }' "$output/$name/timing.json"
  done
}

# Prints the bytes a second of the timed runs' checkpoints together, and fails if there was none.
write_bandwidth() {
  local name
  for name in "${timed[@]}"; do timing_entry "$name" checkpoints; done | LC_ALL=C awk '
    $1 == "\"bytes\":" { bytes += $2 }
    $1 == "\"write_seconds\":" { seconds += $2 }
    END { if (bytes > 0 && seconds > 0) printf "%.6g\n", bytes / seconds; else exit 1 }'
}

print_measurements() {
  calibrated_figures | grep '"link_[bl]' | tr -d '",' | sed 's/^ *//'
  write_bandwidth | sed 's/^/write_bandwidth: /'
  scaling_rows | tr -d '{}"'
}
