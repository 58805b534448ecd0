#include "astra/measured/fleet/criteria.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

#include "system/input/text/names.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

using Argument = Criteria::Argument;
using Formula = Criteria::Formula;
using Arithmetic = double (*)(double, double);
using Numbers = std::vector<double>;
using Reducer = double (*)(const Numbers&);

constexpr double kNoAnswer = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kLongestCriterion = 4000;

constexpr double truth(bool holds) { return holds ? 1 : 0; }
bool is_true(double value) { return !std::isnan(value) && value != 0; }

// In each table, a symbol comes before those that it starts with.
constexpr auto kComparisons =
    std::to_array<Named<Arithmetic>>({{"<=", [](double a, double b) { return truth(a <= b); }},
                                      {">=", [](double a, double b) { return truth(a >= b); }},
                                      {"==", [](double a, double b) { return truth(a == b); }},
                                      {"!=", [](double a, double b) { return truth(a != b); }},
                                      {"<", [](double a, double b) { return truth(a < b); }},
                                      {">", [](double a, double b) { return truth(a > b); }}});
constexpr auto kSums =
    std::to_array<Named<Arithmetic>>({{"+", [](double a, double b) { return a + b; }},
                                      {"-", [](double a, double b) { return a - b; }}});
constexpr auto kProducts = std::to_array<Named<Arithmetic>>(
    {{"*", [](double a, double b) { return a * b; }},
     {"//", [](double a, double b) { return std::floor(a / b); }},
     {"/", [](double a, double b) { return a / b; }},
     {"%", [](double a, double b) { return a - b * std::floor(a / b); }}});

constexpr auto kOfOneNumber =
    std::to_array<Named<Reducer>>({{"abs", [](const Numbers& x) { return std::abs(x[0]); }},
                                   {"bool", [](const Numbers& x) { return truth(x[0] != 0); }},
                                   {"float", [](const Numbers& x) { return x[0]; }}});
constexpr auto kOfManyNumbers = std::to_array<Named<Reducer>>(
    {{"len", [](const Numbers& x) { return static_cast<double>(x.size()); }},
     {"max", [](const Numbers& x) { return x.empty() ? kNoAnswer : std::ranges::max(x); }},
     {"min", [](const Numbers& x) { return x.empty() ? kNoAnswer : std::ranges::min(x); }},
     {"sum", [](const Numbers& x) { return std::accumulate(x.begin(), x.end(), 0.0); }}});

Formula constant(double value) {
  return [value](const Argument&) { return value; };
}

double applied(Arithmetic apply, double a, double b) {
  const double result = std::isnan(a) || std::isnan(b) ? kNoAnswer : apply(a, b);
  return std::isfinite(result) ? result : kNoAnswer;
}

Formula combined(Arithmetic apply, Formula left, Formula right) {
  return [apply, a = std::move(left), b = std::move(right)](const Argument& in) {
    return applied(apply, a(in), b(in));
  };
}

/// `or` if `decisive` is true, else `and`. A side with no answer matters only if the other does
/// not decide.
Formula connected(bool decisive, Formula left, Formula right) {
  return [decisive, a = std::move(left), b = std::move(right)](const Argument& in) {
    const auto decides = [&](double side) { return !std::isnan(side) && (side != 0) == decisive; };
    const double first = a(in);
    if (decides(first)) return first;
    const double second = b(in);
    return std::isnan(first) && !decides(second) ? kNoAnswer : second;
  };
}

struct Term {
  Formula formula;
  bool is_test = false;
  std::optional<std::size_t> values_of;  ///< A stored rule, whose values it is; else one number.
};

/// Recursive descent, with a function for each of Python's levels of precedence.
class CriteriaParser {
 public:
  CriteriaParser(std::string_view text, std::optional<std::span<const StoredRule>> stored,
                 const Location& where)
      : rest_(text), stored_(stored), where_(where) {}

