// Edit distance between a word sequence and the paths of a graph.
#include <algorithm>
#include <cmath>
#include <map>

#include "native.h"

namespace {

py::tuple between_anchors(const py::object& object, const Ints& anchors) {
  const Graph graph(object);
  if (anchors.size() != graph.nodes) throw std::invalid_argument("one anchor is needed for each node");
  std::vector<int32_t> before(anchors.data(), anchors.data() + graph.nodes), after(before);
  for (int32_t& place : after)
    if (place < 0) place = std::numeric_limits<int32_t>::max();
  for (int a = 0; a < graph.arcs; ++a)
    before[graph.dst[a]] = std::max(before[graph.dst[a]], before[graph.src[a]]);
  for (int a = graph.arcs; a--;) after[graph.src[a]] = std::min(after[graph.src[a]], after[graph.dst[a]]);
  return py::make_tuple(to_array(before), to_array(after));
}

// An arc's word fills a slot or goes between two; or a slot is skipped.
enum Move : uint8_t { kFill, kBetween, kSkip, kMoves = 3, kBestSoFar = 4 };

// Cell (node, q) aligns the paths into a node with the first q slots, for q from low[node] to
// high[node]. A node's row lives only while arcs need it; what stays is one move a cell and arc.
struct Table {
  Table(const Graph& graph, const Ints& slots, const Ints& lows, const Ints& highs)
      : graph(graph), slot(slots.data()), low(lows.data()), high(highs.data()),
        first(graph.arcs + 1), rows(graph.nodes) {
    const int last = graph.nodes - 1;
    bool valid = lows.size() == graph.nodes && highs.size() == graph.nodes && low[0] == 0 &&
                 high[last] == slots.size();
    for (int n = 0; valid && n <= last; ++n) valid = 0 <= low[n] && low[n] <= high[n] && high[n] <= high[last];
    for (int a = 0; valid && a < graph.arcs; ++a) {
      const int src = graph.src[a], dst = graph.dst[a];
      valid = low[src] <= low[dst] && high[src] <= high[dst];
      first[a + 1] = first[a] + high[dst] - low[src] + 1;
    }
    if (!valid) throw std::invalid_argument("the band must rise from the first slot to the last");
    moves.resize(first.back());
  }

  std::vector<double>& row(int node, double fill) {
    if (rows[node].empty()) rows[node].assign(high[node] - low[node] + 1, fill);
    return rows[node];
  }

  uint8_t& move(int a, int q) { return moves[first[a] + (q - low[graph.src[a]])]; }

  // `between(a)` is the cost of an arc that fills no slot. `merge(a, cell, cost, move)` takes an
  // arc's cost into a cell of its end, which starts as `fill`.
  template <class Between, class Merge>
  void forward(const int32_t* word, double mismatch, double fill, Between between, Merge merge) {
    std::vector<int32_t> waiting(graph.nodes);
    for (int a = 0; a < graph.arcs; ++a) ++waiting[graph.src[a]];
    auto& start = row(0, 0);
    for (int q = 1; q <= high[0]; ++q) start[q] = start[q - 1] + (slot[q - 1] != 0);
    for (int a = 0; a < graph.arcs; ++a) {
      const int src = graph.src[a], dst = graph.dst[a], begin = low[src];
      const double *from = row(src, fill).data(), alone = between(a);
      double *to = row(dst, fill).data(), along = 0;
      for (int q = begin; q <= high[dst]; ++q) {
        uint8_t best = kBetween;
        double cost = q <= high[src] ? from[q - begin] + alone : -kNever;
        if (q > begin) {
          const double filled =
              q - 1 <= high[src] ? from[q - 1 - begin] + mismatch * (word[a] != slot[q - 1]) : -kNever;
          const double skipped = along + (slot[q - 1] != 0);
          if (filled <= cost) cost = filled, best = kFill;
          if (skipped < cost) cost = skipped, best = kSkip;
        }
        along = cost;
        if (q >= low[dst]) merge(a, to[q - low[dst]], cost, best);
        move(a, q) = best;
      }
      if (!--waiting[src]) rows[src] = std::vector<double>();
    }
    rows.assign(graph.nodes, {});
  }

