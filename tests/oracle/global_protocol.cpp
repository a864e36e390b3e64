#include "tests/oracle/global_protocol.h"

#include <algorithm>
#include <bitset>
#include <random>

#include "analyzer/model/text.h"

namespace warplint::test {
namespace {

using Kind = GlobalOperation::Kind;

constexpr size_t kMostOperations = 96;
using Relation = std::vector<std::bitset<kMostOperations>>;

int block_of(const GlobalOperation& operation) { return operation.thread / 2; }
bool writes_flag(const GlobalOperation& operation) {
  return operation.kind == Kind::kSet || operation.kind == Kind::kAdd;
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  /// A token goes from thread to thread. Each holder starts some pairs of accesses, and ends some.
  GlobalProtocol run() {
    int holder = below(kThreads);
    for (int turns = 2 + below(3); turns > 0; --turns) {
      access(holder);
      const int next = (holder + 1 + below(kThreads - 1)) % kThreads;
      if (next / 2 == holder / 2 && below(2) == 0) {
        barrier(holder);
      } else {
        pass(holder, next);
      }
      holder = next;
    }
    access(holder);
    return protocol_;
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }
  int scope() { return below(8) == 0 ? 0 : 1 + below(2); }

  void access(int thread) {
    std::erase_if(open_, [&](const GlobalOperation& first) {
      if (first.thread == thread || below(3) == 0) return false;
      protocol_.push_back(
          {first.kind == Kind::kLoad || below(2) == 0 ? Kind::kStore : Kind::kLoad, thread, first.word});
      return true;
    });
    open_.push_back(protocol_.emplace_back(below(3) == 0 ? Kind::kLoad : Kind::kStore, thread, cells_++));
  }

  void barrier(int thread) {
    protocol_.push_back({Kind::kBarrier, thread});
    protocol_.push_back({Kind::kBarrier, thread ^ 1});
  }

  /// Now and then it lacks the half that its place needs.
  void fence(int thread) {
    const int halves = below(6);
    protocol_.push_back({Kind::kFence, thread, 0, scope(), halves != 0, halves != 1});
  }

  void pass(int from, int to) {
    const int flag = kFirstFlag + flags_++;
    const bool is_counter = below(2) == 0;
    const int release = below(8);
    if (release >= 4) fence(from);
    if (below(4) == 0) {
      barrier(from);
      from ^= 1;
    }
    if (release == 3) fence(from);
    protocol_.push_back(
        {is_counter ? Kind::kAdd : Kind::kSet, from, flag, scope(), false, release == 1 || release == 2});
    if (is_counter && below(2) == 0)
      protocol_.push_back({Kind::kAdd, below(kThreads), flag, scope(), false, below(2) == 0});

    const int acquire = below(8);
    const int waiter = below(4) == 0 ? to ^ 1 : to;
    protocol_.push_back({Kind::kWait, waiter, flag, scope(), acquire == 1 || acquire == 2});
    if (acquire >= 4) fence(waiter);
    if (waiter != to) barrier(to);
    if (acquire == 3) fence(to);
  }

  std::mt19937 random_;
  GlobalProtocol protocol_;
  GlobalProtocol open_;
  int cells_ = 0;
  int flags_ = 0;
};

/// The sections "Morally strong operations" to "Causality order" of the PTX ISA.
class Axioms {
 public:
  explicit Axioms(const GlobalProtocol& protocol) : all_(protocol), before_(protocol.size()) {
    for (size_t a = 0; a < all_.size(); ++a) {
      for (size_t b = a + 1; b < all_.size(); ++b) before_[a][b] = all_[a].thread == all_[b].thread;
      if (all_[a].kind == Kind::kBarrier && !before_[a].test(a)) meet(a, a + 1);
    }
    for (Relation old; old != before_;) {
      old = before_;
      close();
      for (size_t write = 0; write < all_.size(); ++write) {
        for (size_t read = write + 1; read < all_.size(); ++read) {
          if (observes(write, read)) synchronize(write, read);
        }
      }
    }
  }