  Formula lambda() {
    if (rest_.size() > kLongestCriterion) {
      refuse(fmt::format("they pass {} characters; split the rule", kLongestCriterion));
    }
    if (!take_word("lambda") || next_word().empty()) expected("a start such as 'lambda x:'");
    parameter_ = next_word();
    take_word(parameter_);
    require(":");
    Term body = expression();
    if (!next_text().empty()) expected("an operator or the end");
    if (!body.is_test) refuse("they give a number, not true or false; compare it, as in x > 0.05");
    return number(std::move(body));
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const {
    throw InputError(where_, "in the criteria, " + message);
  }
  [[noreturn]] void expected(std::string_view what) {
    refuse(fmt::format("{} comes where {} should; write that",
                       next_text().empty() ? "the end" : in_quotes(rest_), what));
  }

  std::string_view next_text() { return rest_ = trim(rest_, " \t\n"); }
  std::string_view next_word() {
    next_text();
    const auto* const end = std::ranges::find_if(
        rest_, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return {rest_.begin(), end};
  }
  bool take(std::string_view symbol) {
    if (!next_text().starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }
  bool take_word(std::string_view word) { return next_word() == word && take(word); }
  Arithmetic take_operator(std::span<const Named<Arithmetic>> table) {
    for (const auto& [symbol, apply] : table) {
      if (take(symbol)) return apply;
    }
    return nullptr;
  }
  void require(std::string_view symbol) {
    if (!take(symbol)) expected(in_quotes(symbol));
  }

  Formula number(Term term) const {
    if (term.values_of) refuse("a rule's values stand for a number; take their min, max or sum");
    return std::move(term.formula);
  }

  Term nested(Term (CriteriaParser::*level)()) {
    if (++depth_ > kDeepestNesting)
      refuse(fmt::format("terms nest over {} deep; simplify", kDeepestNesting));
    Term term = (this->*level)();
    --depth_;
    return term;
  }

  Term expression() {
    Term chosen = disjunction();
    if (!take_word("if")) return chosen;
    Formula condition = number(disjunction());
    if (!take_word("else")) expected("'else'");
    Term other = nested(&CriteriaParser::expression);
    const bool is_test = chosen.is_test && other.is_test;
    return {[test = std::move(condition), a = number(std::move(chosen)),
             b = number(std::move(other))](const Argument& in) {
              const double answer = test(in);
              if (std::isnan(answer)) return kNoAnswer;
              return is_true(answer) ? a(in) : b(in);
            },
            is_test};
  }

  Term connection(std::string_view word, Term (CriteriaParser::*side)()) {
    Term term = (this->*side)();
    while (take_word(word)) {
      term = {connected(word == "or", number(std::move(term)), number((this->*side)())), true};
    }
    return term;
  }
  Term disjunction() { return connection("or", &CriteriaParser::conjunction); }
  Term conjunction() { return connection("and", &CriteriaParser::negation); }

  Term negation() {
    if (!take_word("not")) return comparison();
    return {combined([](double a, double b) { return truth(a == b); },
                     number(nested(&CriteriaParser::negation)), constant(0)),
            true};
  }

  /// a < b < c means a < b and b < c.
  Term comparison() {
    Term first = sum();
    std::vector<std::pair<Arithmetic, Formula>> links;
    while (const Arithmetic compare = take_operator(kComparisons)) {
      links.emplace_back(compare, number(sum()));
    }
    if (links.empty()) return first;
    return {[start = number(std::move(first)), chain = std::move(links)](const Argument& in) {
              double left = start(in);
              for (const auto& [compare, next] : chain) {
                const double right = next(in);
                const double answer = applied(compare, std::exchange(left, right), right);
                if (!is_true(answer)) return answer;
              }
              return truth(true);
            },
            true};
  }

  Term series(std::span<const Named<Arithmetic>> table, Term (CriteriaParser::*side)()) {
    Term term = (this->*side)();
    while (const Arithmetic apply = take_operator(table)) {
      term = {combined(apply, number(std::move(term)), number((this->*side)()))};
    }
    return term;
  }
  Term sum() { return series(kSums, &CriteriaParser::product); }
  Term product() { return series(kProducts, &CriteriaParser::factor); }

  Term factor() {
    if (const Arithmetic sign = take_operator(kSums)) {
      return {combined(sign, constant(0), number(nested(&CriteriaParser::factor)))};
    }
    Term base = atom();
    if (!take("**")) return base;
    return {combined([](double a, double b) { return std::pow(a, b); }, number(std::move(base)),
                     number(nested(&CriteriaParser::factor)))};
  }

  Term atom() {
    if (take("(")) {
      Term inner = nested(&CriteriaParser::expression);
      require(")");
      return inner;
    }
    if (take_word("True")) return {constant(1), true};
    if (take_word("False")) return {constant(0), true};
    if (take_word(parameter_)) {
      return stored_ ? stored_rule() : Term{[](const Argument& in) { return in.number; }};
    }
    const std::string_view word = next_word();
    if (!word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) == 0) return call(word);
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) expected("a number, a name or a bracket");
    rest_.remove_prefix(end - rest_.data());
    return {constant(value)};
  }

  Term call(std::string_view name) {
    const auto of_one = find_named(kOfOneNumber, name);
    const auto reducer = of_one ? of_one : find_named(kOfManyNumbers, name);
    if (!reducer) {
      refuse(fmt::format("{} is unknown; use {}, numbers, abs, bool, float, len, max, min and sum",
                         in_quotes(name), parameter_));
    }
    take_word(name);
    require("(");
    std::vector<Term> terms{nested(&CriteriaParser::expression)};
    while (!of_one && take(",")) terms.push_back(nested(&CriteriaParser::expression));
    require(")");
    if (of_one) terms[0].formula = number(terms[0]);
    return {[reduce = *reducer, parts = std::move(terms)](const Argument& in) {
              Numbers numbers;
              for (const Term& part : parts) {
                if (part.values_of) {
                  for (const auto& entry : in.stored[*part.values_of].values) {
                    numbers.push_back(entry.second);
                  }
                } else if (std::isnan(numbers.emplace_back(part.formula(in)))) {
                  return kNoAnswer;
                }
              }
              return reduce(numbers);
            },
            name == "bool"};
  }

  std::string_view subscript() {
    require("[");
    const std::string_view quote = next_text().substr(0, 1);
    const std::size_t end = rest_.find(quote, 1);
    if ((quote != "'" && quote != "\"") || end == std::string_view::npos) {
      expected("a name in quotes");
    }
    const std::string_view name = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    require("]");
    return name;
  }

  /// label["rule"], label["rule"].values() or label["rule"]["metric"].
  Term stored_rule() {
    const std::span<const StoredRule> rules = stored_.value_or(std::span<const StoredRule>());
    const std::string_view name = subscript();
    const auto found = std::ranges::find(rules, name, &StoredRule::name);
    if (found == rules.end()) {
      refuse(fmt::format("{} names no earlier rule with 'store: true'; add one", in_quotes(name)));
    }
    const auto rule = static_cast<std::size_t>(found - rules.begin());
    if (!found->keeps_values) {
      return {
          [rule](const Argument& in) { return static_cast<double>(in.stored[rule].violations); }};
    }
    if (take(".")) {
      for (const char* symbol : {"values", "(", ")"}) require(symbol);
      return {.values_of = rule};
    }
    if (!next_text().starts_with('[')) expected(".values() or [\"METRIC\"]");
    return {[rule, metric = std::string(subscript())](const Argument& in) {
      for (const auto& [known, value] : in.stored[rule].values) {
        if (known == metric) return value;
      }
      return kNoAnswer;
    }};
  }

  std::string_view rest_;
  std::optional<std::span<const StoredRule>> stored_;
  const Location& where_;
  std::string_view parameter_;
  int depth_ = 0;
};

}  // namespace

Criteria Criteria::on_number(std::string text, const Location& where) {
  Formula formula = CriteriaParser(text, std::nullopt, where).lambda();
  return {std::move(text), std::move(formula)};
}

Criteria Criteria::on_rules(std::string text, std::span<const StoredRule> stored,
                            const Location& where) {
  Formula formula = CriteriaParser(text, stored, where).lambda();
  return {std::move(text), std::move(formula)};
}

std::optional<bool> Criteria::holds(const Argument& argument) const {
  const double answer = formula_(argument);
  return std::isnan(answer) ? std::nullopt : std::optional(answer != 0);
}

}  // namespace astra
