// The words that a CTC search ended, and how they become a small lattice.
//
// The search has a node for each frame where a word may end, so one word stands there many times,
// each a frame off. Nodes with only a pause between them are merged, and equal arcs add up. Every
// arc keeps its posterior; what is lost is only how the words on either side depend on the frame.
#ifndef RESCORING_WORD_GRAPH_H_
#define RESCORING_WORD_GRAPH_H_

#include <algorithm>
#include <cmath>

#include "flat_map.h"
#include "native.h"

struct WordArc {
  int src, dst, word;  // word 0 is none
  int begin, end;      // frames
  double score;
};

struct WordNode {
  int frame;
  int sounds_before, sounds_through;  // how many frames so far are surely inside a word
};

// Node 0 is the start and the last is the end. Arcs come in the order of their `dst`.
struct WordGraph {
  std::vector<WordNode> nodes;
  std::vector<WordArc> arcs;
};

class Compactor {
 public:
  Compactor(const WordGraph& graph, double beam, bool merges)
      : graph_(graph), beam_(beam), merges_(merges), forward_(graph.nodes.size(), kNever),
        backward_(forward_), group_(graph.nodes.size(), -1), is_best_(graph.arcs.size()) {}

  WordGraph run() {
    sum_paths();
    mark_best_path();
    group_nodes();
    return trimmed(merged_arcs());
  }

 private:
  static constexpr double kSlack = 3;  // nats beyond the beam, as such arcs may add up

  struct Group {
    WordNode node;            // its likeliest
    double top, backward;     // that node's posterior, and its sum to the end
    double posterior = 0;
    int sounds_before = 0;    // of its first node
  };
  struct Sum {
    WordArc arc;
    double posterior = 0, top = 0;
    bool is_best = false;
  };

  void sum_paths() {
    forward_.front() = backward_.back() = 0;
    for (auto a = graph_.arcs.rbegin(); a != graph_.arcs.rend(); ++a)
      if (backward_[a->dst] > kNever)
        backward_[a->src] = log_add(backward_[a->src], a->score + backward_[a->dst]);
    for (const WordArc& a : graph_.arcs)
      if (backward_[a.dst] > kNever)
        forward_[a.dst] = log_add(forward_[a.dst], forward_[a.src] + a.score);
  }

  // It is kept whatever its posterior, so that a path is left.
  void mark_best_path() {
    std::vector<double> best(graph_.nodes.size(), kNever);
    std::vector<int> from(graph_.nodes.size(), -1);
    best[0] = 0;
    for (size_t n = 0; n < graph_.arcs.size(); ++n) {
      const WordArc& a = graph_.arcs[n];
      if (best[a.src] + a.score > best[a.dst]) best[a.dst] = best[a.src] + a.score, from[a.dst] = n;
    }
    for (int n = from.back(); n >= 0; n = from[graph_.arcs[n].src]) is_best_[n] = true;
  }

  double log_posterior(const WordArc& a) const {
    return forward_[a.src] + a.score + backward_[a.dst] - backward_[0];
  }

  bool counts(size_t n) const {
    const WordArc& a = graph_.arcs[n];
    return group_[a.src] >= 0 && (is_best_[n] || log_posterior(a) > -beam_ - kSlack);
  }

  void group_nodes() {
    size_t arc = 0;
    for (size_t n = 0; n < graph_.nodes.size(); ++n) {
      const WordNode& node = graph_.nodes[n];
      const int latest = int(groups_.size()) - 1;
      bool is_used = !n, is_apart = !merges_ || latest < 1;
      for (; arc < graph_.arcs.size() && graph_.arcs[arc].dst == int(n); ++arc) {
        if (!counts(arc)) continue;
        is_used = true;
        is_apart |= group_[graph_.arcs[arc].src] == latest && graph_.arcs[arc].word;
      }
      if (!is_used) continue;
      if (is_apart || node.sounds_through > groups_.back().sounds_before)
        groups_.push_back({node, -1, 0, 0, node.sounds_before});
      Group& group = groups_.back();
      const double posterior = std::exp(forward_[n] + backward_[n] - backward_[0]);
      group.posterior += posterior;
      if (posterior > group.top)
        group.node = node, group.top = posterior, group.backward = backward_[n];
      group_[n] = int(groups_.size()) - 1;
    }
    groups_.back().backward = 0;
  }

  std::vector<WordArc> merged_arcs() {
    std::vector<Sum> sums;
    FlatMap<int> places;  // among those into one group
    for (size_t n = 0; n < graph_.arcs.size(); ++n) {
      WordArc arc = graph_.arcs[n];
      if (!counts(n) || group_[arc.src] == group_[arc.dst]) continue;
      const double posterior = std::exp(log_posterior(arc));
      arc.src = group_[arc.src], arc.dst = group_[arc.dst];
      if (!sums.empty() && sums.back().arc.dst != arc.dst) places.clear();
      const auto [place, is_new] = places.add(pair_key(arc.src, arc.word), int(sums.size()));
      if (is_new) sums.push_back({arc});
      Sum& sum = sums[place];
      sum.posterior += posterior;
      sum.is_best |= is_best_[n];
      if (posterior > sum.top) sum.arc = arc, sum.top = posterior;
    }
    std::vector<WordArc> arcs;
    for (Sum& sum : sums) {
      if (!sum.is_best && sum.posterior < std::exp(-beam_)) continue;
      const Group &src = groups_[sum.arc.src], &dst = groups_[sum.arc.dst];
      sum.arc.score = std::log(sum.posterior / src.posterior) + src.backward - dst.backward;
      arcs.push_back(sum.arc);
    }
    return arcs;
  }

  // Without dead ends.
  WordGraph trimmed(const std::vector<WordArc>& arcs) const {
    std::vector<char> from_start(groups_.size()), to_end(groups_.size());
    from_start.front() = to_end.back() = true;
    for (const WordArc& a : arcs) from_start[a.dst] |= from_start[a.src];
    for (auto a = arcs.rbegin(); a != arcs.rend(); ++a) to_end[a->src] |= to_end[a->dst];
    WordGraph result;
    std::vector<int> number(groups_.size());
    for (size_t n = 0; n < groups_.size(); ++n) {
      number[n] = int(result.nodes.size());
      if (from_start[n] && to_end[n]) result.nodes.push_back(groups_[n].node);
    }
    for (WordArc a : arcs) {
      if (!from_start[a.src] || !to_end[a.dst]) continue;
      a.src = number[a.src], a.dst = number[a.dst];
      result.arcs.push_back(a);
    }
    return result;
  }

  const WordGraph& graph_;
  double beam_;
  bool merges_;
  std::vector<double> forward_, backward_;
  std::vector<int> group_;
  std::vector<char> is_best_;
  std::vector<Group> groups_;
};

#endif
