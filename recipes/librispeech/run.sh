#!/usr/bin/env bash
# Rescores ESPnet's n-best lists: trains KN5 and an SPN on a text, tunes on each dev set, and
# scores each test set with its dev set's weights. Run it again to go on after a stop.
#
# Usage: recipes/librispeech/run.sh --text DIR --nbest DIR [options]
#   --text DIR       holds train.txt and valid.txt, one sentence a line
#   --nbest DIR      holds dev_NAME/ and test_NAME/, each with ESPnet's logdir/ and a ref.txt
#   --exp DIR        where everything is written (exp/librispeech)
#   --models LIST    any of "word subword recurrent" ("word subword"); the recurrent SPN has
#                    words, and carries context through each chapter
#   --vocab-size K   of the word and recurrent SPNs (20000)
#   --pieces K       of the subword SPN (4000)
#   --train-opts S   options for each lmspn-train ("--max-minutes 40")
#   --stage N        start at stage N, even if it is done
#   --stop-stage N   stop after stage N
#
# Stages: 0 KN5, 1 the word SPN, 2 the other SPNs, 3 tuning and rescoring, 4 the results table.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

text= nbest= exp=exp/librispeech models="word subword" vocab_size=20000 pieces=4000
train_opts="--max-minutes 40" stage= stop_stage=4
parse_options "text nbest exp models vocab_size pieces train_opts stage stop_stage" "$@"
[[ -n $text && -n $nbest && ${#arguments[@]} == 0 ]] || { usage >&2; exit 1; }
[[ $models =~ ^\ *((word|subword|recurrent)\ *)+$ ]] || die "--models takes word, subword or recurrent"
for part in train valid; do
  [[ -f $text/$part.txt ]] || die "no file $text/$part.txt; unpack it first"
done
sets=()
for folder in "$nbest"/dev_*/ "$nbest"/test_*/; do
  [[ -d $folder ]] || continue
  set=$(basename "$folder")
  [[ -f $folder/ref.txt ]] || die "no file ${folder}ref.txt"
  [[ -d $nbest/dev_${set#*_} ]] || die "$set needs $nbest/dev_${set#*_} to tune on"
  sets+=("$set")
done
((${#sets[@]})) || die "$nbest has no dev_NAME folder; unpack it first"

kn5() {
  ln -sf "$(cd "$text" && pwd)"/{train,valid}.txt "$exp"
  lmspn-ngram "$exp/train.txt" -o "$exp/kn5.arpa"
}

word() { train_spn word --vocab-size "$vocab_size"; }

subword() { train_spn subword --sentencepiece "$pieces" --context 6; }

recurrent() { train_spn recurrent --vocab-size "$vocab_size" --preset recurrent; }

# rescore SYSTEM: SYSTEM is first, kn5, or an SPN's name.
rescore() {
  local system=$1 options=() set
  [[ $system == first ]] || options+=(--kn5 "$exp/kn5.arpa")
  [[ $system == first || $system == kn5 ]] || options+=(--spn "$exp/$system.pt")
  [[ $system != recurrent ]] || options+=(--carry-context)
  for set in "${sets[@]}"; do
    local weights=(--weights "$exp/dev_${set#*_}/$system.json")
    if [[ $system == first ]]; then
      weights=()
    elif [[ $set == dev_* ]]; then
      lmspn-tune "$nbest/$set" "${options[@]}" --ref "$nbest/$set/ref.txt" -o "${weights[1]}"
    fi
    lmspn-rescore "$nbest/$set" "${options[@]}" "${weights[@]}" --output-format text -o "$exp/$set/$system.txt"
  done
}

table() {
  echo "| Set | System | WER | Change from KN5 alone |"
  echo "|---|---|---|---|"
  for set in "${sets[@]}"; do
    for system in first kn5 $models; do
      scores=$(lmspn-wer "$nbest/$set/ref.txt" "$exp/$set/kn5.txt" "$exp/$set/$system.txt")
      wer=$(awk 'NR == 2 { print $2 }' <<<"$scores")
      change=$(sed -n 's/^second minus first: \(.*\) (paired bootstrap)/\1/p' <<<"$scores")
      case $system in
        first) echo "| $set | first pass | $wer | |" ;;
        kn5) echo "| $set | KN5 | $wer | |" ;;
        *) echo "| $set | $system SPN with KN5 | $wer | $change |" ;;
      esac
    done
  done
  printf '\nThe dev rows are measured on the tuning data, so they are optimistic.\n'
}

run_stage 0 kn5
if [[ " $models " == *" word "* ]]; then run_stage 1 word; fi
if [[ " $models " == *" subword "* ]]; then run_stage 2 subword; fi
if [[ " $models " == *" recurrent "* ]]; then run_stage 2 recurrent; fi
for system in first kn5 $models; do run_stage 3 rescore "$system"; done
if ((stop_stage >= 4)); then table | tee "$exp/results.md"; fi
