// Sorting a graph, and its best paths.
#include <algorithm>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "native.h"

namespace {

std::vector<char> reached(const Graph& graph, const ArcIndex& index, const int32_t* to, int from) {
  std::vector<char> seen(graph.nodes);
  std::vector<int> stack{from};
  seen[from] = true;
  while (!stack.empty()) {
    const int node = stack.back();
    stack.pop_back();
    for (int i = index.first[node]; i < index.first[node + 1]; ++i) {
      const int next = to[index.arcs[i]];
      if (!seen[next]) seen[next] = true, stack.push_back(next);
    }
  }
  return seen;
}

py::object sort_graph(const py::object& object, int start, int end) {
  const Graph graph(object, false);
  if (std::min(start, end) < 0 || std::max(start, end) >= graph.nodes)
    throw std::invalid_argument("no such node");
  const ArcIndex out(graph, graph.src), in(graph, graph.dst);
  const auto from_start = reached(graph, out, graph.dst, start);
  const auto to_end = reached(graph, in, graph.src, end);
  auto useful = [&](int a) { return from_start[graph.src[a]] && to_end[graph.dst[a]]; };
  std::vector<int32_t> waiting(graph.nodes), nodes, arcs;
  size_t useful_arcs = 0;
  for (int a = 0; a < graph.arcs; ++a)
    if (useful(a)) ++waiting[graph.dst[a]], ++useful_arcs;
  if (!waiting[start]) nodes.push_back(start);
  for (size_t done = 0; done < nodes.size(); ++done) {
    for (int i = out.first[nodes[done]]; i < out.first[nodes[done] + 1]; ++i) {
      const int a = out.arcs[i];
      if (!useful(a)) continue;
      arcs.push_back(a);
      if (!--waiting[graph.dst[a]]) nodes.push_back(graph.dst[a]);
    }
  }
  if (arcs.size() < useful_arcs) return py::none();
  return py::make_tuple(to_array(nodes), to_array(arcs));
}

Doubles best_from_start(const py::object& object, const Doubles& scores) {
  const Graph graph(object);
  const double* score = graph.column(scores);
  std::vector<double> best(graph.nodes, kNever);
  best[0] = 0;
  for (int a = 0; a < graph.arcs; ++a)
    best[graph.dst[a]] = std::max(best[graph.dst[a]], best[graph.src[a]] + score[a]);
  return to_array(best);
}

// Each node's best score to the end, and the arc that it starts with: the first, in a tie.
struct Completions {
  Completions(const Graph& graph, const double* score)
      : best(graph.nodes, kNever), arc(graph.nodes, -1) {
    best.back() = 0;
    for (int a = graph.arcs; a--;) {
      const double total = score[a] + best[graph.dst[a]];
      if (total >= best[graph.src[a]]) best[graph.src[a]] = total, arc[graph.src[a]] = a;
    }
  }
  std::vector<double> best;
  std::vector<int32_t> arc;
};

Doubles best_to_end(const py::object& object, const Doubles& scores) {
  const Graph graph(object);
  return to_array(Completions(graph, graph.column(scores)).best);
}

// Takes the cheapest detour yet untried and follows best arcs from there. Two paths that reach
// a node with the same words have the same futures, so the later, worse one stops.
py::list best_paths(const py::object& object, const Doubles& scores, const Ints& words, size_t count) {
  const Graph graph(object);
  const double* score = graph.column(scores);
  const int32_t* word = graph.column(words);
  const Completions rest(graph, score);
  py::list paths;
  if (count == 1) {
    std::vector<int32_t> path;
    for (int a = rest.arc[0]; a >= 0; a = rest.arc[graph.dst[a]]) path.push_back(a);
    paths.append(to_array(path));
    return paths;
  }
  const ArcIndex out(graph, graph.src);
  struct Step {
    int32_t before, arc, prefix;
  };
  std::vector<Step> steps{{-1, -1, 0}};
  using Detour = std::tuple<double, int32_t, int32_t>;  // loss, step before it, arc
  std::priority_queue<Detour, std::vector<Detour>, std::greater<>> detours;
  std::unordered_map<uint64_t, int32_t> prefixes;
  std::unordered_set<uint64_t> visited;
  auto pair = [](int32_t high, int32_t low) { return uint64_t(high) << 32 | uint32_t(low); };
  detours.emplace(0, 0, rest.arc[0]);
  while (!detours.empty() && paths.size() < count) {
    auto [loss, step, arc] = detours.top();
    detours.pop();
    for (; arc >= 0; arc = rest.arc[graph.dst[arc]]) {
      const int node = graph.src[arc];
      for (int i = out.first[node]; arc == rest.arc[node] && i < out.first[node + 1]; ++i) {
        const int other = out.arcs[i];
        const double worse = rest.best[node] - (score[other] + rest.best[graph.dst[other]]);
        if (other != arc) detours.emplace(loss + worse, step, other);
      }
      int32_t prefix = steps[step].prefix;
      if (word[arc])
        prefix = prefixes.try_emplace(pair(prefix, word[arc]), prefixes.size() + 1).first->second;
      if (!visited.insert(pair(prefix, graph.dst[arc])).second) break;
      steps.push_back({step, arc, prefix});
      step = int32_t(steps.size()) - 1;
    }
    if (arc >= 0) continue;
    std::vector<int32_t> path;
    for (; step > 0; step = steps[step].before) path.push_back(steps[step].arc);
    std::reverse(path.begin(), path.end());
    paths.append(to_array(path));
  }
  return paths;
}

}  // namespace

void bind_paths(py::module_& module) {
  module.def("sort_graph", sort_graph);
  module.def("best_from_start", best_from_start);
  module.def("best_to_end", best_to_end);
  module.def("best_paths", best_paths);
}
