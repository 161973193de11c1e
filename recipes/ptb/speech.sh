#!/usr/bin/env bash
# Word error rates of the Penn Treebank's models, on speech that reads its sentences. Run run.sh first.
#
# Usage: recipes/ptb/speech.sh --speech DIR [options]
#   --speech DIR   holds words.txt, first_pass.arpa.gz, and in dev/ and test/ each: ref.txt,
#                  nbest.txt.gz and lat.1.gz
#   --exp DIR      the output of run.sh (exp/ptb)
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

speech= exp=exp/ptb stage= stop_stage=0
parse_options "speech exp" "$@"
[[ -d $speech ]] || die "give --speech DIR; see --help"

# score MODEL-INPUT: tunes on dev, and rescores test.
score() {
  local model=${1%-*} input=nbest.txt.gz models=(--kn5 "$exp/ptb.arpa") reading=()
  [[ $model == kn5 ]] || models+=(--spn "$exp/$model.pt")
  if [[ $1 == *-lattices ]]; then
    input=lat.1.gz reading=(--words "$speech/words.txt" --old-lm "$speech/first_pass.arpa.gz" --beam 10)
  fi
  lmspn-tune "$speech/dev/$input" "${reading[@]}" "${models[@]}" --ref "$speech/dev/ref.txt" \
    -o "$exp/$1.weights.json"
  lmspn-rescore "$speech/test/$input" "${reading[@]}" --weights "$exp/$1.weights.json" -o "$exp/$1.trn"
}

ref=$speech/test/ref.txt
table="| Models | Input | Test | Minus KN5's |\n|---|---|---|---|\n"
for input in lists lattices; do
  for model in kn5 deep model; do
    run_stage 0 score "$model-$input"
    change=$(change_of "$ref" "$exp/kn5-$input.trn" "$exp/$model-$input.trn")
    table+="| $model | $input | $(wer_of "$ref" "$exp/$model-$input.trn") | $change |\n"
  done
done
printf "%b" "$table" | tee "$exp/speech.md"