  const Graph& graph;
  const int32_t *slot, *low, *high;
  std::vector<size_t> first;
  std::vector<uint8_t> moves;
  std::vector<std::vector<double>> rows;
};

py::tuple oracle_path(const py::object& object, const Ints& words, const Ints& target, const Ints& lows,
                       const Ints& highs) {
  constexpr double kTie = 0x1p-24;  // sums of it are exact, and stay below one edit
  const Graph graph(object);
  const int32_t* word = graph.column(words);
  Table table(graph, target, lows, highs);
  table.forward(
      word, 1 + kTie, -kNever, [&](int a) { return word[a] > 0 ? 1 : word[a] ? 2 * kTie : 0; },
      [](int, double& cell, double cost, uint8_t& move) {
        if (cost < cell) cell = cost, move |= kBestSoFar;
      });

  const ArcIndex in(graph, graph.dst);
  std::vector<int32_t> path, places;
  for (int node = graph.nodes - 1, q = int(target.size()); node; node = graph.src[path.back()]) {
    int i = in.first[node + 1] - 1;
    while (i >= in.first[node] && !(table.move(in.arcs[i], q) & kBestSoFar)) --i;
    if (i < in.first[node]) throw std::invalid_argument("the graph has no path");
    const int a = in.arcs[i];
    while ((table.move(a, q) & kMoves) == kSkip) --q;
    path.push_back(a);
    places.push_back((table.move(a, q) & kMoves) == kFill ? --q : -1);
  }
  std::reverse(path.begin(), path.end());
  std::reverse(places.begin(), places.end());
  return py::make_tuple(to_array(path), to_array(places));
}

// The edit-distance recursion of Xu, Povey, Mangu and Zhu (2011).
py::list align_to_slots(const py::object& object, const Doubles& scores, const Ints& words,
                        const Doubles& begins, const Doubles& ends, const Ints& slots, const Ints& lows,
                        const Ints& highs) {
  const Graph graph(object);
  const double *score = graph.column(scores), *begin = graph.column(begins), *end = graph.column(ends);
  const int32_t* word = graph.column(words);

  std::vector<double> forward(graph.nodes, kNever), share(graph.arcs);
  forward[0] = 0;
  for (int a = 0; a < graph.arcs; ++a) {
    const auto [low, high] = std::minmax({forward[graph.dst[a]], forward[graph.src[a]] + score[a]});
    forward[graph.dst[a]] = high + std::log1p(std::exp(low - high));
  }
  for (int a = 0; a < graph.arcs; ++a)
    share[a] = std::exp(forward[graph.src[a]] + score[a] - forward[graph.dst[a]]);

  // Cells hold expected edits. A word prefers an empty slot to no slot.
  Table table(graph, slots, lows, highs);
  table.forward(
      word, 1, 0, [&](int a) { return word[a] ? 1 + 1e-5 : 0; },
      [&](int a, double& cell, double cost, uint8_t&) { cell += share[a] * cost; });

  // Going back, cells hold the probability that flows through them.
  struct Mass {
    double total = 0, begin = 0, end = 0;
  };
  std::vector<std::map<int32_t, Mass>> found(slots.size() + 1);
  std::vector<int32_t> waiting(graph.nodes);
  for (int a = 0; a < graph.arcs; ++a) ++waiting[graph.dst[a]];
  table.row(graph.nodes - 1, 0).back() = 1;
  for (int a = graph.arcs; a--;) {
    const int src = graph.src[a], dst = graph.dst[a];
    const double* from = table.row(dst, 0).data();
    double *to = table.row(src, 0).data(), skipping = 0;
    for (int q = table.high[dst]; q >= table.low[src]; --q) {
      const double mass = skipping + (q >= table.low[dst] ? share[a] * from[q - table.low[dst]] : 0);
      if (!(mass > 0)) continue;
      const uint8_t move = table.move(a, q);
      skipping = move == kSkip ? mass : 0;
      if (move != kSkip) to[q - table.low[src] - (move == kFill)] += mass;
      if (move == kBetween) continue;
      Mass& sum = found[q][move == kFill ? word[a] : 0];
      sum.total += mass, sum.begin += mass * begin[a], sum.end += mass * end[a];
    }
    if (!--waiting[dst]) table.rows[dst] = std::vector<double>();
  }
  double skipping = 0;
  for (int q = table.high[0]; q > 0; --q)
    if ((skipping += table.row(0, 0)[q]) > 0) found[q][0].total += skipping;

  py::list result;
  for (size_t q = 1; q < found.size(); ++q) {
    py::dict candidates;
    for (const auto& [id, sum] : found[q])
      candidates[py::int_(id)] = py::make_tuple(sum.total, sum.begin / sum.total, sum.end / sum.total);
    result.append(candidates);
  }
  return result;
}

}  // namespace

void bind_alignment(py::module_& module) {
  module.def("between_anchors", between_anchors);
  module.def("oracle_path", oracle_path);
  module.def("align_to_slots", align_to_slots);
}
