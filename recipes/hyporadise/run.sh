#!/usr/bin/env bash
# Corrects HyPoradise's 5-best lists: learns from each dev set, and scores every test set.
# Run it again to go on after a stop.
#
# Usage: recipes/hyporadise/run.sh --data DIR (--kn5 FILE | --text DIR) [options]
#   --data DIR       holds SET.dev.json and SET.test.json, compressed or not
#   --kn5 FILE       an n-gram model of general text, such as the LibriSpeech recipe's
#   --text DIR       holds train.*, from which to estimate one
#   --spn FILE       an SPN to mix with it
#   --sets LIST      which sets (all in --data)
#   --exp DIR        where everything is written (exp/hyporadise)
#   --stage N        start at stage N, even if it is done
#   --stop-stage N   stop after stage N
#
# Stages: 0 KN5, 1 tuning and rescoring, 2 each set's weights on the others, 3 the results tables.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

data= kn5= text= spn= sets= exp=exp/hyporadise stage= stop_stage=3
parse_options "data kn5 text spn sets exp stage stop_stage" "$@"
[[ -n $data && -n $kn5$text && ${#arguments[@]} == 0 ]] || { usage >&2; exit 1; }
if [[ -z $sets ]]; then
  for file in "$data"/*.dev.json*; do sets+=" $(basename "${file%.dev.json*}")"; done
fi

# part SET dev|test
part() { local files=("$data/$1.$2".json*); echo "${files[0]}"; }

read -ra sets <<<"$sets"
for set in "${sets[@]}"; do
  [[ -f $(part "$set" dev) && -f $(part "$set" test) ]] ||
    die "$data needs $set.dev.json and $set.test.json"
done
models=(--kn5 "${kn5:-$exp/kn5.bin}" ${spn:+--spn "$spn"})
# Chen et al. (2023), with fine-tuned T5 and LLaMA-13B. Only ATIS has the same training pairs here.
declare -A published=([atis]="1.7 to 1.9")

estimate() { lmspn-ngram "$text"/train.* --prune 0,0,1 -o "$exp/kn5.bin"; }

rescore() {
  local dev test out=$exp/$1 system options
  dev=$(part "$1" dev) test=$(part "$1" test)
  mkdir -p "$out"
  lmspn-rescore "$test" --ref "$test" --output-format text -o "$out/first.txt" 2>&1 |
    tee "$out/first.log" >&2
  for system in reranked corrected; do
    if [[ $system == corrected ]]; then options=(--corrections); else options=(); fi
    timed "$out/$system.tuning" \
      lmspn-tune "$dev" --ref "$dev" "${models[@]}" "${options[@]}" -o "$out/$system.json"
    timed "$out/$system.time" lmspn-rescore "$test" "${models[@]}" --weights "$out/$system.json" \
      --output-format text -o "$out/$system.txt"
  done
}

cross() {
  for set in "${sets[@]}"; do
    for system in reranked corrected; do
      lmspn-rescore "$(part "$set" test)" "${models[@]}" --weights "$exp/$1/$system.json" \
        --output-format text -o "$exp/$set/${system}_by_$1.txt"
    done
  done
}

# cross_row SET SYSTEM: for each set's weights, the change in WER and the correct transcripts changed.
cross_row() {
  "$python" - "$(part "$1" test)" "$exp/$1" "$2" "${sets[@]}" <<'PYTHON'
import sys
from rescoring import wer

test, folder, system, *sets = sys.argv[1:]
first = wer(test, f"{folder}/first.txt")
for name in sets:
    after = wer(test, f"{folder}/{system}_by_{name}.txt")
    changed = [new.total > 0 for old, new in zip(first.utterances, after.utterances) if not old.total]
    print(f" {after.rate - first.rate:+.2f}, {sum(changed) / max(len(changed), 1):.1%} |", end="")
PYTHON
}

table() {
  echo "| Set | First pass | List oracle | Reranked | Corrected | Published |"
  echo "|---|---|---|---|---|---|"
  for set in "${sets[@]}"; do
    local test out=$exp/$set
    test=$(part "$set" test)
    echo "| $set | $(wer_of "$test" "$out/first.txt")" \
      "| $(awk '$1 == "oracle" { print $3 }' "$out/first.log")" \
      "| $(wer_of "$test" "$out/reranked.txt") | $(wer_of "$test" "$out/corrected.txt")" \
      "| ${published[$set]:-} |"
  done
  printf '\n%s\n%s\n' "Much of the corrections' gain is the references' spelling conventions" \
    '("sixpm" to "six p m"), as it is for the published systems.'
  for system in reranked corrected; do
    printf '\n%s\n\n' "The change in WER when $system, and the share of correct transcripts changed:"
    echo "| Test set |$(printf ' %s weights |' "${sets[@]}")"
    echo "|---|$(printf -- '---|%.0s' "${sets[@]}")"
    for set in "${sets[@]}"; do echo "| $set |$(cross_row "$set" "$system")"; done
  done
}

if [[ -z $kn5 ]]; then run_stage 0 estimate; fi
for set in "${sets[@]}"; do run_stage 1 rescore "$set"; done
for set in "${sets[@]}"; do run_stage 2 cross "$set"; done
if ((stop_stage >= 3)); then table | tee "$exp/results.md"; fi
