// The words that a CTC search has begun, as the model writes them, with the lexicon's prices.
#ifndef RESCORING_SPELLINGS_H_
#define RESCORING_SPELLINGS_H_

#include "lexicon.h"

// As `Kind` in decoders/ctc/labels.py.
enum TokenKind { kBlank, kContinues, kStarts, kMayStart };

struct Token {
  int kind;
  std::u32string written;  // a zero is not written
  std::u32string keys;     // the lexicon's letter for each, or a zero for a mark or a digit
};

struct Guide {
  const Lexicon &words, &glossary;
  double scale, bonus;  // a word adds scale * its log probability + bonus
  double unlisted;      // the log probability of a word outside the lexicon, before its spelling
};

class Spellings {
 public:
  static constexpr int kEmpty = 0, kJoined = 1;  // the latter follows a word with no space

  // Marks cut a word into parts, as in well-known, which are priced one by one.
  struct Spelling {
    int parent;
    char32_t written;
    int node = Lexicon::kRoot, glossary_node = Lexicon::kRoot;
    uint64_t history = LetterModel::kStart;
    bool in_part = false, has_letters = false;
    double earlier_parts = 0, letters = 0;  // log probabilities
    double outlook = 0;                     // of the likeliest word that begins so
    double logprob = NAN;                   // as a whole word, once it has been asked for
  };
  struct Step {
    int spelling;
    double factor;  // by which a hypothesis's rank changes
  };

  explicit Spellings(const Guide& guide) : guide_(guide), all_{{-1, 0}, {-1, U'\u2060'}} {}

  const Spelling& operator[](int id) const { return all_[id]; }

  bool is_listed(int id) const {
    return all_[id].node != Lexicon::kNone || all_[id].glossary_node != Lexicon::kNone;
  }

  Step step(int id, int column, const Token& token) {
    if (const Step* known = steps_.find(pair_key(id, column))) return *known;
    int next = id;
    for (size_t i = 0; i < token.keys.size(); ++i)
      next = extended(next, token.written[i], token.keys[i]);
    const double factor = std::exp(guide_.scale * (all_[next].outlook - all_[id].outlook));
    return steps_.add(pair_key(id, column), {next, factor}).first;
  }

  // A number costs as much as a word. A lone mark is priced alike, so that none is invented.
  double logprob(int id) {
    Spelling& s = all_[id];
    if (std::isnan(s.logprob))
      s.logprob = id == kEmpty ? 0 : s.has_letters ? s.earlier_parts + part(s) : guide_.unlisted;
    return s.logprob;
  }

  double score(int id) { return id == kEmpty ? 0 : guide_.scale * logprob(id) + guide_.bonus; }

  // By which a hypothesis's rank changes when its word ends.
  double ending(int id) { return std::exp(score(id) - guide_.scale * all_[id].outlook); }

  std::u32string text(int id) const {
    std::u32string letters;
    for (; id >= 0; id = all_[id].parent)
      if (all_[id].written) letters += all_[id].written;
    return {letters.rbegin(), letters.rend()};
  }

 private:
  double part(const Spelling& s) const {
    if (!s.in_part) return 0;
    const double end = guide_.words.spelling.logprob(s.history, LetterModel::kEdge);
    return std::max({guide_.words.word(s.node), guide_.glossary.word(s.glossary_node),
                     guide_.unlisted + s.letters + end});
  }

  int extended(int id, char32_t written, char32_t key) {
    const auto [found, is_new] = children_.add(pair_key(id, written), int(all_.size()));
    if (!is_new) return found;
    const Spelling& before = all_[id];
    Spelling s{id, written};
    s.has_letters = before.has_letters || key;
    s.outlook = s.earlier_parts = before.earlier_parts + (key ? 0 : part(before));
    if (key) {
      s.in_part = true;
      s.node = guide_.words.child(before.node, key);
      s.glossary_node = guide_.glossary.child(before.glossary_node, key);
      s.history = LetterModel::after(before.history, key);
      s.letters = before.letters + guide_.words.spelling.logprob(before.history, key);
      s.outlook += std::max({guide_.words.best_below(s.node),
                             guide_.glossary.best_below(s.glossary_node),
                             guide_.unlisted + s.letters});
    }
    all_.push_back(s);
    return found;
  }

  const Guide& guide_;
  std::vector<Spelling> all_;
  FlatMap<int> children_;
  FlatMap<Step> steps_;
};

#endif
