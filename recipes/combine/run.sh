#!/usr/bin/env bash
# Combines public transcripts, and scores them: some whole groups, untuned and tuned, and then many
# groups of every set, each with that set left out of the fit.
# Run it again to go on after a stop.
#
# Usage: recipes/combine/run.sh --data DIR [options]
#   --data DIR       holds any of earnings21, primock57, fleurs, ami and malay, unpacked
#   --kn5 FILE       an n-gram model of general text, such as the LibriSpeech recipe's
#   --spn FILE       an SPN to mix with it
#   --rows LIST      which rows of the table, by name (all whose data is there); with
#                    this, the groups are left out
#   --exp DIR        where everything is written (exp/combine)
#   --stage N        start at stage N, even if it is done
#   --stop-stage N   stop after stage N
#
# Stages: 0 votes alone, 1 with the models, 2 tuned on other recordings, 3 from raw text, 4 the table,
# 5 the groups.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

data= kn5= spn= rows= exp=exp/combine stage= stop_stage=5
parse_options "data kn5 spn rows exp stage stop_stage" "$@"
[[ -n $data && ${#arguments[@]} == 0 ]] || { usage >&2; exit 1; }
[[ -z $spn || -n $kn5 ]] || die "--spn needs --kn5"

five="microsoft google speechmatics rev_kaldi rev_espnet"
declare -A folder systems
names=()
# row NAME FOLDER SYSTEMS
row() { if [[ -f $data/$2/ref.txt ]]; then names+=("$1") folder[$1]=$data/$2 systems[$1]=$3; fi; }
row earnings-five earnings21/norm "$five"
row earnings-two earnings21/norm "microsoft speechmatics"
row primock-five primock57/norm "google-gemini-2.5-pro vibevoice-asr-9b deepgram-nova-3-medical
  parakeet-tdt-1.1b soniox-stt-async-v4"
row primock-whispers primock57/norm "parakeet-tdt-1.1b openai-whisper-1 groq-whisper-large-v3
  groq-whisper-large-v3-turbo"
((${#names[@]})) || die "$data has no earnings21/norm or primock57/norm"
if [[ -n $rows ]]; then read -ra names <<<"$rows"; fi
for name in "${names[@]}"; do [[ -n ${folder[$name]:-} ]] || die "$data has no data for $name"; done

# take ROW [FOLDER]: sets $inputs to the row's files.
take() {
  local system
  inputs=()
  for system in ${systems[$1]}; do inputs+=("${2:-${folder[$1]}}/$system.txt"); done
}

# combine OUTPUT OPTION...
combine() { timed "$1.time" lmspn-rescore "${inputs[@]}" --combine -o "$1.txt" "${@:2}"; }

# rate REF HYP OPTION...
rate() { lmspn-wer -q "$@" | awk 'NR == 1 { print $2 }'; }

# best REF OPTION...: the lowest rate of any of $inputs.
best() {
  local input
  for input in "${inputs[@]}"; do rate "$1" "$input" "${@:2}"; done | sort -g | sed -n 1p
}

votes() {
  take "$1"
  combine "$exp/$1/votes"
  best "${folder[$1]}/ref.txt" >"$exp/$1/best.rate"
  rate "${folder[$1]}/ref.txt" "$exp/$1/votes.txt" >"$exp/$1/votes.rate"
}

# with_model ROW NAME OPTION...
with_model() {
  combine "$exp/$1/$2" "${@:3}"
  rate "${folder[$1]}/ref.txt" "$exp/$1/$2.txt" >"$exp/$1/$2.rate"
}

models() {
  take "$1"
  with_model "$1" kn5 --kn5 "$kn5"
  if [[ -n $spn ]]; then with_model "$1" spn --kn5 "$kn5" --spn "$spn"; fi
}

# Each half of the recordings is combined with the weights that the other half gave.
tuned() {
  local half system out=$exp/$1
  for half in 0 1; do
    mkdir -p "$out/$half"
    awk -v half=$half 'NR % 2 == half' "${folder[$1]}/ref.txt" >"$out/$half/ref.txt"
    for system in ${systems[$1]}; do
      awk 'NR == FNR { ids[$1]; next } $1 in ids' "$out/$half/ref.txt" \
        "${folder[$1]}/$system.txt" >"$out/$half/$system.txt"
    done
    take "$1" "$out/$half"
    lmspn-tune "${inputs[@]}" --combine --ref "$out/$half/ref.txt" -o "$out/$half/weights.json"
  done
  for half in 0 1; do
    take "$1" "$out/$half"
    combine "$out/$half/tuned" --weights "$out/$((1 - half))/weights.json"
  done
  cat "$out"/[01]/tuned.txt >"$out/tuned.txt"
  rate "${folder[$1]}/ref.txt" "$out/tuned.txt" >"$out/tuned.rate"
}

raw() {
  local raw=${folder[$1]%norm}raw out=$exp/$1
  take "$1" "$raw"
  combine "$out/raw"
  best "$raw/ref.txt" --normaliser whisper >"$out/raw-best.rate"
  rate "$raw/ref.txt" "$out/raw.txt" --normaliser whisper >"$out/raw.rate"
}

groups() {
  (data=$(realpath "$data") && cd "$root" && "$python" -m recipes.combine.fit "$data") | tee "$exp/groups.md"
}

table() {
  local name column
  echo "| Row | Best alone | Votes | KN5 | KN5 and SPN | Tuned | Raw: best alone | Raw: votes |"
  echo "|---|---|---|---|---|---|---|---|"
  for name in "${names[@]}"; do
    printf '| %s |' "$name"
    for column in best votes kn5 spn tuned raw-best raw; do
      if [[ -f $exp/$name/$column.rate ]]; then printf ' %s' "$(<"$exp/$name/$column.rate")"; fi
      printf ' |'
    done
    echo
  done
}

for name in "${names[@]}"; do
  run_stage 0 votes "$name"
  if [[ -n $kn5 ]]; then run_stage 1 models "$name"; fi
  run_stage 2 tuned "$name"
  if [[ -d ${folder[$name]%norm}raw ]]; then run_stage 3 raw "$name"; fi
done
if ((stop_stage >= 4)); then table | tee "$exp/results.md"; fi
[[ -n $rows ]] || run_stage 5 groups
