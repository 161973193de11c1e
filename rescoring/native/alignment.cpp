// Edit distance between a word sequence and the paths of a graph.
#include <algorithm>
#include <cmath>
#include <map>

#include "native.h"

namespace {

Ints closest_path(const py::object& object, const Ints& words, const Ints& targets) {
  const Graph graph(object);
  const int32_t *word = graph.column(words), *target = targets.data();
  const size_t width = targets.size() + 1;
  struct Cell {
    int32_t errors = 1 << 30, arc = -1, before = 0;  // `before`: targets used up to that arc
  };
  std::vector<Cell> cells(graph.nodes * width);
  for (size_t q = 0; q < width; ++q) cells[q].errors = int32_t(q);
  for (int a = 0; a < graph.arcs; ++a) {
    const Cell* from = &cells[graph.src[a] * width];
    Cell* to = &cells[graph.dst[a] * width];
    auto offer = [&](size_t q, Cell cell) {
      if (cell.errors < to[q].errors) to[q] = cell;
    };
    for (size_t q = 0; q < width; ++q) {
      if (q && word[a]) offer(q, {from[q - 1].errors + (word[a] != target[q - 1]), a, int32_t(q - 1)});
      offer(q, {from[q].errors + (word[a] != 0), a, int32_t(q)});
      if (q) offer(q, {to[q - 1].errors + 1, to[q - 1].arc, to[q - 1].before});
    }
  }
  std::vector<int32_t> path;
  for (Cell cell = cells.back(); cell.arc >= 0; cell = cells[graph.src[cell.arc] * width + cell.before])
    path.push_back(cell.arc);
  std::reverse(path.begin(), path.end());
  return to_array(path);
}

// The edit-distance recursion of Xu, Povey, Mangu and Zhu (2011).
py::list align_to_slots(const py::object& object, const Doubles& scores, const Ints& words,
                        const Doubles& begins, const Doubles& ends, const Ints& slots) {
  const Graph graph(object);
  const double *score = graph.column(scores), *begin = graph.column(begins), *end = graph.column(ends);
  const int32_t *word = graph.column(words), *slot = slots.data();
  const size_t width = slots.size() + 1;

  std::vector<double> forward(graph.nodes, kNever), share(graph.arcs);
  forward[0] = 0;
  for (int a = 0; a < graph.arcs; ++a) {
    const auto [low, high] = std::minmax({forward[graph.dst[a]], forward[graph.src[a]] + score[a]});
    forward[graph.dst[a]] = high + std::log1p(std::exp(low - high));
  }
  for (int a = 0; a < graph.arcs; ++a)
    share[a] = std::exp(forward[graph.src[a]] + score[a] - forward[graph.dst[a]]);

  // distance[node][q]: expected edits between the paths into a node and the first q slots.
  enum Move : char { kFill, kBetween, kSkip };
  std::vector<double> distance(graph.nodes * width), along(width);
  std::vector<Move> moves(width, kBetween);
  auto align_arc = [&](int a) {
    const double* from = &distance[graph.src[a] * width];
    const double between = word[a] ? 1 + 1e-5 : 0;  // a word prefers an empty slot to no slot
    along[0] = from[0] + between;
    for (size_t q = 1; q < width; ++q) {
      const double costs[] = {from[q - 1] + (word[a] != slot[q - 1]), from[q] + between,
                              along[q - 1] + (slot[q - 1] != 0)};
      moves[q] = Move(std::min_element(costs, costs + 3) - costs);
      along[q] = costs[int(moves[q])];
    }
  };
  for (size_t q = 1; q < width; ++q) distance[q] = distance[q - 1] + (slot[q - 1] != 0);
  for (int a = 0; a < graph.arcs; ++a) {
    align_arc(a);
    for (size_t q = 0; q < width; ++q) distance[graph.dst[a] * width + q] += share[a] * along[q];
  }

  struct Mass {
    double total = 0, begin = 0, end = 0;
  };
  std::vector<std::map<int32_t, Mass>> found(width);
  std::vector<double> flow(graph.nodes * width);
  flow.back() = 1;
  for (int a = graph.arcs; a--;) {
    align_arc(a);
    double skipping = 0;
    for (size_t q = width; q--;) {
      const double mass = skipping + share[a] * flow[graph.dst[a] * width + q];
      skipping = moves[q] == kSkip ? mass : 0;
      if (mass == 0) continue;
      if (moves[q] != kSkip) flow[graph.src[a] * width + q - (moves[q] == kFill)] += mass;
      if (moves[q] == kBetween) continue;
      Mass& sum = found[q][moves[q] == kFill ? word[a] : 0];
      sum.total += mass, sum.begin += mass * begin[a], sum.end += mass * end[a];
    }
  }
  double skipping = 0;
  for (size_t q = width; --q;)
    if ((skipping += flow[q]) > 0) found[q][0].total += skipping;

  py::list result;
  for (size_t q = 1; q < width; ++q) {
    py::dict candidates;
    for (const auto& [id, sum] : found[q])
      candidates[py::int_(id)] = py::make_tuple(sum.total, sum.begin / sum.total, sum.end / sum.total);
    result.append(candidates);
  }
  return result;
}

}  // namespace

void bind_alignment(py::module_& module) {
  module.def("closest_path", closest_path);
  module.def("align_to_slots", align_to_slots);
}
