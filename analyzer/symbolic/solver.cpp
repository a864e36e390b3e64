#include "analyzer/symbolic/solver.h"

#include <algorithm>
#include <bit>
#include <random>
#include <unordered_map>

#include "analyzer/symbolic/bit_vectors.h"

namespace warplint::symbolic {
namespace {

constexpr size_t kMostComparisons = 12;
constexpr size_t kMostGuessedSymbols = 24;
constexpr int kMostMixes = 200;
constexpr unsigned kLargestPower = 30;

}  // namespace

Solver::Solver(Terms& terms, uint64_t effort) : terms_(terms), valuation_(terms), effort_(effort) {}
Solver::~Solver() = default;

bool Solver::satisfies(const Assignment& values, std::span<const Term> truths) {
  valuation_.reset(values);
  return valuation_.holds(truths);
}

std::vector<Term> Solver::related(const Query& query) const {
  std::unordered_map<SymbolId, std::vector<size_t>> users;
  for (size_t index = 0; index < query.conditions.size(); ++index) {
    for (const SymbolId symbol : terms_.symbols_in(query.conditions[index])) users[symbol].push_back(index);
  }
  for (const SymbolId symbol : query.frozen) users.erase(symbol);
  std::vector<Term> truths{query.goal};
  std::vector<bool> is_taken(query.conditions.size());
  for (size_t next = 0; next < truths.size(); ++next) {
    for (const SymbolId symbol : terms_.symbols_in(truths[next])) {
      const auto entry = users.extract(symbol);
      if (entry.empty()) continue;
      for (const size_t index : entry.mapped()) {
        if (!is_taken[index]) truths.push_back(query.conditions[index]);
        is_taken[index] = true;
      }
    }
  }
  return truths;
}

std::vector<uint64_t> Solver::likely_values(SymbolId id, const Query& query) {
  const Symbol& symbol = terms_.symbols()[id];
  const unsigned width = symbol.width;
  if (symbol.type == Symbol::Type::kBoolean) return {0, 1};
  if (symbol.type == Symbol::Type::kPointer) return {1, 0, 2, 3, 5};
  const int64_t now = as_signed(terms_.value_of(id, query.start), width);
  std::set<int64_t> values{0, 1, 3};
  std::set<int64_t> compared;
  std::set<int64_t> moduli;
  valuation_.reset(query.start);
  size_t comparisons = 0;
  const std::vector<Term> parts = terms_.closure({&query.goal, 1});
  for (auto part = parts.rbegin(); part != parts.rend() && comparisons < kMostComparisons; ++part) {
    const Node node = terms_[*part];
    const bool compares = (node.op >= Op::kEqual && node.op <= Op::kSignedLess) ||
                          (node.op >= Op::kRealEqual && node.op <= Op::kRealLess);
    const bool divides = node.op == Op::kRemainder || node.op == Op::kSignedRemainder;
    if ((!compares && !divides) || !std::ranges::binary_search(terms_.symbols_in(*part), id)) continue;
    ++comparisons;
    const auto left = static_cast<int64_t>(as_signed(valuation_(node.operands[0]), terms_[node.operands[0]].width));
    const auto right = static_cast<int64_t>(as_signed(valuation_(node.operands[1]), terms_[node.operands[1]].width));
    if (divides) moduli.insert(right);
    compared.insert({left, right});
    const auto gap = static_cast<uint64_t>(right) - static_cast<uint64_t>(left);
    for (const uint64_t near : {now + gap, now - gap, static_cast<uint64_t>(left), static_cast<uint64_t>(right)}) {
      for (const uint64_t value : {near - 1, near, near + 1}) values.insert(static_cast<int64_t>(value));
    }
  }
  if (symbol.type == Symbol::Type::kFloat) {
    std::vector<uint64_t> reals(compared.begin(), compared.end());
    for (const int whole : {0, 1, 2, -1})
      reals.push_back(compute(Op::kRealFromSigned, width, 64, static_cast<uint64_t>(whole), 0, 0));
    return reals;
  }
  for (unsigned power = 1; power <= kLargestPower; ++power) {
    values.insert(int64_t{1} << power);
    if (power <= 12) moduli.insert(int64_t{1} << power);
  }
  for (const int64_t modulus : moduli) {
    if (modulus > 0 && modulus <= INT32_MAX && now >= 0 && now <= INT32_MAX)
      values.insert(((now / modulus) + (now % modulus != 0 ? 1 : 0)) * modulus),
          values.insert((now / modulus + 1) * modulus);
  }
  std::vector<uint64_t> likely;
  // A size is negative only where the code compares with that very value, and never large enough to overflow.
  const int64_t largest = std::min<int64_t>(width < 32 ? truncated(~Bits{0}, width) : INT64_MAX,
                                            int64_t{1} << (width > 32 ? 32 : kLargestPower));
  std::ranges::copy_if(values, back_inserter(likely), [&](int64_t value) {
    if (symbol.range) return value >= symbol.range->first && value <= symbol.range->second;
    return symbol.type == Symbol::Type::kData ||
           (value >= 0 ? value <= largest : value >= INT32_MIN && compared.contains(value));
  });
  // No work is the last thing to try, and less work comes after more.
  std::ranges::stable_sort(likely, {}, [&](uint64_t bits) {
    const auto value = static_cast<int64_t>(bits);
    return std::tuple(value <= 0, value < now, value < now ? now - static_cast<uint64_t>(value) : bits - now);
  });
  return likely;
}

std::optional<Assignment> Solver::guess(const Query& query) {
  const std::vector<Term> truths = related(query);
  std::vector<SymbolId> symbols = terms_.symbols_in(query.goal);
  std::erase_if(symbols, [&](SymbolId id) { return query.frozen.contains(id); });
  if (symbols.size() > kMostGuessedSymbols) symbols.resize(kMostGuessedSymbols);
  std::optional<Assignment> without_work;
  for (const SymbolId symbol : symbols) {
    for (const uint64_t value : likely_values(symbol, query)) {
      Assignment values = query.start;
      terms_.assign(symbol, value, values);
      if (!satisfies(values, truths)) continue;
      if (static_cast<int64_t>(value) > 0) return values;
      if (!without_work) without_work = std::move(values);
      break;
    }
  }
  return without_work;
}

Assignment Solver::shrunk(Assignment values, std::span<const Term> truths, const Assignment& start) {
  const auto adopt = [&](SymbolId symbol, uint64_t value) {
    Assignment other = values;
    terms_.assign(symbol, value, other);
    if (!satisfies(other, truths)) return false;
    values = std::move(other);
    return true;
  };
  std::set<SymbolId> symbols;
  for (const Term truth : truths) symbols.insert(terms_.symbols_in(truth).begin(), terms_.symbols_in(truth).end());
  for (const SymbolId symbol : symbols) {
    if (adopt(symbol, terms_.value_of(symbol, start)) || terms_.symbols()[symbol].range) continue;
    for (unsigned bit = terms_.symbols()[symbol].width; bit-- > 0;) {
      const uint64_t value = terms_.value_of(symbol, values);
      if ((value >> bit & 1) != 0 && !std::has_single_bit(value)) adopt(symbol, value ^ uint64_t{1} << bit);
    }
  }
  return values;
}

std::optional<Assignment> Solver::guess_several(const Query& query, std::span<const Term> truths) {
  constexpr std::array<uint64_t, 14> kValues{0, 1, 2, 3, 5, 8, 13, 32, 33, 64, 100, 128, 256, 1024};
  std::vector<SymbolId> symbols = terms_.symbols_in(query.goal);
  std::erase_if(symbols, [&](SymbolId id) {
    return query.frozen.contains(id) || terms_.symbols()[id].type == Symbol::Type::kFloat;
  });
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): results must repeat.
  for (int attempt = 0; attempt < kMostMixes && symbols.size() > 1 && symbols.size() <= kMostGuessedSymbols;
       ++attempt) {
    Assignment values = query.start;
    for (const SymbolId id : symbols) {
      const Symbol& symbol = terms_.symbols()[id];
      const auto value = static_cast<int64_t>(kValues[random() % (symbol.width < 8 ? 2 : kValues.size())]);
      if (random() % 4 != 0)
        terms_.assign(id, symbol.range ? std::clamp(value, symbol.range->first, symbol.range->second) : value, values);
    }
    if (satisfies(values, truths)) return shrunk(values, truths, query.start);
  }
  return std::nullopt;
}

