// Loops over lattices that arrays cannot express. `_native.pyi` documents each function.
#ifndef RESCORING_NATIVE_H_
#define RESCORING_NATIVE_H_

#include <pybind11/numpy.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

namespace py = pybind11;
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Ints = Array<int32_t>;
using Doubles = Array<double>;

constexpr double kNever = -std::numeric_limits<double>::infinity();

inline double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == kNever ? a : a + std::log1p(std::exp(b - a));
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(values.size(), values.data());
}

// A view of a rescoring.graph.Graph, checked so that no loop can index out of bounds.
struct Graph {
  explicit Graph(const py::object& graph, bool sorted = true)
      : src_array(graph.attr("src").cast<Ints>()),
        dst_array(graph.attr("dst").cast<Ints>()),
        nodes(graph.attr("nodes").cast<int>()),
        arcs(int(src_array.size())),
        src(src_array.data()),
        dst(column(dst_array)) {
    if (nodes < 1) throw std::invalid_argument("a graph needs a node");
    for (int a = 0; a < arcs; ++a) {
      if (src[a] < 0 || dst[a] < 0 || src[a] >= nodes || dst[a] >= nodes)
        throw std::invalid_argument("an arc names a node that does not exist");
      if (sorted && src[a] >= dst[a]) throw std::invalid_argument("the graph is not sorted");
    }
  }

  template <class T>
  const T* column(const Array<T>& values) const {
    if (values.size() != arcs) throw std::invalid_argument("one value is needed for each arc");
    return values.data();
  }

  Ints src_array, dst_array;
  int nodes, arcs;
  const int32_t *src, *dst;
};

// The arcs of node n are arcs[first[n]] to arcs[first[n + 1] - 1], in their original order.
struct ArcIndex {
  ArcIndex(const Graph& graph, const int32_t* node) : first(graph.nodes + 1), arcs(graph.arcs) {
    for (int a = 0; a < graph.arcs; ++a) ++first[node[a]];
    for (int n = 0; n < graph.nodes; ++n) first[n + 1] += first[n];
    for (int a = graph.arcs; a--;) arcs[--first[node[a]]] = a;
  }
  std::vector<int32_t> first, arcs;
};

void bind_paths(py::module_& module);
void bind_alignment(py::module_& module);
void bind_kaldi(py::module_& module);
void bind_ctc(py::module_& module);
void bind_ngram_expansion(py::module_& module);

#endif