  bool race(size_t a, size_t b) const {
    const auto accesses = [&](size_t index) { return all_[index].kind < Kind::kFence; };
    const auto writes = [&](size_t index) { return all_[index].kind == Kind::kStore || writes_flag(all_[index]); };
    if (!accesses(a) || !accesses(b) || all_[a].word != all_[b].word || (!writes(a) && !writes(b))) return false;
    return !precedes_start(a, b) && (all_[a].word < kFirstFlag || !are_morally_strong(a, b));
  }

 private:
  void meet(size_t a, size_t b) { before_[a][a] = before_[b][b] = before_[a][b] = before_[b][a] = true; }

  void close() {
    for (size_t middle = 0; middle < all_.size(); ++middle) {
      for (auto& row : before_) {
        if (row[middle]) row |= before_[middle];
      }
    }
  }

  bool are_morally_strong(size_t a, size_t b) const {
    return block_of(all_[a]) == block_of(all_[b]) || std::min(all_[a].scope, all_[b].scope) > 0;
  }

  /// A wait ends on the last value of its flag, to which a chain of reductions leads from every write.
  bool observes(size_t write, size_t read) const {
    return writes_flag(all_[write]) && all_[read].kind == Kind::kWait && all_[write].word == all_[read].word &&
           are_morally_strong(write, read);
  }

  /// The ISA has program order between the fence of a pattern and its access. Libraries put a barrier there too.
  bool is_linked(size_t a, size_t b) const {
    if (all_[a].thread == all_[b].thread) return a < b;
    for (size_t barrier = a + 1; barrier < b && block_of(all_[a]) == block_of(all_[b]); ++barrier) {
      if (all_[barrier].kind == Kind::kBarrier && all_[barrier].thread == all_[a].thread) return true;
    }
    return false;
  }

  /// The first tries of a wait come before all that its last one acquires.
  bool precedes_start(size_t a, size_t b) const {
    if (all_[b].kind != Kind::kWait) return before_[a][b];
    for (size_t previous = b; previous-- > 0;) {
      if (all_[previous].thread == all_[b].thread) return previous == a || before_[a][previous];
    }
    return false;
  }

  void synchronize(size_t write, size_t read) {
    for (size_t first = 0; first < all_.size(); ++first) {
      if (!all_[first].releases || (first != write && (all_[first].kind != Kind::kFence || !is_linked(first, write))))
        continue;
      for (size_t last = 0; last < all_.size(); ++last) {
        if (!all_[last].acquires || (last != read && (all_[last].kind != Kind::kFence || !is_linked(read, last))))
          continue;
        if (are_morally_strong(first, last)) before_[first][last] = true;
      }
    }
  }

  const GlobalProtocol& all_;
  Relation before_;
};

}  // namespace

GlobalProtocol random_global_protocol(unsigned seed) { return Generator(seed).run(); }

ThreadCode code_of(const GlobalProtocol& protocol) {
  ThreadCode code;
  for (const GlobalOperation& operation : protocol) {
    const std::string order = cat(operation.acquires && operation.releases ? "acq_rel"
                                  : operation.acquires                     ? "acquire"
                                  : operation.releases                     ? "release"
                                                                           : "relaxed",
                                  std::array{".cta", ".gpu", ".sys"}[operation.scope]);
    const auto sum = std::ranges::count_if(
        protocol, [&](const GlobalOperation& other) { return writes_flag(other) && other.word == operation.word; });
    const std::array<std::string, 7> spellings{load("weak", operation.word, 0),
                                               store("weak", operation.word, 1 + operation.thread),
                                               store(order, operation.word, 1),
                                               add_one(order, operation.word),
                                               wait(order, operation.word, static_cast<int>(sum)),
                                               fence(order),
                                               barrier()};
    code[operation.thread] += spellings[static_cast<size_t>(operation.kind)];
  }
  return code;
}

std::set<int> racing_words(const GlobalProtocol& protocol) {
  const Axioms axioms(protocol);
  std::set<int> words;
  for (size_t a = 0; a < protocol.size(); ++a) {
    for (size_t b = a + 1; b < protocol.size(); ++b) {
      if (axioms.race(a, b)) words.insert(protocol[a].word);
    }
  }
  return words;
}

}  // namespace warplint::test
