#pragma once

#include <array>
#include <new>
#include <string>
#include <utility>

#include "engine/functions/functions.h"
#include "engine/overrides.h"
#include "engine/vector.h"

// Aggregates whose states own memory, such as bitmaps. They give a BLOB, or NULL for a group to
// which nothing was added. A State is default-constructible and has
//
//   void Merge(const State& other);  // Several threads may be reading `other`.
//   std::string Serialize();         // Leaves the state usable.
//   int64_t bytes() const;           // What it owns on the heap. Asked after each change.
//   void Add(uint64_t word);         // Optional; see Groups::Add.
//
// Any of them may throw Error. The states count against the lease: see state_heap.h.
namespace freshet::engine {

// What DuckDB keeps for one group. It is plain data, so it can be moved and spilled.
template <typename State>
class Slot {
 public:
  template <typename Change>
  void Apply(StateHeap& heap, const Change& change) {
    if (!box_) box_ = static_cast<Box*>(heap.Adopt(std::make_unique<Box>()));
    AddWordsTo(box_->state);
    count_ = 0;
    change(box_->state);
    box_->Resize(kBoxBytes + box_->state.bytes());
  }

  void Add(StateHeap& heap, uint64_t word) {
    if (!box_ && count_ < words_.size()) {
      words_[count_++] = word;
    } else {
      Apply(heap, [word](State& state) { state.Add(word); });
    }
  }

  void Merge(StateHeap& heap, const Slot& other) {
    other.RequireUnspent();
    if constexpr (kTakesWords) {
      for (size_t i = 0; i < other.count_; ++i) Add(heap, other.words_[i]);
    }
    if (other.box_) Apply(heap, [&](State& state) { state.Merge(other.box_->state); });
  }

  // Like Merge, but spends `other`.
  void Absorb(StateHeap& heap, Slot& other) {
    if (!box_) std::swap(*this, other);
    Merge(heap, other);
    other.Spend();
  }

  void Write(duckdb_vector output, idx_t row) {
    RequireUnspent();
    if (box_) return SetBytes(output, row, box_->state.Serialize());
    if (count_ == 0) return SetNull(output, row);
    State state;
    AddWordsTo(state);
    SetBytes(output, row, state.Serialize());
  }

  void Spend() {
    if (box_) std::exchange(box_, nullptr)->Free();
    count_ = 0;
    is_spent_ = true;
  }

 private:
  struct Box : StateHeap::Box {
    State state;
  };

  static constexpr bool kTakesWords = requires(State state) { state.Add(uint64_t{}); };
  static constexpr int64_t kBoxBytes = sizeof(Box) + 16;  // With the allocator's header.

  void AddWordsTo(State& state) const {
    if constexpr (kTakesWords) {
      for (size_t i = 0; i < count_; ++i) state.Add(words_[i]);
    }
  }

  void RequireUnspent() const { Ensure(!is_spent_, "DuckDB reads an aggregate's state once"); }

  Box* box_ = nullptr;
  std::array<uint64_t, 4> words_{};  // Only while there is no box.
  uint8_t count_ = 0;
  bool is_spent_ = false;
};

// The group of each row of a chunk.
template <typename State>
class Groups {
 public:
  Groups(FunctionState& functions, duckdb_aggregate_state* slots)
      : functions_(functions), slots_(slots), stride_(UpdatesOneState() ? 0 : 1) {}

  // Calls `change(State&)`.
  template <typename Change>
  void Apply(idx_t row, const Change& change) {
    functions_.ThrowIfInterrupted();
    At(row).Apply(functions_.heap, change);
  }

  // Calls State::Add, but perhaps later: a group of a few words takes no heap at all.
  void Add(idx_t row, uint64_t word) { At(row).Add(functions_.heap, word); }

  bool AreSame(idx_t row, idx_t other_row) { return &At(row) == &At(other_row); }

 private:
  Slot<State>& At(idx_t row) { return *reinterpret_cast<Slot<State>*>(slots_[row * stride_]); }

  FunctionState& functions_;
  duckdb_aggregate_state* slots_;
  idx_t stride_;
};

// `Update` sees NULL arguments too.
template <typename State, void (*Update)(duckdb_data_chunk input, Groups<State>& groups)>
class HeapAggregate {
 public:
  // Adds `name`, and `name_over` for use under OVER.
  //
  // GROUP BY reads each state once, which frees it. It gets no destructor, as DuckDB would read
  // spilled groups back just to call it. A window reads its states many times.
  static void Register(duckdb_connection connection, FunctionState& state, const std::string& name,
                       std::initializer_list<duckdb_type> parameters) {
    const std::string over = name + "_over";
    engine::Register(connection, state,
                     AggregateFunction{name.c_str(), parameters, DUCKDB_TYPE_BLOB, Size, Initialize,
                                       Add, Combine<true>, Finalize<true>});
    engine::Register(connection, state,
                     AggregateFunction{over.c_str(), parameters, DUCKDB_TYPE_BLOB, Size, Initialize,
                                       Add, Combine<false>, Finalize<false>, Destroy});
  }

 private:
  static Slot<State>& Of(duckdb_aggregate_state slot) {
    return *reinterpret_cast<Slot<State>*>(slot);
  }

  template <typename Work>
  static void Guard(duckdb_function_info info, const Work& work) {
    try {
      work(StateOf(info));
    } catch (const Error& error) {
      ReportFailure(info, error);
    }
  }

  static idx_t Size(duckdb_function_info /*info*/) { return sizeof(Slot<State>); }

  static void Initialize(duckdb_function_info /*info*/, duckdb_aggregate_state slot) {
    new (slot) Slot<State>();
  }

  static void Add(duckdb_function_info info, duckdb_data_chunk input,
                  duckdb_aggregate_state* slots) {
    Guard(info, [&](FunctionState& functions) {
      Groups<State> groups(functions, slots);
      Update(input, groups);
    });
  }

  template <bool kSpends>
  static void Combine(duckdb_function_info info, duckdb_aggregate_state* sources,
                      duckdb_aggregate_state* targets, idx_t count) {
    Guard(info, [&](FunctionState& functions) {
      for (idx_t i = 0; i < count; ++i) {
        functions.ThrowIfInterrupted();
        if constexpr (kSpends) {
          Of(targets[i]).Absorb(functions.heap, Of(sources[i]));
        } else {
          Of(targets[i]).Merge(functions.heap, Of(sources[i]));
        }
      }
    });
  }

  template <bool kSpends>
  static void Finalize(duckdb_function_info info, duckdb_aggregate_state* slots,
                       duckdb_vector output, idx_t count, idx_t offset) {
    Guard(info, [&](FunctionState& functions) {
      for (idx_t i = 0; i < count; ++i) {
        functions.ThrowIfInterrupted();
        Of(slots[i]).Write(output, offset + i);
        if constexpr (kSpends) Of(slots[i]).Spend();
      }
    });
  }

  static void Destroy(duckdb_aggregate_state* slots, idx_t count) {
    for (idx_t i = 0; i < count; ++i) Of(slots[i]).Spend();
  }
};

}  // namespace freshet::engine
