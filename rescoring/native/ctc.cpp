// A CTC model's posteriors to a word lattice, by a beam search that unigrams guide.
#include <pybind11/stl.h>

#include "spellings.h"
#include "word_graph.h"

namespace {

using Singles = Array<float>;

constexpr float kNegligible = 16;  // nats below a frame's best, in its softmax
constexpr double kSound = 0.1;     // the least probability of letters, in a frame that is no pause

// Each frame's likely columns, the likeliest first: (how many, the columns, their probabilities).
py::tuple likely_columns(const Singles& logits, float beam, size_t most) {
  if (logits.ndim() != 2 || !logits.shape(1)) throw std::invalid_argument("a matrix is needed");
  const size_t frames = logits.shape(0), width = logits.shape(1);
  std::vector<int32_t> counts, columns;
  std::vector<float> probabilities;
  {
    py::gil_scoped_release release;
    std::vector<std::pair<float, int>> likely;
    for (const float* row = logits.data(); row < logits.data() + frames * width; row += width) {
      const float top = *std::max_element(row, row + width);
      float sum = 0;
      likely.clear();
      for (size_t n = 0; n < width; ++n) {
        if (row[n] < top - std::max(beam, kNegligible)) continue;
        const float share = std::exp(row[n] - top);
        sum += share;
        if (row[n] >= top - beam) likely.push_back({-share, n});
      }
      if (!(sum >= 1)) throw std::invalid_argument("a frame has NaN, or no finite best value");
      std::sort(likely.begin(), likely.end());
      likely.resize(std::min(likely.size(), most));
      counts.push_back(likely.size());
      for (auto [share, n] : likely) columns.push_back(n), probabilities.push_back(-share / sum);
    }
  }
  return py::make_tuple(to_array(counts), to_array(columns), to_array(probabilities));
}

struct Tokens {
  std::vector<Token> by_column;
};

struct Beams {
  double search, lattice;  // nats
  size_t states;
};

class Search {
 public:
  Search(const Tokens& tokens, const Guide& guide, const Beams& beams)
      : spellings(guide), tokens_(tokens.by_column), beams_(beams),
        least_share_(std::exp(-beams.search)) {
    graph.nodes.push_back({0, 0, 0});
  }

  void read(const int32_t* columns, const float* probabilities, int count) {
    double blank = 0, inside = 0;
    for (int n = 0; n < count; ++n) {
      const int kind = tokens_.at(columns[n]).kind;
      blank += kind == kBlank ? probabilities[n] : 0;
      inside += kind == kContinues ? probabilities[n] : 0;
    }
    is_sound_ = inside > kSound;
    if (count == 1 && blank && is_pause_) {  // nothing moves
      offset_ += std::log(blank);
    } else {
      next_.clear(), places_.clear();
      best_ = 0, shared_.node = -1;
      for (int n = 0; n < count; ++n) {
        if (tokens_[columns[n]].kind != kBlank) {
          emit(columns[n], probabilities[n]);
        } else if (const double all = std::exchange(blank, 0)) {
          for (const State& s : states_)
            add({s.node, s.spelling, kNoToken, s.begin, s.end}, s.rank * all);
        }
      }
      is_pause_ = count == 1 && tokens_[columns[0]].kind == kBlank;
      prune();
    }
    sounds_ += is_sound_, ++frame_;
  }

  void finish() {
    is_sound_ = false;
    end_words(kAnyToken, true);
  }

  Spellings spellings;
  WordGraph graph;

 private:
  static constexpr int kNoToken = -1, kAnyToken = -2;

  // All the alignments of one word so far, from one node, that end in one token or in the blank.
  struct State {
    int node, spelling, last;
    int begin, end;  // the frames of its letters, in the likeliest of them
    double rank = 0;  // exp(the node's score + the acoustic score + the outlook - offset_)
    double top = 0;
  };
  struct Boundary {
    int node;
    double rank;
  };

  void emit(int column, double probability) {
    const Token& token = tokens_[column];
    const bool has_letters = !token.keys.empty();
    bool is_repeat = false;
    for (const State& s : states_) {
      const double rank = s.rank * probability;
      const bool is_empty = s.spelling == Spellings::kEmpty;
      if (s.last == column) {
        is_repeat |= !is_empty;
        add({s.node, s.spelling, column, s.begin, frame_ + 1}, rank);
      } else if ((token.kind != kStarts || is_empty) && rank >= best_ * least_share_) {
        const auto [next, factor] = spellings.step(s.spelling, column, token);
        // Unspaced characters go on only within a listed word. Otherwise they start the next.
        if (token.kind == kMayStart && spellings[s.spelling].has_letters &&
            !(spellings[s.spelling].in_part && spellings.is_listed(next)))
          continue;
        add({s.node, next, column, is_empty ? frame_ : s.begin, frame_ + 1}, rank * factor);
      }
    }
    if (token.kind == kContinues) return;
    // A token cannot follow itself without a blank, so it may need a node of its own.
    if (!is_repeat && shared_.node < 0) shared_ = end_words(kAnyToken, false, has_letters);
    const Boundary boundary = is_repeat ? end_words(column, false, has_letters) : shared_;
    const int root = token.kind == kStarts ? Spellings::kEmpty : Spellings::kJoined;
    const auto [next, factor] = spellings.step(root, column, token);
    add({boundary.node, next, column, frame_, frame_ + 1}, boundary.rank * probability * factor);
  }

