#include <random>

#include <gtest/gtest.h>

#include "analyzer/model/error.h"
#include "analyzer/symbolic/bit_vectors.h"
#include "analyzer/symbolic/expression.h"
#include "analyzer/symbolic/solver.h"

namespace warplint::symbolic {
namespace {

TEST(Terms, KeepTheirMeaningThroughSimplification) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): results must repeat.
  const auto number = [&] { return random() % 2 == 0 ? random() % 3 : random() >> random() % 64; };
  for (int round = 0; round < 2000; ++round) {
    Terms terms({{.name = "a"}, {.name = "b"}});
    const Assignment other{{0, truncated(number(), 32)}, {1, truncated(number(), 32)}};
    // Each word is made under one assignment, beside the value that it must have under the other.
    std::vector<std::pair<Word, Bits>> words;
    for (const auto& [symbol, value] : other) {
      const Word fixed = constant(number(), 32);
      words.emplace_back(terms.word_of(symbol, truncated(number(), 32)), value);
      words.emplace_back(fixed, fixed.value);
    }
    Valuation valuation(terms);
    valuation.reset(other);
    for (int step = 0; step < 12; ++step) {
      const auto [left, left_value] = words[random() % words.size()];
      const auto [right, right_value] = words[random() % words.size()];
      const int first = static_cast<int>(Op::kAdd);
      const auto op = static_cast<Op>(first + (random() % (static_cast<int>(Op::kSignedLess) - first + 1)));
      const unsigned width = op >= Op::kEqual ? 1 : 32;
      const Word wide = terms.resize(terms.apply(op, width, left, right), 64);
      const Word made = terms.concat(terms.extract(wide, 0, 8), terms.extract(wide, 8, 24));
      words.emplace_back(made, compute(op, width, 32, left_value, right_value, 0));
      ASSERT_EQ(valuation(made).low(), static_cast<uint64_t>(words.back().second)) << round << ' ' << step;
    }
  }
}

// Narrower arithmetic must lose no solution and invent none, and the test has few enough values to try them all.
TEST(Formulas, AreSolvedAsTryingAllValuesWould) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): results must repeat.
  constexpr std::array<int64_t, 8> kConstants{0, 1, 3, 4, 16, -1, -8, INT32_MAX};
  BitVectors z3;
  for (int round = 0; round < 120; ++round) {
    const int64_t low = round % 2 == 0 ? 0 : -5;
    Terms terms({{.name = "a", .range = {{low, 7}}}, {.name = "b", .range = {{0, 5}}}});
    std::vector<Word> words{terms.word_of(0, 1), terms.word_of(1, 1)};
    for (int step = 0; step < 4; ++step) {
      const int first = static_cast<int>(Op::kAdd);
      const auto op = static_cast<Op>(first + (random() % (static_cast<int>(Op::kEqual) - first)));
      const Word fixed = constant(truncated(kConstants[random() % kConstants.size()], 32), 32);
      words.push_back(terms.apply(op, 32, words.back(), random() % 2 == 0 ? fixed : words[random() % words.size()]));
    }
    std::set<Bits> results;
    Valuation valuation(terms);
    for (int64_t both = 0; both < (8 - low) * 6; ++both) {
      valuation.reset({{0, truncated(low + (both / 6), 32)}, {1, both % 6}});
      results.insert(valuation(words.back()).value);
    }
    for (const Bits wanted : {*results.begin(), *results.rbegin(), truncated(*results.rbegin() + 1, 32)}) {
      const Term goal = terms.compare(Op::kEqual, words.back(), constant(wanted, 32)).term;
      if (goal == kNoTerm) continue;
      const Question question = question_for(terms, {&goal, 1}, {}, {}, valuation);
      ASSERT_EQ(z3.solve(question.formula, 10'000'000).answer,
                results.contains(wanted) ? Answer::kSatisfiable : Answer::kUnsatisfiable)
          << round;
    }
  }
}

class Conditions : public testing::Test {
 protected:
  ParsedCondition parse(std::string_view text) {
    return parse_condition(text, terms_, [&](const std::string& name) -> std::optional<Named> {
      if (name != "m" && name != "x.size(0)") return std::nullopt;
      return Named{terms_.resize(terms_.word_of(name == "m" ? 0 : 1, 1), 64, true)};
    });
  }

  bool holds(std::string_view text, const Assignment& values) {
    const Word truth = parse(text).truth;
    Valuation valuation(terms_);
    valuation.reset(values);
    return valuation(truth).value != 0;
  }

  Solution solve(std::string_view goal, std::string_view condition = "m > 0", uint64_t effort = 10'000'000) {
    return Solver(terms_, effort).solve({.goal = parse(goal).truth.term, .conditions = {parse(condition).truth.term}});
  }

  Terms terms_{{{.name = "m"}, {.name = "x.size(0)"}}};
};

TEST_F(Conditions, HaveThePrecedenceAndSignsOfC) {
  for (const char* text : {"1 + 2 * m == 11", "m % 4 == 1 && !(m < 0) || 0", "-m / 2 == -2", "(m & 6) == 4",
                           "1 << m - 3 == 4", "m - 2 - 1 == 2", "x.size(0) == 0x1"}) {
    EXPECT_TRUE(holds(text, {{0, 5}})) << text;
    EXPECT_FALSE(holds(text, {{0, 8}, {1, 2}})) << text;
  }
}

TEST_F(Conditions, NameWhatIsUnknownAndRefuseWhatIsNone) {
  EXPECT_EQ(parse("m > p->rows").unknown_names, std::vector<std::string>{"p->rows"});
  for (const char* text : {"", "m >", "(m", "m = 1", "m m"}) EXPECT_THROW(parse(text), InputError) << text;
  EXPECT_THROW(parse(std::string(100'000, '(')), InputError);
}

TEST_F(Conditions, AreSolvedAlikeEachTime) {
  for (const char* goal : {"m % 128 == 2 && m > 128", "m * 3 + x.size(0) * 1000 == 77012 && m > 500",
                           "(m + 63) / 64 != m / 64 + 1", "m * m == 1369"}) {
    const Solution solution = solve(goal);
    ASSERT_EQ(solution.answer, Answer::kSatisfiable) << goal;
    EXPECT_TRUE(holds(goal, solution.values) && holds("m > 0", solution.values)) << goal;
    EXPECT_EQ(solve(goal).values, solution.values);
  }
}

TEST_F(Conditions, AreRuledOutOnlyByAProof) {
  EXPECT_EQ(solve("m % 32 == 16", "m % 32 == 1").answer, Answer::kUnsatisfiable);
  EXPECT_EQ(solve("m % 32 == 16", "m % 32 == 1", 0).answer, Answer::kOutOfBudget);
}

}  // namespace
}  // namespace warplint::symbolic
