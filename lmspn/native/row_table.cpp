// Numbers distinct rows of integers. Sorting would do, but not incrementally.
#include <pybind11/numpy.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

// Only a hint, which every compiler for x86-64 spells alike.
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
static void prefetch(const void* place) {
  _mm_prefetch(static_cast<const char*>(place), _MM_HINT_T0);
}
#else
static void prefetch(const void*) {}
#endif

namespace py = pybind11;
using Ints = py::array_t<int32_t, py::array::c_style | py::array::forcecast>;

class RowTable {
 public:
  explicit RowTable(size_t width) : width_(width), slots_(256) {
    if (width == 0) throw std::invalid_argument("a row needs a column");
  }

  size_t size() const { return cells_.size() / width_; }

  Ints add(const std::vector<Ints>& columns) {
    if (columns.size() != width_) throw std::invalid_argument("wrong number of columns");
    const size_t count = columns[0].size();
    std::vector<const int32_t*> data;
    for (const Ints& column : columns) {
      if (size_t(column.size()) != count) throw std::invalid_argument("columns differ in length");
      data.push_back(column.data());
    }
    std::vector<uint32_t> hashes(count);
    for (size_t i = 0; i < count; ++i) {
      uint64_t hash = 0;
      for (const int32_t* column : data)
        hash = ((hash ^ (hash >> 29)) + uint32_t(column[i])) * 0x9E3779B97F4A7C15ull;
      hashes[i] = uint32_t(hash >> 32);
    }
    Ints result(count);
    int32_t* ids = result.mutable_data();
    int32_t next_id = int32_t(size());
    for (size_t i = 0; i < count; ++i) {
      if (2 * size_t(next_id) >= slots_.size()) grow();
      const size_t mask = slots_.size() - 1;
      if (i + 8 < count) prefetch(&slots_[hashes[i + 8] & mask]);
      auto holds_row = [&](const Slot& slot) {
        if (slot.hash != hashes[i]) return false;
        for (size_t c = 0; c < width_; ++c)
          if (cells_[slot.id * width_ + c] != data[c][i]) return false;
        return true;
      };
      size_t place = hashes[i] & mask;
      while (slots_[place].id >= 0 && !holds_row(slots_[place])) place = (place + 1) & mask;
      if (slots_[place].id < 0) {
        slots_[place] = {hashes[i], next_id++};
        for (const int32_t* column : data) cells_.push_back(column[i]);
      }
      ids[i] = slots_[place].id;
    }
    return result;
  }

  Ints columns(const Ints& ids) const {
    const size_t count = ids.size(), rows = size();
    Ints result({width_, count});
    int32_t* out = result.mutable_data();
    const int32_t* id = ids.data();
    for (size_t i = 0; i < count; ++i) {
      if (size_t(id[i]) >= rows) throw std::out_of_range("no such row");
      for (size_t c = 0; c < width_; ++c) out[c * count + i] = cells_[id[i] * width_ + c];
    }
    return result;
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t id = -1;
  };

  void grow() {
    std::vector<Slot> larger(4 * slots_.size());
    const size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.id < 0) continue;
      size_t place = slot.hash & mask;
      while (larger[place].id >= 0) place = (place + 1) & mask;
      larger[place] = slot;
    }
    slots_.swap(larger);
  }

  size_t width_;
  std::vector<Slot> slots_;
  std::vector<int32_t> cells_;
};

PYBIND11_MODULE(_row_table, module) {
  py::class_<RowTable>(module, "RowTable")
      .def(py::init<size_t>())
      .def("__len__", &RowTable::size)
      .def("add",
           [](RowTable& table, const py::args& arguments) {
             std::vector<Ints> columns;
             for (py::handle argument : arguments) columns.push_back(argument.cast<Ints>());
             return table.add(columns);
           })
      .def("columns", &RowTable::columns);
}
