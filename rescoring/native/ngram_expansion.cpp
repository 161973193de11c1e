// Expands one thin lattice on a KenLM model's states, node by node.
//
// search/expansion.py works level by level, which pays only when the levels are wide.
#include <pybind11/stl.h>

#include <cmath>

#include "native.h"

namespace {

constexpr size_t kMostStates = 200;  // of a node, beyond which only a new best is added

// KenLM's own Python objects, as it has no other interface that every build shares.
struct KenLm {
  py::object base_score, state_type, begin;

  // Moves `state` on, and gives the natural log of the tokens' probability.
  double step(py::object& state, const py::handle& tokens) const {
    double log10 = 0;
    for (const py::handle token : py::reinterpret_borrow<py::tuple>(tokens)) {
      py::object after = state_type();
      PyObject* arguments[] = {state.ptr(), token.ptr(), after.ptr()};
      PyObject* score = PyObject_Vectorcall(base_score.ptr(), arguments, 3, nullptr);
      if (!score) throw py::error_already_set();
      log10 += py::reinterpret_steal<py::float_>(score).cast<double>();
      state = std::move(after);
    }
    return log10 * std::log(10.0);
  }
};

struct State {
  py::object history;
  py::ssize_t hash;
  double forward;
};

struct Arc {
  int src, dst, origin;
  double logprob;
};

py::tuple expand_on_ngrams(const py::object& object, const Ints& word_array,
                           const Doubles& fixed_array, const std::array<Doubles, 2>& mixing,
                           const std::vector<py::tuple>& tokens, const Doubles& log_shares,
                           const std::array<py::object, 3>& model, double weight, double beam) {
  const Graph graph(object);
  const ArcIndex entering(graph, graph.dst);
  const KenLm kenlm{model[0], model[1], model[2]};
  const int32_t* word = graph.column(word_array);
  const double *fixed = graph.column(fixed_array), *own = graph.column(mixing[0]),
               *other = graph.column(mixing[1]);
  std::vector<State> states{{kenlm.begin, py::hash(kenlm.begin), 0}};
  std::vector<int> first_state{0, 1};
  std::vector<double> best_at{0};
  std::vector<Arc> arcs;
  for (int node = 1; node < graph.nodes; ++node) {
    double best = kNever;
    for (int i = entering.first[node]; i < entering.first[node + 1]; ++i) {
      const int a = entering.arcs[i], from = graph.src[a];
      for (int s = first_state[from]; s < first_state[from + 1]; ++s) {
        // Paths into one node differ only in their last few words, so one far behind stays so.
        if (states[s].forward < best_at[from] - beam) continue;
        if (weight >= 0 && states[s].forward + fixed[a] < best - beam) continue;
        State next = states[s];
        double logprob = 0;
        if (word[a] >= 0) {
          logprob = kenlm.step(next.history, tokens.at(word[a])) + log_shares.at(word[a]);
          next.hash = node + 1 < graph.nodes ? py::hash(next.history) : 0;
        }
        logprob = log_add(logprob + own[a], other[a]);
        next.forward += fixed[a] + weight * logprob;
        if (next.forward < best - beam) continue;
        best = std::max(best, next.forward);
        size_t found = first_state[node];
        while (found < states.size() && states[found].hash != next.hash) ++found;
        if (found == states.size()) {
          if (found - first_state[node] >= kMostStates && next.forward < best) continue;
          states.push_back(next);
        }
        states[found].forward = std::max(states[found].forward, next.forward);
        arcs.push_back({s, int(found), a, logprob});
      }
    }
    first_state.push_back(int(states.size()));
    best_at.push_back(best);
  }

  std::vector<int32_t> number(states.size()), src, dst, origin;
  std::vector<char> is_alive(states.size());
  std::vector<double> logprobs;
  is_alive.back() = true;
  for (auto arc = arcs.rbegin(); arc != arcs.rend(); ++arc) is_alive[arc->src] |= is_alive[arc->dst];
  int count = 0;
  for (size_t s = 0; s < states.size(); ++s) number[s] = count, count += is_alive[s];
  for (const Arc& arc : arcs) {
    if (!is_alive[arc.dst]) continue;
    src.push_back(number[arc.src]), dst.push_back(number[arc.dst]);
    origin.push_back(arc.origin), logprobs.push_back(arc.logprob);
  }
  return py::make_tuple(count, to_array(src), to_array(dst), to_array(origin), to_array(logprobs));
}

}  // namespace

void bind_ngram_expansion(py::module_& module) { module.def("expand_on_ngrams", expand_on_ngrams); }
