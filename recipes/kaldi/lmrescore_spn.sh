#!/usr/bin/env bash
# Rescores a Kaldi decode folder with an SPN and a KenLM model, in the manner of
# steps/lmrescore_const_arpa.sh. Run it from the recipe's folder, where path.sh and local/ are.
#
# Usage: lmrescore_spn.sh [options] LANG DATA INPUT-DECODE OUTPUT-DECODE
#   --spn FILE, --kn5 FILE  the new models; either may be left out
#   --old-lm FILE           the ARPA file from which the decoding graph was built
#   --old-lm-weight X       the old score's share; needed if there is no --old-lm
#   --spn-weight X          the SPN's share of the mixture (0.5)
#   --beam B                prune to this beam, at --lm-scale (10); "none" keeps every path
#   --lm-scale S            the LMWT at which the beam applies (10)
#   --device D              auto, cpu or cuda (auto)
#   --cmd CMD               run.pl, or a queue such as "slurm.pl --mem 4G" (run.pl)
#   --stage N               2 only scores
#   --skip-scoring true     do not run local/score.sh
#   --scoring-opts OPTS     options for local/score.sh
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

spn= kn5= old_lm= old_lm_weight= spn_weight= beam=10 lm_scale=10 device=auto
cmd=run.pl stage=1 skip_scoring=false scoring_opts=

if [[ -f path.sh ]]; then set +eu; source ./path.sh; set -eu; fi
parse_options "spn kn5 old_lm old_lm_weight spn_weight beam lm_scale device cmd stage skip_scoring scoring_opts" "$@"
((${#arguments[@]} == 4)) || { usage >&2; exit 1; }
lang=${arguments[0]} data=${arguments[1]} input=${arguments[2]} output=${arguments[3]}

[[ -n $spn$kn5 ]] || die "give --spn, --kn5 or both"
[[ -n $old_lm$old_lm_weight ]] || die "give --old-lm ARPA, or --old-lm-weight X"
[[ ! $input -ef $output ]] || die "the output folder must differ from the input"
[[ -d $data ]] || die "no folder $data"
for file in "$lang/words.txt" "$input/num_jobs" ${spn:+"$spn"} ${kn5:+"$kn5"} ${old_lm:+"$old_lm"}; do
  [[ -f $file ]] || die "no file $file"
done
jobs=$(tr -d '[:space:]' <"$input/num_jobs")
[[ $jobs =~ ^[1-9][0-9]*$ ]] || die "$input/num_jobs does not hold a number"
for ((job = 1; job <= jobs; job++)); do
  [[ -f $input/lat.$job.gz ]] || die "no file $input/lat.$job.gz"
done
command -v "${cmd%% *}" >/dev/null || die "cannot find ${cmd%% *}; put Kaldi's utils/ on PATH, or give --cmd"
if [[ $beam == none ]]; then beam=; fi

if ((stage <= 1)); then
  mkdir -p "$output/log"
  rm -f "$output/num_jobs" "$output"/lat.*.gz
  # Queues hand their arguments to a shell, with uneven quoting, so the job is a script.
  command=(
    "$(command -v lmspn-rescore)" --format kaldi --output-format kaldi --words "$lang/words.txt"
    --lm-scale "$lm_scale" --device "$device" ${beam:+--beam "$beam"}
    ${spn:+--spn "$spn"} ${kn5:+--kn5 "$kn5"} ${spn_weight:+--spn-weight "$spn_weight"}
    ${old_lm:+--old-lm "$old_lm"} ${old_lm_weight:+--old-lm-weight "$old_lm_weight"}
  )
  {
    echo 'export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}  # a job has one slot'
    printf '%q ' exec "${command[@]}"
    printf '%q"$1".gz -o %q"$1".gz\n' "$input/lat." "$output/lat."
  } >"$output/rescore.sh"
  $cmd JOB=1:"$jobs" "$output/log/rescore.JOB.log" bash "$output/rescore.sh" JOB
  echo "$jobs" >"$output/num_jobs"
fi

if [[ $skip_scoring != true ]]; then
  [[ -x local/score.sh ]] || die "the lattices are in $output, but there is no local/score.sh to score them"
  local/score.sh $scoring_opts --cmd "$cmd" "$data" "$lang" "$output"
fi
