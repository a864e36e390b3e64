// The state of one run of host code, which the interpreter and the calls that it answers itself share.
#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "analyzer/launch/host/interpreter.h"

namespace warplint::launch {

/// Thrown where a run ends ahead of its entry's return.
struct EndOfRun {};

struct Object {
  enum class Kind : uint8_t { kStack, kHeap, kGlobal, kOutside };

  Kind kind = Kind::kStack;
  int64_t size = Contents::kLargestSize;
  Contents contents;
  uint64_t made_at = 0;  ///< In steps.
  uint64_t written_at = 0;
  /// What it held when a kernel got to write it. That kernel is taken to find the same again.
  std::optional<std::pair<uint32_t, Contents>> before_kernel;
};

struct Frame {
  const Function* function = nullptr;
  const Call* call = nullptr;  ///< The one that it is in.
  uint64_t context = 0;
  bool launch_follows = false;  ///< In a caller.
  bool is_in_loop = false;
};

class Run {
 public:
  Run(World& its_world, uint32_t its_entry, const symbolic::Assignment& its_values);

  /// Records that the run rests on how `truth` came out, and returns that.
  bool decide(const Word& truth, uint64_t place, Condition::Kind kind, bool is_in_loop = false);
  /// Records that the run rests on this very value.
  uint64_t pin(const Word& word, Condition::Kind kind = Condition::Kind::kPin);
  void spend(uint64_t steps);
  [[noreturn]] void lose(const std::string& why);
  /// The innermost line of the project's own among the calls.
  SourcePlace place() const;

  uint64_t allocate(Object::Kind kind, uint64_t size);
  size_t stack_height() const { return stack_.size(); }
  void release_stack(size_t height);
  /// Null if there is none.
  Object* find(ObjectId id);
  /// Ends the run for an access that would crash.
  std::pair<Object&, int64_t> reach(const Word& address, uint64_t size);
  Word load(const Word& address, unsigned width, bool is_pointer = false);
  Word load(uint64_t address, unsigned width) { return load(symbolic::constant(address, 64), width); }
  void store(const Word& address, const Word& value);
  void write(const Word& address, Cell cell);
  void copy(const Word& to, const Word& from, uint64_t size);
  std::string text_at(uint64_t address);
  /// All objects that were there and have been written since `steps`.
  std::vector<ObjectId> written_since(uint64_t steps);

  /// A key for what the present call makes, which differs each time.
  uint64_t fresh_key();
  Word read_outside(ObjectId object, const Scalar& scalar);
  Word invent(uint64_t key, const std::string& name, const Scalar& scalar, uint64_t initial = 1);
  /// Makes bytes unknown.
  void forget(Object& object, int64_t start, int64_t size, ObjectId outside);

  World& world;
  const HostCode& code;
  symbolic::Terms& terms;
  const Entry& entry;
  const symbolic::Assignment& values;
  Path path;
  std::vector<Frame> frames;
  std::set<ObjectId> device_variables;  ///< Those that the run has touched.

 private:
  Object make_global(ObjectId id);

  std::deque<Object> locals_;
  std::vector<ObjectId> stack_;
  std::vector<ObjectId> free_;
  std::map<ObjectId, Object> others_;
  std::unordered_set<symbolic::Term> decided_;
  std::unordered_map<uint64_t, uint32_t> times_;
};

}  // namespace warplint::launch
