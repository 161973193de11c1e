#!/usr/bin/env bash
# Decodes CTC models' posteriors with automatic weights, and scores them.
# Run it again to go on after a stop.
#
# Usage: recipes/ctc/run.sh --data DIR --kn5 FILE [options]
#   --data DIR        holds MODEL/SET.npz, SET.ref.txt, calls.text.txt and books.glossary.txt
#   --kn5 FILE        an n-gram model of books, such as the LibriSpeech recipe's
#   --spn FILE        an SPN of the same text. For the calls, it is adapted to their text.
#   --sets LIST       (wav2vec2/books wav2vec2/voices wav2vec2/calls parakeet/calls)
#   --asr-model NAME  also decode the audio in DIR/clean with this CTC model
#   --train-opts S    options for adapting the SPN (--max-minutes 2)
#   --exp DIR         where everything is written (exp/ctc)
#   --stage N         start at stage N, even if it is done
#   --stop-stage N    stop after stage N
#
# Stages: 0 the calls' models, 1 decoding, 2 the results table.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

data= kn5= spn= sets="wav2vec2/books wav2vec2/voices wav2vec2/calls parakeet/calls" asr_model=
train_opts="--max-minutes 2" exp=exp/ctc stage= stop_stage=2
parse_options "data kn5 spn sets asr_model train_opts exp stage stop_stage" "$@"
[[ -n $data && -n $kn5 && ${#arguments[@]} == 0 ]] || { usage >&2; exit 1; }
for set in $sets; do [[ -f $data/$set.npz ]] || die "$data needs $set.npz"; done
systems=(none glossary kn5 spn other)

calls_models() {
  lmspn-ngram "$data/calls.text.txt" -o "$exp/calls.bin"
  [[ -z $spn ]] || lmspn-train "$data/calls.text.txt" --adapt "$spn" -o "$exp/calls.pt" $train_opts
}

# decode SET: with each system that applies to it.
decode() {
  local name=${1#*/} input=("$data/$1.npz") own=$kn5 own_spn=$spn system options
  [[ $name != calls ]] || own=$exp/calls.bin own_spn=${spn:+$exp/calls.pt}
  [[ $1 != audio/clean ]] || input=("$data/clean" --asr-model "$asr_model")
  mkdir -p "$exp/$1"
  for system in "${systems[@]}"; do
    case $system in
      none) options=() ;;
      glossary) options=(--boost "$data/$name.glossary.txt") ;;
      kn5) options=(--kn5 "$own") ;;
      spn) options=(--spn "$own_spn" --kn5 "$own") ;;
      other) options=(--kn5 "$kn5") ;;
    esac
    [[ $system == none || -f ${options[1]} ]] || continue
    [[ $system != other || $own != "$kn5" ]] || continue
    lmspn-rescore "${input[@]}" "${options[@]}" --ref "$data/$name.ref.txt" \
      -o "$exp/$1/$system.txt" 2>&1 | tee "$exp/$1/$system.log" >&2
  done
}

# cell LOG ROW: the rate and, in brackets, the errors.
cell() { [[ ! -f $1 ]] || sed -nE "s/^$2 +%WER ([0-9.]+) \[ ([0-9]+) .*/\1 (\2)/p" "$1"; }

table() {
  echo "| Set | Greedy | No model | and a glossary | KN5 | and the SPN | KN5 of other text |"
  echo "|---|---|---|---|---|---|---|"
  for set in $sets; do
    printf '| %s | %s |' "$set" "$(cell "$exp/$set/none.log" "first pass")"
    for system in "${systems[@]}"; do printf ' %s |' "$(cell "$exp/$set/$system.log" rescored)"; done
    echo
  done
}

decode_named() { decode "${1/./\/}"; }

[[ $sets != *calls* ]] || run_stage 0 calls_models
sets+=${asr_model:+ audio/clean}
for set in $sets; do run_stage 1 decode_named "${set/\//.}"; done
if ((stop_stage >= 2)); then table | tee "$exp/results.md"; fi