  // A new node, with an arc for each word that can end before this frame.
  Boundary end_words(int barred, bool is_last, bool starts_here = true) {
    endings_.clear();
    double best = 0;
    for (const State& s : states_) {
      const bool ends = s.last != barred && (is_last || s.spelling != Spellings::kEmpty);
      endings_.push_back(ends ? s.rank * spellings.ending(s.spelling) : 0);
      best = std::max(best, endings_.back());
    }
    const int node = int(graph.nodes.size());
    graph.nodes.push_back({frame_, sounds_, sounds_ + (is_sound_ && !starts_here)});
    node_scores_.push_back(std::log(best) + offset_);
    for (size_t n = 0; n < states_.size(); ++n) {
      if (endings_[n] <= best * least_share_) continue;
      const State& s = states_[n];
      const double score = std::log(endings_[n]) + offset_ - node_scores_[s.node];
      graph.arcs.push_back({s.node, node, s.spelling, s.begin, s.end, score});
    }
    return {node, best};
  }

  void add(State state, double rank) {
    if (rank <= best_ * least_share_) return;
    // Few states differ in the last token alone, so those share a place and are searched.
    const auto [first, is_new] = places_.add(pair_key(state.node, state.spelling), next_.size());
    size_t at = first;
    while (at < next_.size() && !(next_[at].last == state.last && next_[at].node == state.node &&
                                  next_[at].spelling == state.spelling))
      ++at;
    if (at == next_.size()) next_.push_back(state);
    State& found = next_[at];
    if (rank > found.top) found.top = rank, found.begin = state.begin, found.end = state.end;
    best_ = std::max(best_, found.rank += rank);
  }

  void prune() {
    if (!(best_ > 0) || !std::isfinite(best_))
      throw std::invalid_argument("the weights leave no hypothesis with a finite score");
    states_.clear();
    for (State& s : next_)
      if ((s.rank /= best_) > least_share_) states_.push_back(s);
    offset_ += std::log(best_);
    if (states_.size() <= beams_.states) return;
    std::nth_element(states_.begin(), states_.begin() + beams_.states, states_.end(),
                     [](const State& a, const State& b) { return a.rank > b.rank; });
    states_.resize(beams_.states);
  }

  const std::vector<Token>& tokens_;
  const Beams beams_;
  const double least_share_;
  std::vector<State> states_{{0, Spellings::kEmpty, kNoToken, 0, 0, 1.0}}, next_;
  FlatMap<uint32_t> places_;
  std::vector<double> node_scores_{0}, endings_;
  Boundary shared_{-1, 0};  // this frame's, once a token has needed it
  double offset_ = 0, best_ = 0;
  int frame_ = 0, sounds_ = 0;
  bool is_sound_ = false, is_pause_ = true;
};

py::tuple ctc_lattice(const Ints& counts, const Ints& columns, const Singles& probabilities,
                      const Tokens& tokens, const Lexicon& words, const Lexicon& glossary,
                      std::array<double, 4> weights, std::tuple<double, double, size_t> limits,
                      bool merges) {
  const auto [scale, bonus, unlisted, sentence_end] = weights;
  const Guide guide{words, glossary, scale, bonus, unlisted};
  const Beams beams{std::get<0>(limits), std::get<1>(limits), std::get<2>(limits)};
  std::vector<std::u32string> labels{U""};
  std::vector<int32_t> src, dst, label, begins, ends, frames;
  std::vector<double> acoustic, lm;
  {
    py::gil_scoped_release release;
    Search search(tokens, guide, beams);
    for (py::ssize_t frame = 0, at = 0; frame < counts.size(); at += counts.data()[frame++]) {
      const int count = counts.data()[frame];
      if (count < 1 || at + count > std::min(columns.size(), probabilities.size()))
        throw std::invalid_argument("the counts do not match the columns");
      search.read(columns.data() + at, probabilities.data() + at, count);
    }
    search.finish();
    WordGraph graph = Compactor(search.graph, beams.lattice, merges).run();
    const int last = int(graph.nodes.size()) - 1, length = int(counts.size());
    graph.arcs.push_back({last, last + 1, Spellings::kEmpty, length, length, 0});
    graph.nodes.push_back({length, 0, 0});
    FlatMap<int> numbers;
    numbers.add(Spellings::kEmpty, 0);
    for (const WordArc& arc : graph.arcs) {
      const auto [number, is_new] = numbers.add(arc.word, int(labels.size()));
      if (is_new) labels.push_back(search.spellings.text(arc.word));
      src.push_back(arc.src), dst.push_back(arc.dst), label.push_back(number);
      begins.push_back(arc.begin), ends.push_back(arc.end);
      acoustic.push_back(arc.score - search.spellings.score(arc.word));
      lm.push_back(search.spellings.logprob(arc.word));
    }
    lm.back() = sentence_end;
    for (const WordNode& node : graph.nodes) frames.push_back(node.frame);
  }
  return py::make_tuple(labels, to_array(src), to_array(dst), to_array(label), to_array(acoustic),
                        to_array(lm), to_array(frames), to_array(begins), to_array(ends));
}

}  // namespace

void bind_ctc(py::module_& module) {
  py::class_<Lexicon>(module, "Lexicon")
      .def(py::init([](const std::u32string& text, const Doubles& logprobs, double least_counted) {
        const std::vector<double> values(logprobs.data(), logprobs.data() + logprobs.size());
        py::gil_scoped_release release;
        return Lexicon(text, values, least_counted);
      }));
  py::class_<Tokens>(module, "Tokens")
      .def(py::init([](const std::vector<std::tuple<int, std::u32string, std::u32string>>& rows) {
        Tokens tokens;
        for (const auto& [kind, written, keys] : rows) {
          if (written.size() != keys.size()) throw std::invalid_argument("a key for each letter");
          tokens.by_column.push_back({kind, written, keys});
        }
        return tokens;
      }));
  module.def("likely_columns", likely_columns);
  module.def("ctc_lattice", ctc_lattice);
}
