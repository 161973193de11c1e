#!/usr/bin/env bash
# Trains and scores language models on the Penn Treebank. Run it again to go on after a stop.
#
# Usage: recipes/ptb/run.sh [options]
#   --data DIR       holds ptb.train.txt, ptb.valid.txt and ptb.test.txt, gzipped or not
#                    (default: fetch them from the treebank wheel)
#   --exp DIR        where everything is written (exp/ptb)
#   --full true      every row of the paper's Table 1; takes another hour.
#                    The syntactic network's row needs spaCy and its en_core_web_sm.
#   --train-opts S   more options for each lmspn-train, such as "--device cpu"
#   --stage N        start at stage N, even if it is done
#   --stop-stage N   stop after stage N
#
# Stages: 0 data, 1 KN5, 2 the paper's SPN-3, 3 the recurrent SPN, and from it model.pt, trained for
# the mixture, 4 the deep SPN; with --full, 5 the paper's other SPNs, 6 the comparison models;
# 7 the results table.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
source "$here/../common.sh"

data= exp=exp/ptb full=false train_opts= stage= stop_stage=7
parse_options "data exp full train_opts stage stop_stage" "$@"
((${#arguments[@]} == 0)) || die "unexpected argument ${arguments[0]}; see --help"
[[ $full == true || $full == false ]] || die "--full takes true or false"
if [[ $full == true ]] && ! "$python" -c "import matplotlib, sklearn" 2>/dev/null; then
  die "--full needs matplotlib and scikit-learn; run: pip install '.[recipes]'"
fi

prepare_data() {
  "$python" "$here/prepare_data.py" "$exp" ${data:+--data "$data"}
  cp "$here/example/nbest.txt" "$here/example/ref.txt" "$exp"
}

kn5() { lmspn-ngram "$exp/train.txt" -o "$exp/ptb.arpa"; }

spn3() { train_spn spn3 --preset paper; }

recurrent() { train_spn recurrent --preset recurrent; }

for_mixture() { train_spn model --for-mixture "$exp/recurrent.pt"; }

deep() { train_spn deep --preset deep; }

paper_spns() {
  train_spn spn4 --preset paper --context 4
  train_spn grown1 --preset paper --context 1 --epochs 2
  for context in 2 3 4; do
    train_spn "grown$context" --preset paper --context "$context" --epochs 2 \
      --init-from "$exp/grown$((context - 1)).pt"
  done
  train_spn degree10 --preset paper --degree 10 --max-minutes 5
}

comparisons() {
  for name in frequency lbl feedforward syntactic rnn lda-rnn; do
    [[ -e $exp/$name.json ]] || "$python" "$here/compare.py" "$name" "$exp" 2>&1 | tee "$exp/$name.log" >&2
  done
}

# In a folder from release 0.2.0, model.pt is the deep SPN.
rename_deep() {
  [[ ! -e $exp/.renamed ]] || return 0
  for suffix in pt.resume log pt; do
    [[ -e $exp/model.$suffix ]] || continue
    [[ ! -e $exp/deep.$suffix ]] || die "$exp/model.$suffix should become deep.$suffix, which exists"
    mv "$exp/model.$suffix" "$exp/deep.$suffix"
  done
  touch "$exp/.renamed"
}

run_stage 0 prepare_data
run_stage 1 kn5
run_stage 2 spn3
if ((stop_stage >= 3)); then rename_deep; fi
run_stage 3 recurrent
run_stage 3 for_mixture
run_stage 4 deep
if [[ $full == true ]]; then
  run_stage 5 paper_spns
  run_stage 6 comparisons
fi
if ((stop_stage >= 7)); then "$python" "$here/results.py" "$exp"; fi