Solution Solver::solve(const Query& query) {
  if (std::optional<Assignment> values = guess(query)) return {Answer::kSatisfiable, std::move(*values)};
  const std::vector<Term> truths = related(query);
  if (std::optional<Assignment> values = guess_several(query, truths))
    return {Answer::kSatisfiable, std::move(*values)};
  if (!bit_vectors_) bit_vectors_ = std::make_unique<BitVectors>();
  const auto ask = [&](const Freedom& freedom) {
    Solution solution{.values = query.start};
    if (effort_ == 0) return solution;
    valuation_.reset(query.start);
    const Question question = question_for(terms_, truths, query.frozen, freedom, valuation_);
    const BitVectors::Reply reply = bit_vectors_->solve(question.formula, std::min(effort_, query.effort));
    effort_ -= std::min(effort_, reply.steps);
    solution.answer = reply.answer;
    for (const auto& [part, value] : reply.values) {
      if (const auto symbol = question.symbols.find(part); symbol != question.symbols.end())
        terms_.assign(symbol->second, value, solution.values);
    }
    return solution;
  };
  // What can have any value here only makes it harder to show that there is no solution.
  const Answer overall = ask({.size_bits = kSizeBits, .frees_reals = true}).answer;
  if (overall == Answer::kUnsatisfiable) return {overall};
  // Small sizes make short runs, and are quickly decided.
  for (const unsigned size_bits : {8U, 13U, kSizeBits}) {
    const Solution found = ask({.size_bits = size_bits, .fixes_divisors = overall == Answer::kOutOfBudget});
    if (found.answer == Answer::kSatisfiable && satisfies(found.values, truths))
      return {found.answer, shrunk(found.values, truths, query.start)};
    if (found.answer == Answer::kOutOfBudget) break;
  }
  return {};
}

}  // namespace warplint::symbolic
