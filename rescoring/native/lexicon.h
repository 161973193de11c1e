// Words with their log probabilities as a trie, and a 4-gram of their letters for other words.
#ifndef RESCORING_LEXICON_H_
#define RESCORING_LEXICON_H_

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "flat_map.h"
#include "native.h"

// Interpolated as Witten and Bell do. A history is its letters, 16 bits each, the latest lowest.
class LetterModel {
 public:
  static constexpr uint64_t kEdge = 1, kStart = kEdge;

  static uint64_t after(uint64_t history, char32_t letter) {
    return (history << 16 | code(letter)) & kMasks[3];
  }

  void count(std::u32string_view word) {
    uint64_t history = kStart;
    for (size_t i = 0; i <= word.size(); ++i) {
      const char32_t letter = i < word.size() ? word[i] : kEdge;
      for (int order = 0; order < 4; ++order) {
        const uint64_t context = history & kMasks[order];
        Context& seen = contexts_[order].add(context).first;
        seen.total += 1;
        seen.distinct += !counts_[order].add(context << 16 | code(letter)).first++;
      }
      history = after(history, letter);
    }
  }

  // 0 if nothing was counted.
  double logprob(uint64_t history, char32_t letter) const {
    const Context* all = contexts_[0].find(0);
    double probability = all ? 1 / (all->distinct + 1) : 1;
    for (int order = 0; order < 4; ++order) {
      const uint64_t context = history & kMasks[order];
      const Context* seen = contexts_[order].find(context);
      if (!seen) break;
      const float* count = counts_[order].find(context << 16 | code(letter));
      probability =
          ((count ? *count : 0) + seen->distinct * probability) / (seen->total + seen->distinct);
    }
    return std::log(probability);
  }

 private:
  struct Context {
    float total = 0, distinct = 0;
  };
  static constexpr uint64_t kMasks[4] = {0, 0xffff, 0xffffffff, 0xffffffffffff};
  static uint64_t code(char32_t letter) { return letter & 0xffff; }

  FlatMap<Context> contexts_[4];
  FlatMap<float> counts_[4];
};

class Lexicon {
 public:
  static constexpr int kRoot = 0, kNone = -1;

  // Each word of `text` ends in a zero. A word that is given twice has the sum.
  Lexicon(const std::u32string& text, const std::vector<double>& logprobs, double least_counted) {
    std::vector<Entry> entries;
    for (size_t start = 0, end; (end = text.find(U'\0', start)) != text.npos; start = end + 1)
      entries.push_back({std::u32string_view(text).substr(start, end - start), 0});
    if (entries.size() != logprobs.size()) throw std::invalid_argument("a score for each word");
    for (size_t i = 0; i < entries.size(); ++i) entries[i].logprob = logprobs[i];
    std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.word < b.word; });
    build(entries, least_counted);
  }

  int child(int node, char32_t letter) const {
    if (node == kNone) return kNone;
    const auto first = letters_.begin() + nodes_[node].first_child;
    const auto last = letters_.begin() + nodes_[node + 1].first_child;
    const auto found = std::lower_bound(first, last, letter);
    return found != last && *found == letter ? int(found - letters_.begin()) : kNone;
  }

  double word(int node) const { return node == kNone ? kNever : nodes_[node].word; }
  double best_below(int node) const { return node == kNone ? kNever : nodes_[node].best; }

  LetterModel spelling;

 private:
  struct Entry {
    std::u32string_view word;
    double logprob;
  };
  struct Node {
    int first_child;
    float word, best;
  };
  struct Range {
    size_t begin, end, depth;  // of the sorted entries under a node
  };

  // Breadth first, so that a node's children are neighbours.
  void build(const std::vector<Entry>& entries, double least_counted) {
    std::vector<Range> ranges{{0, entries.size(), 0}};
    letters_.push_back(0);
    for (size_t node = 0; node < ranges.size(); ++node) {
      auto [at, end, depth] = ranges[node];
      double probability = 0;
      for (; at < end && entries[at].word.size() == depth; ++at)
        probability += std::exp(entries[at].logprob);
      const float logprob = probability && depth ? std::log(probability) : kNever;
      if (logprob > least_counted) spelling.count(entries[at - 1].word);
      nodes_.push_back({int(ranges.size()), logprob, logprob});
      while (at < end) {
        const size_t begin = at;
        letters_.push_back(entries[at].word[depth]);
        while (at < end && entries[at].word[depth] == letters_.back()) ++at;
        ranges.push_back({begin, at, depth + 1});
      }
    }
    nodes_.push_back({int(ranges.size()), 0, 0});
    for (size_t node = ranges.size(); node--;)
      for (int n = nodes_[node].first_child; n < nodes_[node + 1].first_child; ++n)
        nodes_[node].best = std::max(nodes_[node].best, nodes_[n].best);
  }

  std::vector<Node> nodes_;
  std::vector<char32_t> letters_;  // that lead to each node
};

#endif
