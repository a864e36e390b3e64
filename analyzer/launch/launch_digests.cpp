#include "analyzer/launch/launch_digests.h"

#include <ranges>

#include "analyzer/symbolic/formula.h"

namespace warplint::launch {
namespace {

template <typename... Numbers>
uint64_t mix_of(Numbers... numbers) {
  uint64_t sum = 0;
  ((sum = mixed(sum, static_cast<uint64_t>(numbers))), ...);
  return sum;
}

uint64_t digest_of_text(const std::string& text) { return std::hash<std::string>()(text); }

}  // namespace

/// A digest of launches, with the symbols that they rest on.
class LaunchDigester::Sum {
 public:
  explicit Sum(LaunchDigester& digester) : digester_(digester), terms_(digester.world_.terms) {}

  uint64_t value() const { return value_; }

  void add_order(const Ordering& call) {
    value_ = mix_of(value_, call.kind, call.launch_count);
    for (const Word& word : {call.stream, call.event, call.device}) add(word);
  }

  /// The contents of other kernels' launches matter only if they can overlap the kernel's own.
  void add_launch(const Launch& launch, bool is_own) {
    value_ = mix_of(value_, is_own, launch.is_programmatic, launch.is_cooperative);
    for (const Word& word : {launch.stream, launch.device}) add(word);
    if (!is_own) return;
    for (const Extent& extent : {launch.grid, launch.block, launch.cluster}) {
      for (const Word& side : extent) add(side);
    }
    add(launch.dynamic_shared_bytes);
    for (const Contents& parameter : launch.parameters) add(parameter);
    for (const auto& [object, contents] : launch.memory) {
      value_ = mixed(value_, object);
      add(contents);
    }
  }

  /// Takes those that share a symbol with the launches, or with another that does.
  void add_related(std::span<const Condition> conditions) {
    std::set<symbolic::Term> unrelated;
    for (const Condition& condition : conditions) unrelated.insert(condition.truth);
    std::set<uint64_t> related;
    const auto take_if_related = [&](symbolic::Term truth) {
      const std::vector<symbolic::SymbolId>& own = terms_.symbols_in(truth);
      if (std::ranges::none_of(own, [&](symbolic::SymbolId symbol) { return symbols_.contains(symbol); })) return false;
      symbols_.insert(own.begin(), own.end());
      related.insert(digester_.digest_of(truth));
      return true;
    };
    while (std::erase_if(unrelated, take_if_related) != 0) {
    }
    for (const uint64_t truth : related) value_ = mixed(value_, truth);
  }

 private:
  void add(const Word& word) {
    const symbolic::Bits number = word.term == symbolic::kNoTerm ? word.value : 0;
    value_ = mix_of(value_, digester_.digest_of(word.term), number, number >> 64, word.width);
    symbols_.insert(terms_.symbols_in(word.term).begin(), terms_.symbols_in(word.term).end());
  }

  void add(const Contents& contents) {
    value_ = mixed(value_, contents.cells().size());
    for (const Cell& cell : contents.cells()) {
      value_ = mix_of(value_, cell.kind, cell.start, cell.size, cell.skipped, cell.outside);
      add(cell.word);
      if (cell.kind == Cell::Kind::kOutside)
        symbols_.merge(digester_.world_.outside.symbols_in(cell.outside, cell.skipped, cell.size));
    }
  }

  LaunchDigester& digester_;
  const symbolic::Terms& terms_;
  uint64_t value_ = 0;
  std::set<symbolic::SymbolId> symbols_;
};

void LaunchDigester::add(const Path& path, uint32_t kernel, Entry::Role role, LaunchDigests& digests) {
  Sum sum(*this);
  uint64_t whole = 0;
  std::span<const Condition> ahead;
  for (const Ordering& call : path.orderings) sum.add_order(call);
  for (const Launch& launch : path.launches) {
    sum.add_launch(launch, launch.kernel == kernel);
    if (launch.kernel != kernel) continue;
    whole = mix_of(whole, digest_of_text(launch.place.file), launch.place.line, launch.place.column);
    ahead = std::span(path.conditions).first(launch.condition_count);
  }
  std::vector<Condition> conditions;
  std::ranges::remove_copy_if(ahead, back_inserter(conditions), [&](const Condition& any) { return is_idle(any); });
  sum.add_related(conditions);
  for (const Condition& condition : conditions) whole = mix_of(whole, digest_of(condition.truth), condition.kind);
  digests.of_arguments.insert(mix_of(sum.value(), role));
  digests.of_paths.insert(mix_of(sum.value(), role, whole));
}

bool LaunchDigester::is_idle(const Condition& condition) {
  if (condition.kind != Condition::Kind::kCheck) return false;
  const auto [entry, is_new] = idle_checks_.try_emplace(condition.truth);
  if (is_new) entry->second = symbolic::is_settled(world_.terms, condition.truth, valuation_);
  return entry->second;
}

uint64_t LaunchDigester::digest_of(symbolic::Term term) {
  for (const symbolic::Symbol& symbol : world_.terms.symbols() | std::views::drop(of_symbols_.size())) {
    const auto [low, high] = symbol.range.value_or(std::pair(1, 0));
    of_symbols_.push_back(mix_of(digest_of_text(symbol.name), symbols_named_[symbol.name]++, symbol.type, symbol.source,
                                 symbol.initial, low, high));
  }
  while (of_terms_.size() <= term) {
    const symbolic::Node& node = world_.terms[of_terms_.size()];
    const uint64_t own =
        node.op == symbolic::Op::kSymbol ? of_symbols_[node.value] : mix_of(node.value, node.value >> 64);
    const auto [a, b, c] = node.operands;
    of_terms_.push_back(mix_of(node.op, node.width, own, of_terms_[a], of_terms_[b], of_terms_[c]));
  }
  return of_terms_[term];
}

}  // namespace warplint::launch
