#include "analyzer/symbolic/expression.h"

#include <bit>
#include <regex>

#include "analyzer/model/error.h"
#include "analyzer/model/text.h"

namespace warplint::symbolic {
namespace {

constexpr int kMostNesting = 64;
constexpr size_t kLongestText = 4096;

struct Operator {
  std::string_view spelling;
  int precedence = 0;
  Op op = Op::kAdd;
  std::optional<Op> real_op;
  bool swaps = false;
  bool negates = false;
};

/// A spelling comes ahead of those that it starts with.
constexpr std::array kOperators = std::to_array<Operator>({
    {"||", 1, Op::kOr},
    {"&&", 2, Op::kAnd},
    {"|", 3, Op::kOr},
    {"^", 4, Op::kXor},
    {"&", 5, Op::kAnd},
    {"==", 6, Op::kEqual, Op::kRealEqual},
    {"!=", 6, Op::kEqual, Op::kRealEqual, false, true},
    {"<<", 8, Op::kShiftLeft},
    {">>", 8, Op::kSignedShiftRight},
    {"<=", 7, Op::kSignedLess, Op::kRealLess, true, true},
    {">=", 7, Op::kSignedLess, Op::kRealLess, false, true},
    {"<", 7, Op::kSignedLess, Op::kRealLess},
    {">", 7, Op::kSignedLess, Op::kRealLess, true},
    {"+", 9, Op::kAdd, Op::kRealAdd},
    {"-", 9, Op::kSubtract, Op::kRealSubtract},
    {"*", 10, Op::kMultiply, Op::kRealMultiply},
    {"/", 10, Op::kSignedDivide, Op::kRealDivide},
    {"%", 10, Op::kSignedRemainder},
});

class Parser {
 public:
  Parser(std::string_view text, Terms& terms, const Lookup& lookup)
      : text_(text), rest_(text), terms_(terms), lookup_(lookup) {}

  ParsedCondition run() {
    if (rest_.size() > kLongestText) throw InputError(cat("it is longer than ", kLongestText, " characters"));
    const Word truth = truth_of(conditional());
    if (!take("") || !rest_.empty()) refuse("an operator");
    return {truth, unknown_names_};
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    throw InputError(cat("expected ", wanted, rest_.empty() ? cat(" after '", text_, "'") : cat(" at '", rest_, "'")));
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string matched(const std::regex& pattern) const {
    std::cmatch match;
    std::regex_search(rest_.data(), rest_.data() + rest_.size(), match, pattern,
                      std::regex_constants::match_continuous);
    return match.str();
  }

  Word real_of(const Named& a) { return a.is_real ? a.word : terms_.apply(Op::kRealFromSigned, 64, a.word); }
  Word truth_of(const Named& a) {
    return a.is_real ? terms_.negation(terms_.compare(Op::kRealEqual, a.word, {})) : terms_.is_nonzero(a.word);
  }
  Named number_of(const Word& truth) { return {terms_.resize(truth, 64)}; }

  Named conditional() {
    const Named first = binary(1);
    if (!take("?")) return first;
    const Named yes = nested();
    if (!take(":")) refuse("':'");
    const Named no = nested();
    if (!yes.is_real && !no.is_real) return {terms_.select(truth_of(first), yes.word, no.word)};
    return {terms_.select(truth_of(first), real_of(yes), real_of(no)), true};
  }

  Named nested(bool is_unary = false) {
    if (++depth_ > kMostNesting) throw InputError("it is nested too deeply");
    const Named inner = is_unary ? unary() : conditional();
    --depth_;
    return inner;
  }

  Named binary(int lowest) {
    for (Named left = unary();;) {
      take("");
      const auto* next =
          std::ranges::find_if(kOperators, [&](const Operator& any) { return rest_.starts_with(any.spelling); });
      if (next == kOperators.end() || next->precedence < lowest) return left;
      take(next->spelling);
      left = combined(*next, left, binary(next->precedence + 1));
    }
  }

  Named combined(const Operator& with, Named a, Named b) {
    if (with.precedence <= 2) return number_of(terms_.apply(with.op, truth_of(a), truth_of(b)));
    if (with.swaps) std::swap(a, b);
    const bool is_real = a.is_real || b.is_real;
    if (is_real && !with.real_op) throw InputError(cat("'", with.spelling, "' needs whole numbers"));
    const bool compares = with.op == Op::kEqual || with.op == Op::kSignedLess;
    const unsigned width = compares ? 1 : 64;
    const Word result = is_real ? terms_.apply(*with.real_op, width, real_of(a), real_of(b))
                                : terms_.apply(with.op, width, a.word, b.word);
    return compares ? number_of(with.negates ? terms_.negation(result) : result) : Named{result, is_real};
  }

  Named unary() {
    if (take("!")) return number_of(terms_.negation(truth_of(nested(true))));
    if (take("-")) return combined({"-", 9, Op::kSubtract, Op::kRealSubtract}, {}, nested(true));
    if (take("~")) return combined({"~", 4, Op::kXor}, {constant(~Bits{0}, 64)}, nested(true));
    if (!take("(")) return primary();
    const Named inner = nested();
    if (!take(")")) refuse("')'");
    return inner;
  }

  Named primary() {
    static const std::regex kName(R"([[:alpha:]_]\w*((\.|->|::)\w+|\[\d+\]|\(\d*\))*(\+\d+)?|#\d+(\+\d+)?)");
    static const std::regex kReal(R"((\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?f?)");
    static const std::regex kWhole(R"((0[xX][[:xdigit:]]{1,16}|\d{1,18})[uUlL]*)");
    if (const std::string text = matched(kReal); !text.empty() && take(text))
      return {constant(std::bit_cast<uint64_t>(std::strtod(text.c_str(), nullptr)), 64), true};
    if (const std::string text = matched(kWhole); !text.empty() && take(text))
      return {constant(std::strtoull(text.c_str(), nullptr, 0), 64)};
    std::string name = matched(kName);
    if (name.empty()) refuse("a name or a number");
    std::optional<Named> named = lookup_(name);
    // An element of a tuple has its offset in its name. Anywhere else, that is a sum.
    if (!named && name.find('+') != std::string::npos) named = lookup_(name.erase(name.find('+')));
    take(name);
    if (name == "true" || name == "false" || name == "nullptr" || name == "NULL")
      return {constant(name == "true" ? 1 : 0, 64)};
    if (!named) unknown_names_.push_back(name);
    return named.value_or(Named{});
  }

  std::string_view text_;
  std::string_view rest_;
  Terms& terms_;
  const Lookup& lookup_;
  std::vector<std::string> unknown_names_;
  int depth_ = 0;
};

}  // namespace

ParsedCondition parse_condition(std::string_view text, Terms& terms, const Lookup& lookup) {
  return Parser(text, terms, lookup).run();
}

}  // namespace warplint::symbolic
