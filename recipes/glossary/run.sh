#!/usr/bin/env bash
# Mends transcripts with their glossaries, untuned and with no model, and scores them.
# Run it again to go on after a stop.
#
# Usage: recipes/glossary/run.sh --data DIR [options]
#   --data DIR        holds transcripts/{rare-words,earnings21,dstc10}.tar.xz and talks/
#   --rows LIST       of: rare-words earnings other-call dstc10 dstc10-lists talks talks-audio (all)
#   --recogniser NAME whose transcripts of the earnings calls (microsoft)
#   --asr-model NAME  for talks-audio (openai/whisper-base)
#   --exp DIR         where everything is written (exp/glossary)
#   --stage N         start at stage N, even if it is done
#   --stop-stage N    stop after stage N
#
# Stages: 0 the data, 1 rescoring, 2 the results table.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

data= rows="rare-words earnings other-call dstc10 dstc10-lists talks talks-audio" recogniser=microsoft
asr_model=openai/whisper-base exp=exp/glossary stage= stop_stage=2
parse_options "data rows recogniser asr_model exp stage stop_stage" "$@"
[[ -n $data && ${#arguments[@]} == 0 ]] || { usage >&2; exit 1; }
for part in transcripts/{rare-words,earnings21,dstc10}.tar.xz talks; do
  [[ -e $data/$part ]] || die "$data needs $part"
done

# Sets $input, $first (the first pass), $ref, $glossary and $options.
describe() {
  local calls=$exp/earnings21
  options=()
  case $1 in
    rare-words) input=$exp/$1/rnnt.txt ref=$exp/$1/ref.txt glossary=$exp/$1/glossaries ;;
    earnings | other-call)
      input=$calls/norm/$recogniser.txt ref=$calls/norm/ref_conec.txt glossary=$calls/glossaries
      if [[ $1 == other-call ]]; then glossary=$calls/others; fi
      ;;
    dstc10 | dstc10-lists)
      input=$exp/dstc10/sys/wav2vec2.txt ref=$exp/dstc10/ref.txt glossary=$exp/dstc10/glossary.txt
      if [[ $1 == dstc10-lists ]]; then input=$exp/dstc10/nbest.jsonl; fi
      ;;
    talks | talks-audio)
      input=$data/talks/nbest.jsonl ref=$data/talks/ref.txt glossary=$data/talks/glossary.txt
      ;;
    *) die "there is no row $1; see --help" ;;
  esac
  first=$input
  if [[ $1 == talks-audio ]]; then input=$data/talks/audio options=(--asr-model "$asr_model"); fi
}

prepare() {
  local set files n
  for set in rare-words earnings21 dstc10; do tar -xJf "$data/transcripts/$set.tar.xz" -C "$exp"; done
  mkdir -p "$exp/rare-words/glossaries" "$exp/earnings21/others"
  folder=$exp/rare-words/glossaries awk '{
    file = ENVIRON["folder"] "/" $1 ".txt"
    for (n = 2; n <= NF; n++) print $n >file
    close(file)
  }' "$exp/rare-words/lists.txt"
  files=("$exp"/earnings21/glossaries/*.txt)
  for n in "${!files[@]}"; do # each call gets the glossary of the one before it
    cp -f "${files[n - 1]}" "$exp/earnings21/others/${files[n]##*/}"
  done
}

rescore() {
  describe "$1"
  lmspn-rescore "$input" "${options[@]}" --boost "$glossary" -o "$exp/$1.jsonl" \
    --changes "$exp/$1.csv"
  sed 's/^\(suggestion,.*\),no,/\1,yes,/' "$exp/$1.csv" >"$exp/$1.accepted.csv"
  lmspn-rescore "$input" "${options[@]}" --apply "$exp/$1.accepted.csv" -o "$exp/$1.accepted.jsonl"
}

table() {
  echo "| Transcripts | First pass | By default | With every suggestion | Rare listed words wrong |"
  echo "|---|---|---|---|---|"
  for row in $rows; do
    describe "$row"
    "$python" "$root/recipes/glossary/score.py" "$row" "$ref" "$glossary" "$first" \
      "$exp/$row"{,.accepted}.jsonl
  done
}

for row in $rows; do describe "$row"; done
run_stage 0 prepare
for row in $rows; do run_stage 1 rescore "$row"; done
if ((stop_stage >= 2)); then table | tee "$exp/results.md"; fi
