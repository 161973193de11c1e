// The states and arcs of an OpenFst vector FST with Kaldi's weights. Little-endian hosts only.
#include <cstring>
#include <string>
#include <string_view>

#include "native.h"

namespace {

struct NeedsMoreBytes {};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}
  size_t position() const { return position_; }

  template <class T>
  T next() {
    if (bytes_.size() - position_ < sizeof(T)) throw NeedsMoreBytes();
    T value;
    std::memcpy(&value, bytes_.data() + position_, sizeof(T));
    position_ += sizeof(T);
    return value;
  }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

py::object read_states(const py::bytes& bytes, int states, bool compact, bool doubles, int64_t max_arcs) {
  constexpr int32_t kMaxFrames = 10'000'000;  // on one arc: over a day of speech
  Reader reader{std::string_view(bytes)};
  std::vector<int32_t> src, dst, word, lengths, frames;
  std::vector<double> graph, acoustic;
  auto add_arc = [&](int state, int32_t input, int32_t output) {
    src.push_back(state), word.push_back(output);
    graph.push_back(doubles ? reader.next<double>() : reader.next<float>());
    acoustic.push_back(doubles ? reader.next<double>() : reader.next<float>());
    const int32_t length = compact ? reader.next<int32_t>() : input != 0;
    if (length < 0 || length > kMaxFrames) throw std::invalid_argument("an absurd alignment length");
    lengths.push_back(length);
    for (int32_t i = 0; i < length; ++i) frames.push_back(compact ? reader.next<int32_t>() : input);
  };
  try {
    int64_t arcs = 0;
    for (int state = 0; state < states; ++state) {
      add_arc(state, 0, 0);
      dst.push_back(states);
      const int64_t count = reader.next<int64_t>();
      if (count < 0 || count > max_arcs - arcs) throw std::invalid_argument("an absurd count of arcs");
      arcs += count;
      for (int64_t i = 0; i < count; ++i) {
        const int32_t input = reader.next<int32_t>(), output = reader.next<int32_t>();
        add_arc(state, input, output);
        dst.push_back(reader.next<int32_t>());
        if (dst.back() < 0 || dst.back() >= states) throw std::invalid_argument("an arc to no state");
      }
    }
  } catch (const NeedsMoreBytes&) {
    return py::none();
  }
  return py::make_tuple(reader.position(), to_array(src), to_array(dst), to_array(word), to_array(graph),
                        to_array(acoustic), to_array(lengths), to_array(frames));
}

py::bytes write_states(const py::object& object, const Ints& words, const Doubles& graph_costs,
                       const Doubles& acoustic_costs, const Ints& starts, const Ints& lengths,
                       const Ints& frames) {
  const Graph graph(object);
  const int32_t *word = graph.column(words), *start = graph.column(starts), *length = graph.column(lengths);
  const double *graph_cost = graph.column(graph_costs), *acoustic_cost = graph.column(acoustic_costs);
  std::string bytes;
  auto put = [&](auto value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); };
  auto put_weight = [&](int a) {
    if (start[a] < 0 || length[a] < 0 || int64_t(start[a]) + length[a] > frames.size())
      throw std::invalid_argument("an alignment lies outside the frames");
    put(float(graph_cost[a])), put(float(acoustic_cost[a])), put(length[a]);
    bytes.append(reinterpret_cast<const char*>(frames.data() + start[a]), 4 * size_t(length[a]));
  };
  const ArcIndex out(graph, graph.src);
  for (int node = 0; node < graph.nodes - 1; ++node) {
    std::vector<int32_t> arcs, finals;
    for (int i = out.first[node]; i < out.first[node + 1]; ++i)
      (graph.dst[out.arcs[i]] == graph.nodes - 1 ? finals : arcs).push_back(out.arcs[i]);
    if (finals.size() > 1) throw std::invalid_argument("a state has two final weights");
    if (finals.empty())
      put(float(-kNever)), put(float(-kNever)), put(int32_t(0));
    else
      put_weight(finals[0]);
    put(int64_t(arcs.size()));
    for (int a : arcs) put(word[a]), put(word[a]), put_weight(a), put(graph.dst[a]);
  }
  return bytes;
}

}  // namespace

void bind_kaldi(py::module_& module) {
  module.def("read_states", read_states);
  module.def("write_states", write_states);
}
