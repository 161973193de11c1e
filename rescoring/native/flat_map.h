// A hash table from 64-bit keys, with open addressing, that is quick to clear.
#ifndef RESCORING_FLAT_MAP_H_
#define RESCORING_FLAT_MAP_H_

#include <cstdint>
#include <utility>
#include <vector>

template <class Value>
class FlatMap {
 public:
  const Value* find(uint64_t key) const {
    const Slot& slot = slots_[place(key)];
    return slot.age == age_ ? &slot.value : nullptr;
  }

  // The key's value, which is `value` if the key is new, and whether it is.
  std::pair<Value&, bool> add(uint64_t key, const Value& value = {}) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[place(key)];
    const bool is_new = slot.age != age_;
    if (is_new) slot = {key, age_, value}, ++size_;
    return {slot.value, is_new};
  }

  void clear() { ++age_, size_ = 0; }

 private:
  struct Slot {
    uint64_t key = 0;
    uint32_t age = 0;  // the slot is free unless this is the table's
    Value value{};
  };

  size_t place(uint64_t key) const {
    const size_t mask = slots_.size() - 1;
    size_t at = ((key ^ key >> 29) * 0x9e3779b97f4a7c15u >> 32) & mask;
    while (slots_[at].age == age_ && slots_[at].key != key) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    for (const Slot& slot : old)
      if (slot.age == age_) slots_[place(slot.key)] = slot;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  size_t size_ = 0;
  uint32_t age_ = 1;
};

inline uint64_t pair_key(uint32_t high, uint32_t low) { return uint64_t(high) << 32 | low; }

#endif
