#include "native.h"

PYBIND11_MODULE(_native, module) {
  bind_paths(module);
  bind_alignment(module);
  bind_kaldi(module);
  bind_ctc(module);
  bind_ngram_expansion(module);
}
